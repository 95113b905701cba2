"""A program written against a release keeps working. Never remake or edit a kept surface."""

import pytest
import typer

from tests.releases.schemas import value_facts
from tests.releases.surface import FOLDER, breaks, command_facts, python_facts, surface

# The released default read one of SPAR's own layouts as a wrong account. What it read rightly is still
# read so, which tests/envelopes/test_mapper.py checks.
CORRECTED_DEFAULT = "gone: setting .envelopes.mapper.fa_pattern: is account_number:"


def test_all_that_a_release_offered_is_still_offered(sqlite_office):
    today = surface(sqlite_office)
    kept = sorted(FOLDER.glob("*-surface.txt"))
    assert kept
    for path in kept:
        found = breaks(set(path.read_text().splitlines()), today)
        found = [one for one in found if not one.startswith(CORRECTED_DEFAULT)]
        assert not found, "\n".join([f"Since {path.name}:", *found])


def as_function(function):
    return set(python_facts(function, "pay"))


def as_command(function):
    app = typer.Typer(add_completion=False)
    app.command()(function)
    return set(command_facts(typer.main.get_command(app), "pay"))


@pytest.mark.parametrize("facts", [as_function, as_command])
@pytest.mark.parametrize(
    ("changed", "is_break"),
    [
        (lambda id, limit=5, more=1: None, False),
        (lambda id: None, True),
        (lambda id, most=5: None, True),
        (lambda id, limit=6: None, True),
        (lambda id, limit=5, *, reason: None, True),
    ],
)
def test_only_an_optional_addition_is_no_break(facts, changed, is_break):
    assert bool(breaks(facts(lambda id, limit=5: None), facts(changed))) == is_break


@pytest.mark.parametrize(
    ("changed", "is_break"),
    [([{"cents": 1, "more": 2}], False), ([{"amount": 1}], True), ([{"cents": "1"}], True), ([], True)],
)
def test_json_may_gain_keys_but_not_lose_or_retype_them(changed, is_break):
    assert (
        bool(breaks(set(value_facts([{"cents": 1}], "list")), set(value_facts(changed, "list")))) == is_break
    )
