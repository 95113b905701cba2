"""All that a program written against a release can rely on, as one fact a line: `subject: detail`.

To keep a new release's: python -m tests.releases.surface VERSION
"""

import ast
import importlib
import inspect
import sys
import tempfile
from enum import EnumType
from importlib.metadata import entry_points
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer

from absa_bridge.commands.app import app
from tests.releases.schemas import schema_facts
from tests.releases.story import story_facts
from tests.support.office import ROOT, Office

FOLDER = Path(__file__).parent
PUBLIC_MODULES = ("absa_bridge.envelopes.connector", "calendars", "fixed_width", "sftp")
OWN_PACKAGES = {name.partition(".")[0] for name in PUBLIC_MODULES}
REQUIRES = ": requires "

# The story meets only some of these. For the rest, the source must still spell them.
STORED_NAMES = {
    "attention kind": """ambiguous_match amount_differs archive_gap bank_file dead_letter
        duplicate_on_statement envelope_attempts envelope_incomplete envelope_stalled envelope_unknown
        envelope_unpayable envelope_unused_block halt held missing_on_statement own_funds payout_overdue
        payout_stalled receiver_failing refused_import reply_differs reply_overdue statement_gap stuck_import
        unexpected_contra unfinished_file unmatched_return unsent""",
    "event kind": """attention.closed attention.opened key.revoked numbers.set payment.corrected
        payment.redirected payout.failed payout.not_paid payout.retrying payout.withheld profile.halted""",
    "entry point group": "absa_bridge.connectors",
}


def surface(office):
    facts = {*command_facts(typer.main.get_command(app), "command absa-bridge"), *stored_name_facts()}
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in module.__all__:
            facts.update(python_facts(getattr(module, name), f"python {module.__name__}.{name}"))
    settings = type(office.bridge().settings).model_json_schema()
    facts.update(schema_facts(settings, settings, "setting ", is_input=True))
    facts.update(f"script {one.name}: {one.value}" for one in entry_points(name="absa-bridge"))
    return facts | story_facts(office)


def breaks(released, today):
    """What is gone, and what a caller must give that the release did without."""
    subjects = {fact.partition(": ")[0] for fact in released}
    gone = [f"gone: {fact}" for fact in released - today if REQUIRES not in fact]
    demands = [fact for fact in today - released if REQUIRES in fact and fact.partition(": ")[0] in subjects]
    return sorted(gone + [f"new: {fact}" for fact in demands])


def command_facts(command, subject):
    yield f"{subject}: exists"
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for one in command.params:
        for name in [f"argument {arguments.index(one) + 1}"] if one in arguments else one.opts:
            yield f"{subject}: {name} " + ("is a flag" if getattr(one, "is_flag", False) else "takes a value")
            yield from (
                f"{subject}: {name} may be {choice}" for choice in choices(one.type_descriptor.annotation)
            )
            if one.multiple or one.nargs == -1:
                yield f"{subject}: {name} may be repeated"
            if one.required:
                yield f"{subject}{REQUIRES}{name}"
            elif one.default not in (None, False):
                yield f"{subject}: {name} is {one.default} by default"
    context = typer.Context(command)
    for name in command.list_commands(context) if hasattr(command, "list_commands") else ():
        yield from command_facts(command.get_command(context, name), f"{subject} {name}")


def choices(annotation):
    if isinstance(annotation, EnumType):
        return [member.value for member in annotation]
    parts = get_args(annotation)
    return parts if get_origin(annotation) is Literal else [one for part in parts for one in choices(part)]


def python_facts(value, subject):
    yield f"{subject}: exists"
    if inspect.isfunction(value) or inspect.ismethod(value):
        yield from signature_facts(value, subject)
    if not inspect.isclass(value):
        return
    yield from (f"{subject}{REQUIRES}a subclass to have {name}" for name in abstract_methods(value))
    bases = [base for base in value.__mro__[1:] if base.__module__ == "builtins" or is_exported(base)]
    yield from (f"{subject}: is a {base.__name__}" for base in bases)
    own = [base for base in value.__mro__ if base.__module__.partition(".")[0] in OWN_PACKAGES]
    for name in {name for base in own for name in [*vars(base), *inspect.get_annotations(base)]}:
        if not name.startswith("_") or name in ("__init__", "__new__", "__iter__", "__enter__", "__exit__"):
            yield from python_facts(getattr(value, name, None), f"{subject}.{name}")


def abstract_methods(kind):
    return getattr(kind, "__abstractmethods__", ())


def is_exported(kind):
    return any(kind.__name__ in sys.modules[name].__all__ for name in PUBLIC_MODULES if name in sys.modules)


def signature_facts(function, subject):
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield f"{subject}: takes any {one.kind.description} arguments"
            continue
        yield f"{subject}: takes {one.name}"
        if one.kind != one.KEYWORD_ONLY:
            yield f"{subject}: takes {one.name} in place {place}"
        if one.default is one.empty:
            yield f"{subject}{REQUIRES}{one.name}"
        elif isinstance(one.default, str | int | float | None):
            yield f"{subject}: {one.name} is {one.default!r} by default"


def stored_name_facts():
    trees = (ast.parse(path.read_bytes()) for path in (ROOT / "absa_bridge").rglob("*.py"))
    spelt = {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}
    for sort, names in STORED_NAMES.items():
        yield from (f"{sort} {name}: is in the source" for name in names.split() if name in spelt)


def main(version):
    with tempfile.TemporaryDirectory() as folder, Office(Path(folder)) as office:
        facts = sorted(surface(office))
    with (FOLDER / f"{version}-surface.txt").open("x") as kept:
        kept.writelines(f"{fact}\n" for fact in facts)


if __name__ == "__main__":
    main(*sys.argv[1:])
