"""Matches unpaids and redirects to the payments of accepted sets."""

import datetime as dt
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Update, bindparam, select, update

from absa_bridge.formats.codes import OWN_FUNDS, unpaid_meaning
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import among, among_keys, refresh_statistics
from absa_bridge.ledger.files import file_by_key
from absa_bridge.ledger.key_ranges import request_of, spans_of
from absa_bridge.ledger.tables import contras, members, payments, sets, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, Step, move_each
from absa_bridge.reconciliation.bulk_rows import BATCH
from absa_bridge.reconciliation.contra_rules import is_same_account
from absa_bridge.reconciliation.corrections import Corrections
from absa_bridge.reconciliation.double_acceptance import keep_paid
from absa_bridge.reconciliation.exceptions import (
    sync_exceptions,
)
from absa_bridge.reconciliation.redirects import open_redirects
from absa_bridge.reconciliation.return_exceptions import exception_groups
from absa_bridge.reconciliation.stop_rules import stop_after
from absa_bridge.reconciliation.tables import ReturnOutcome, ReturnType, returns


class Batch(NamedTuple):
    """Within it, a sequence number names one payment."""

    profile: str
    user_code: str
    transmission_date: dt.date

    @property
    def rows(self) -> ColumnElement[bool]:
        return (
            (returns.c.transmission_date == self.transmission_date)
            & (returns.c.user_code == self.user_code)
            & (returns.c.profile == self.profile)
        )


class _Return(NamedTuple):
    sequence: int
    type: str
    reason: str | None
    qualifier: str | None
    digest: int
    pk: int
    file_pk: int
    line: int
    account_number: str
    amount_cents: int
    reference: str
    new_branch_code: str | None
    new_account_number: str | None
    outcome: str
    payment_pk: int | None
    contra_pk: int | None


class _Sent(NamedTuple):
    """A payment as it went in an accepted set."""

    pk: int
    amount_cents: int
    reference: str
    branch_code: str
    account_number: str
    contra_pk: int
    still_there: bool
    """It has not been queued or sent again since."""


class _Judged(NamedTuple):
    row: _Return
    sent: _Sent
    outcome: str


class _Cause(NamedTuple):
    """What the unpaids that move together have in common."""

    request_pk: int
    contra_pk: int
    file_pk: int
    code: str | None
    qualifier: str | None


@cache
def _marking(dialect: str) -> Update:
    # The offset is as large as a payment's key. Left to itself, it would get the sequence's 32 bits.
    payment_pk = returns.c.sequence + bindparam("offset", type_=BigInteger)
    return update(returns).where(among_keys(dialect, returns.c.pk)).values(payment_pk=payment_pk)


def match_returns(tx: Transaction, batch: Batch, wanted: ColumnElement[bool]) -> None:
    """Judges anew every sequence number that one of the `wanted` returns has."""
    numbers = select(returns.c.sequence).where(batch.rows, wanted).distinct().order_by(returns.c.sequence)
    sequences = array("l", tx.execute(numbers.execution_options(yield_per=BATCH)).scalars())
    if not sequences:
        return
    accepted = _accepted_runs(tx, batch)
    judged = array("q")
    redirected = False
    for start in range(0, len(sequences) if accepted else 0, BATCH):
        some = sequences[start : start + BATCH].tolist()
        sent = _sent_with(tx, accepted, some)
        if sent:
            changes = list(_changes(_load(tx, batch, list(sent)), sent))
            _mark(tx, changes)
            matched = [one for one in changes if one.outcome == ReturnOutcome.MATCHED]
            for row, payment, _ in matched:
                if row.type == ReturnType.REDIRECT:
                    _note_redirect(tx, batch.profile, row, payment.pk)
                    redirected = True
            _reject(tx, batch, [one for one in matched if one.row.type == ReturnType.UNPAID])
            judged.extend(one.row.pk for one in changes)
    refresh_statistics(tx.conn, returns, len(judged))
    if redirected:
        open_redirects(tx, *batch, batch.rows)
    stop_after(tx, batch.profile, judged)
    sync_exceptions(tx, returns, batch.rows, exception_groups(*batch))


def _accepted_runs(tx: Transaction, batch: Batch) -> list[tuple[int, int, int, int]]:
    """A set that was rolled back had the same sequences as the one after it, so only accepted sets count."""
    runs = (
        select(members.c.contra_pk, members.c.first_sequence, members.c.first_payment, members.c.last_payment)
        .select_from(transmissions.join(sets).join(contras).join(members))
        .where(transmissions.c.date == batch.transmission_date, transmissions.c.profile == batch.profile)
        .where(sets.c.user_code == batch.user_code, sets.c.state == "accepted")
    )
    return [(row[0], row[1], row[2], row[3]) for row in tx.execute(runs)]


def _sent_with(
    tx: Transaction, accepted: Iterable[tuple[int, int, int, int]], sequences: Sequence[int]
) -> dict[int, list[_Sent]]:
    """A sequence has several payments only after the numbers went wrong."""
    places: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for contra_pk, start, first, last in accepted:
        within = slice(bisect_left(sequences, start), bisect_left(sequences, start + last - first + 1))
        for sequence in sequences[within]:
            places[first + sequence - start].append((sequence, contra_pk))
    columns = select(*(payments.c[name] for name in _Sent._fields[:-1]))
    sent: dict[int, list[_Sent]] = defaultdict(list)
    corrections = Corrections(tx.conn, list(places))
    found = tx.execute(columns.where(among(tx.conn, payments.c.pk, list(places))))
    for key, cents, reference, branch, account, under in found.all():
        for sequence, contra_pk in places[key]:
            payee = branch, account
            if corrections.may_concern(contra_pk):
                then = corrections.as_sent(key, contra_pk)
                payee = then.get("branch_code", branch), then.get("account_number", account)
            sent[sequence].append(_Sent(key, cents, reference, *payee, contra_pk, under == contra_pk))
    return sent


def _load(tx: Transaction, batch: Batch, sequences: list[int]) -> list[_Return]:
    """Sorted by what they say, so that the same one of two comes first in whatever order they arrived."""
    columns = select(*(returns.c[name] for name in _Return._fields))
    within = returns.c.sequence.between(min(sequences), max(sequences))
    rows = tx.execute(columns.where(batch.rows, within, among(tx.conn, returns.c.sequence, sequences)))
    return sorted(map(_Return._make, rows.all()))


def _changes(rows: list[_Return], sent: dict[int, list[_Sent]]) -> Iterator[_Judged]:
    for (sequence, _), rivals in groupby(rows, key=attrgetter("sequence", "type")):
        taken = set()
        for row in rivals:
            payment = _best(row, sent[sequence])
            if not is_same_account(payment.account_number, row.account_number):
                # Equal amounts and references are common, so only the account shows a damaged sequence.
                outcome = ReturnOutcome.OTHER_ACCOUNT
            elif payment.amount_cents != row.amount_cents:
                outcome = ReturnOutcome.DIFFERS
            else:
                outcome = (
                    ReturnOutcome.SECOND
                    if (payment.pk, payment.contra_pk) in taken
                    else ReturnOutcome.MATCHED
                )
                taken.add((payment.pk, payment.contra_pk))
            if (outcome, payment.pk) == (row.outcome, row.payment_pk):
                continue
            yield _Judged(row, payment, outcome)


def _best(row: _Return, candidates: list[_Sent]) -> _Sent:
    if len(candidates) == 1:
        return candidates[0]
    return max(
        candidates,
        key=lambda sent: (
            is_same_account(sent.account_number, row.account_number),
            sent.amount_cents == row.amount_cents,
            # What an unpaid has rejected may have been sent again, so it must not reject another.
            row.outcome == ReturnOutcome.MATCHED and sent.contra_pk == row.contra_pk,
            sent.reference == row.reference,
            sent.contra_pk,
        ),
    )


def _mark(tx: Transaction, changes: list[_Judged]) -> None:
    """Within a run of a set, a payment's key is its sequence plus one number."""
    alike: dict[tuple[str, int, int], list[int]] = defaultdict(list)
    for row, sent, outcome in changes:
        alike[outcome, sent.contra_pk, sent.pk - row.sequence].append(row.pk)
    runs = [
        {"keys": keys, "outcome": outcome, "contra_pk": contra_pk, "offset": offset}
        for (outcome, contra_pk, offset), keys in alike.items()
    ]
    if runs:
        tx.execute(_marking(tx.conn.dialect.name), runs)


def _reject(tx: Transaction, batch: Batch, unpaids: list[_Judged]) -> None:
    """A request's payments that came back from one contra for one reason move together."""
    returned = [(row, sent) for row, sent, _ in unpaids if sent.still_there]
    keep_paid(tx, {sent.pk: sent.contra_pk for _, sent in returned})
    lines_by_cause: dict[_Cause, dict[int, int]] = defaultdict(dict)
    for row, sent in returned:
        cause = _Cause(request_of(sent.pk), sent.contra_pk, row.file_pk, row.reason, row.qualifier)
        lines_by_cause[cause][sent.pk] = row.line
    unfunded = {cause.file_pk for cause in lines_by_cause if cause.code == OWN_FUNDS}
    items = {file_pk: _unfunded_item(tx, batch.profile, file_pk) for file_pk in unfunded}
    steps = []
    for (_, contra_pk, file_pk, code, qualifier), lines in lines_by_cause.items():
        how = Move(
            # Rejected ones too: of two unpaids with different reasons, the same one must stand in any order.
            ["accepted", "settled", "rejected"],
            "rejected",
            Reason("output", code, unpaid_meaning(code or "", qualifier or "")),
            under=contra_pk,
            item=items[file_pk] if code == OWN_FUNDS else None,
            details={"file": file_pk},
            lines=lines,
        )
        steps.append(Step(spans_of(sorted(lines)), how))
    move_each(tx, steps)


def _note_redirect(tx: Transaction, profile: str, row: _Return, key: int) -> None:
    new = {"branch_code": row.new_branch_code, "account_number": row.new_account_number}
    text = f"The bank sent it on to branch {row.new_branch_code}, account {row.new_account_number}."
    data = {"spans": [(key, key)], "file": row.file_pk, "line": row.line, "new": new, "text": text}
    tx.record("payment.redirected", data, profile=profile, request_pk=request_of(key), payment_pk=key)


def _unfunded_item(tx: Transaction, profile: str, file_pk: int) -> Item:
    file = file_by_key(tx.conn, file_pk)
    id = attention.unresolved_id(tx.conn, "own_funds", attention.item_id("own_funds", file.fingerprint))
    text = (
        f"unpaid for lack of funds in our own account ({OWN_FUNDS}), says {file.name}. Fund the account, "
        "then send them again."
    )
    source = {"file": file.name, "sha256": file.sha256, "line": None}
    return Item(id, "own_funds", text, profile, date=file.date, evidence=[source])
