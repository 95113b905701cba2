"""Applies OUTPUT files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from typing import IO, Any

from sqlalchemy import and_, delete, exists, func, select, update

from absa_bridge.bridge import Bridge
from absa_bridge.formats.output import OutputReader, Redirect, Unpaid
from absa_bridge.formats.records import Payment
from absa_bridge.ledger.tables import File
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.reconciliation.bulk_rows import insert_all, likeness, next_key, short_hash
from absa_bridge.reconciliation.missing_unpaids import await_lines, find_missing_unpaids
from absa_bridge.reconciliation.return_matcher import Batch, match_returns
from absa_bridge.reconciliation.tables import ReturnOutcome, ReturnType, returns
from absa_bridge.reconciliation.unpaid_matcher import pair_unpaids
from absa_bridge.text import plural

NOTHING_BACK = "Nothing came back."
_COLUMNS = (
    *("pk", "profile", "mode", "file_pk", "date", "outcome", "line", "type", "user_code"),
    *("transmission_date", "sequence", "digest", "likeness", "kind", "own_account", "branch_code"),
    *("account_number", "amount_cents", "reference", "reason", "qualifier"),
    *("new_branch_code", "new_account_number"),
)


def apply_output(tx: Transaction, bridge: Bridge, profile: str, file: File, stream: IO[bytes]) -> str:
    """Returns what it did, in a sentence. A faulty file raises FormatError, which undoes the transaction."""
    reader = OutputReader(stream)
    first = next_key(tx.conn, returns)
    said: Counter[str] = Counter()
    count = insert_all(tx.conn, returns, _COLUMNS, _rows(reader, first, profile, file, said))
    if not count:
        return NOTHING_BACK
    new = returns.c.pk.between(first, first + count - 1)
    batches = tx.execute(select(returns.c.user_code, returns.c.transmission_date).where(new).distinct()).all()
    repeated = _drop_repeats(tx, first, file)
    for user_code, day in sorted(map(tuple, batches)):
        match_returns(tx, Batch(profile, user_code, day), returns.c.file_pk == file.pk)
    likenesses = select(returns.c.likeness).where(new).correlate(None)
    if pair_unpaids(tx, likenesses, min(day for _, day in batches)):
        # An earlier unpaid may have lost its line to one of these.
        await_lines(tx, returns.c.likeness.in_(likenesses))
    for user_code, day in batches:
        await_lines(tx, Batch(profile, user_code, day).rows)
    find_missing_unpaids(tx, bridge.calendar)

    unmatched = tx.execute(
        select(func.count()).where(new, returns.c.outcome != ReturnOutcome.MATCHED)
    ).scalar_one()
    unpaids = f"{plural(said['unpaid'], 'unpaid')} ({rand(said['cents'])})"
    notes = [f"{unpaids} and {plural(said['redirect'], 'redirect')}."]
    if repeated:
        notes.append(f"Known already: {repeated:,}.")
    if unmatched:
        notes.append(f"Not matched to a payment: {unmatched:,}.")
    notes += [f"Warning, {warning}." for warning in reader.warnings[:1]]
    return " ".join(notes)


def _rows(
    found: Iterable[Unpaid | Redirect], first: int, profile: str, file: File, said: Counter[str]
) -> Iterator[tuple[Any, ...]]:
    assert file.mode
    assert file.date
    # Plain strings, which the database's driver takes much sooner than an enum's members.
    unpaid, redirect = ReturnType.UNPAID.value, ReturnType.REDIRECT.value
    of_file = (profile, file.mode, file.pk, file.date.isoformat(), ReturnOutcome.UNMATCHED.value)
    mode, short_name, as_text = file.mode, Payment.short_name.length, cache(date.isoformat)
    for key, item in enumerate(found, first):
        reference = item.reference[short_name:]
        own: tuple[str | None, ...]
        if isinstance(item, Unpaid):
            type, own = unpaid, (item.reason, item.qualifier, None, None)
            cents = item.amount_cents if item.kind == "eft" else -item.amount_cents
            like = likeness(mode, item.own_account, cents, reference)
            said["cents"] += item.amount_cents
        else:
            type, own, like = redirect, (None, None, item.new_branch_code, item.new_account_number), None
        said[type] += 1
        payee = (item.branch_code, item.account_number, item.amount_cents, reference)
        content = (item.kind, item.own_account, *payee, *own)
        numbers = (item.user_code, as_text(item.transmission_date), item.sequence)
        yield (key, *of_file, item.line, type, *numbers, short_hash(repr(content)), like, *content)


def _drop_repeats(tx: Transaction, first: int, file: File) -> int:
    """A payment comes back once, so the same words about it again are no news.

    It keeps the earliest file's date, whichever file came first: that decides its period in a report.
    """
    other = returns.alias("other")
    keys = ("transmission_date", "user_code", "sequence", "profile", "digest")
    same = and_(*(other.c[name] == returns.c[name] for name in keys))
    repeats = select(other.c.pk).where(returns.c.pk >= first, same, other.c.date > file.date).correlate(None)
    line = select(func.min(other.c.line)).where(same, other.c.pk >= first).scalar_subquery()
    tx.execute(
        update(returns).where(returns.c.pk.in_(repeats)).values(date=file.date, file_pk=file.pk, line=line)
    )
    known = exists().where(same, other.c.pk < returns.c.pk)
    return tx.execute(delete(returns).where(returns.c.pk >= first, known)).rowcount
