import re

from absa_bridge.commands import common
from absa_bridge.commands.common import say
from absa_bridge.ledger.attention import Item


def test_a_non_breaking_space_is_shown_as_a_space_and_an_escape_is_not_obeyed(capsys):
    say("Aisha\xa0Dlamini\n\x1b[2J")
    assert capsys.readouterr().out == "Aisha Dlamini\n?[2J\n"


def test_no_warning_hides_a_critical_item(monkeypatch, capsys):
    monkeypatch.setattr(common, "SHOWN_ITEMS", 2)
    warnings = [Item(f"owed-{number}", "owed", "Still owed.") for number in range(3)]
    common.print_items([*warnings, Item("halt-1", "halt", "Halted.", "main")])
    shown = capsys.readouterr().out
    assert re.findall(r"\((\w+-\d)\)", shown) == ["halt-1", "owed-0"]
    assert "and 2 more" in shown
