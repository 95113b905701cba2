"""The table of commands, the actions that name commands, and what a command or route may touch."""

import ast
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from absa_bridge.commands import app as module
from absa_bridge.commands.table import GROUPS
from absa_bridge.ledger.attention_kinds import KINDS

SOURCE = Path(module.__file__).parents[1]
ENTRIES = [entry for entries in GROUPS.values() for entry in entries]
ACTIONS = {
    f"{action.operation} {action.options}": action for kind in KINDS.values() for action in kind.actions
}
FILLED_IN = {"NUMBER": "1", "KIND": "eft"}


def help_of(*words):
    result = CliRunner().invoke(module.app, [*words, "--help"])
    assert result.exit_code == 0, result.output
    return " ".join(result.stdout.split())


def test_help_lists_each_command_in_its_group_with_its_whole_summary():
    listed = help_of()
    for group, entries in GROUPS.items():
        assert " ".join([f"{group}:", *(f"{one.name} {one.summary}" for one in entries)]) in listed


def test_no_summary_of_a_subcommand_is_cut_off():
    for entry in ENTRIES:
        assert "..." not in help_of(entry.name).partition("Commands:")[2], entry.name


def test_the_table_lists_every_command_of_its_modules():
    modules = {entry.module for entry in ENTRIES}
    defined = {(name, one) for one in modules for name in module._commands_in(one)}
    assert defined == {(entry.name, entry.module) for entry in ENTRIES}


def test_help_imports_no_command_and_no_database():
    program = (
        "import sys; from absa_bridge.commands.app import app;"
        "app(['--help'], standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    heavy = {"sqlalchemy", "pydantic", *(f"absa_bridge.commands.{entry.module}" for entry in ENTRIES)}
    assert heavy.intersection(loaded.stderr.split()) == set()


@pytest.mark.parametrize("action", ACTIONS.values(), ids=ACTIONS)
def test_each_action_of_an_attention_item_is_a_command_that_parses(action):
    command = typer.main.get_command(module.app)
    path = action.operation.split()
    for name in path:
        command = command.get_command(typer.Context(command), name)
    words = shlex.split(action.about(dict.fromkeys(action.needs, "1")).command)[1 + len(path) :]
    assert command.make_context(path[-1], [FILLED_IN.get(word, word) for word in words]).args == []


def test_no_command_or_route_reaches_the_ledger_through_the_bridge():
    """The import linter cannot see this way round the operations."""
    reaching = [
        f"{path.relative_to(SOURCE)}:{node.lineno}"
        for package in ("commands", "api", "console")
        for path in (SOURCE / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr == "ledger"
    ]
    assert reaching == []
