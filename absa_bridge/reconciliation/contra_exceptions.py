"""The exceptions of contras and their lines, in words."""

import datetime as dt
from collections.abc import Sequence

from absa_bridge.ledger.attention import Item
from absa_bridge.money import rand
from absa_bridge.reconciliation.contra_rules import SETTLING, Line
from absa_bridge.reconciliation.evidence_rows import FiledContra, FiledLine
from absa_bridge.reconciliation.exceptions import ExceptionKind, evidence, exception
from absa_bridge.text import mask, plural


def missing_exception(contra: FiledContra, due: dt.date) -> Item:
    return exception(
        "missing_on_statement",
        [contra.sha256, contra.line],
        f"The bank accepted {_set(contra)}, but no statement of account {mask(contra.account)} shows its "
        f"{_entry(contra.cents)}, which was due by {due}. Ask the bank, and do not send the payments again.",
        profile=contra.profile,
        cents=contra.cents,
        date=contra.action_date,
        sources=[evidence(contra)],
        count=contra.payments,
    )


def line_exception(
    row: FiledLine, line: Line, about: Sequence[FiledContra], repeated: Sequence[FiledLine], ordinal: int
) -> Item | None:
    """`about` are the first of the line's contras. It is the `ordinal`th with this finding for them.

    `repeated` has the line that a duplicate repeats.
    """
    if line.finding in (None, "reversed", *SETTLING):
        return None
    kind, trouble = _describe(line, about)
    cause = [row.mode, row.account, row.number, row.date, row.place, row.cents]
    if line.finding == "duplicate":
        # Which line is the second depends on the statements at hand. That there is a second does not.
        cause = [about[0].sha256, about[0].line, ordinal]
    instead = line.finding == "differs" and line.contras[0].line is line
    # A line that keeps a set from settling belongs in the report on that set's day too.
    blocked = about if instead or line.finding == "ambiguous" else []
    return exception(
        kind,
        cause,
        f"Statement {row.number} of account {mask(row.account)} has a {_entry(row.cents)} {trouble}",
        profile=about[0].profile if about else row.profile,
        cents=row.cents - about[0].cents if instead else row.cents,
        date=min([row.date, *(contra.action_date for contra in blocked)]),
        sources=[*map(evidence, [row, *repeated]), *map(evidence, about)],
    )


def _describe(line: Line, about: Sequence[FiledContra]) -> tuple[ExceptionKind, str]:
    match line.finding:
        case "differs" if line.cents == -about[0].cents and line.contras[0].standing == "matched":
            return "amount_differs", (
                f"that reverses the contra of {_set(about[0])}, so the account shows nothing for that set. "
                "Ask the bank whether it ran the set, and do not send the payments again."
            )
        case "differs":
            return "amount_differs", (
                f"with the reference of {_set(about[0])}, whose contra is a {_entry(about[0].cents)}. "
                "The line settles nothing. Ask the bank."
            )
        case "duplicate":
            return "duplicate_on_statement", (
                f"that repeats the contra of {_set(about[0])}. Ask the bank whether it ran the set twice."
            )
        case "misplaced":
            return "unexpected_contra", (
                f"with the reference of {_set(about[0])}, which belongs on account {mask(about[0].account)}. "
                "The line settles nothing. Ask the bank."
            )
        case "ambiguous":
            fits = f"fits {plural(len(line.contras), 'set')}"
            if len(line.contras) == 1:
                fits = f"fits {_set(about[0])}, as another line does"
            return "ambiguous_match", (
                f"that {fits}, and no reference tells them apart. The line settles nothing. Ask the bank."
            )
    return "unexpected_contra", (
        f"with the reference {line.reference!r}, which no accepted set has. Its REPLY may still come. "
        "If not, money moved that we did not expect: ask the bank, or adopt the INPUT that sent it."
    )


def _set(contra: FiledContra) -> str:
    return (
        f"{contra.user_code} generation {contra.generation} "
        f"({plural(contra.payments, 'payment')} dated {contra.action_date})"
    )


def _entry(cents: int) -> str:
    return f"{'debit' if cents < 0 else 'credit'} of {rand(abs(cents))}"
