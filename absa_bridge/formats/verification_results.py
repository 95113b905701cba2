"""What the bank's result codes say about an account. Pure.

>>> describe("00020304")
'the ID number does not match, the initials do not match, the name does not match'

The codes' meanings come from other clients of the bank. Which of them fail an enquiry is our own rule.
"""

from collections.abc import Iterator
from typing import Literal

from absa_bridge.formats.common import Kind

YES, NOT_CHECKED, TOO_LATE, NO_ACCOUNT = "00", "77", "88", "99"
_NO_MATCH = ("01", "02", "03", "04")

QUESTIONS = {
    "account": "the account number does not match",
    "id_number": "the ID number does not match",
    "initials": "the initials do not match",
    "surname": "the name does not match",
    "open": "the account is not open",
    "debits": "the account takes no debits",
    "credits": "the account takes no credits",
    "three_months": "the account is under three months old",
}
"""In the bank's order, each with the meaning of its no. Of its own accounts Absa answers the first four."""

_ALWAYS_ASKED = 4
_MUST_MATCH = ("account", "id_number")

Results = dict[str, bool | None]


def _each(codes: str) -> Iterator[tuple[int, str, str]]:
    asked = list(QUESTIONS)[: max(len(codes) // 2, _ALWAYS_ASKED)]
    return ((number, name, codes[2 * number - 2 : 2 * number]) for number, name in enumerate(asked, 1))


def results_of(codes: str | None) -> Results:
    """None where the bank did not say."""
    answers = list(_each(codes or ""))
    if any(code == NO_ACCOUNT for _, _, code in answers):
        return {name: None for _, name, _ in answers} | {"account": False}
    return {
        name: True if code == YES else False if code in (*_NO_MATCH, f"{number:02}") else None
        for number, name, code in answers
    }


def outcome(codes: str, kind: Kind | None = None) -> Literal["passed", "failed", "unknown"]:
    """The account and the ID number must match, and it must not be closed, or closed to this kind."""
    results = results_of(codes)
    needed = (*_MUST_MATCH, "open", *([] if kind is None else ["credits" if kind == "eft" else "debits"]))
    if any(results.get(name) is False for name in needed):
        return "failed"
    return "passed" if all(results[name] for name in _MUST_MATCH) else "unknown"


def describe(codes: str) -> str:
    """Every no, and why the account or the ID number has no answer."""
    answers = list(_each(codes))
    if any(code == NO_ACCOUNT for _, _, code in answers):
        return "there is no such account"
    results = results_of(codes)
    said = [QUESTIONS[name] for name, result in results.items() if result is False]
    unanswered = {
        NOT_CHECKED: "the holder was not checked",
        TOO_LATE: "the account's bank did not answer in time",
    }
    said += dict.fromkeys(
        unanswered.get(code, f"the answer has the unknown code {code!r}")
        for _, name, code in answers
        if name in _MUST_MATCH and results[name] is None
    )
    return ", ".join(said) or "the account and its holder match"
