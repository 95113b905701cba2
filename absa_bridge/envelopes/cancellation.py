"""Cancels an envelope, or some of its disbursements, and says exactly what could not be stopped."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import ColumnElement, select, update

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.approval import subject_of
from absa_bridge.envelopes.attention import release_unused, report_incomplete, report_unpayable
from absa_bridge.envelopes.connectors.absa import requests_of
from absa_bridge.envelopes.intake import update_completeness
from absa_bridge.envelopes.queries import totals_by_status
from absa_bridge.envelopes.recovery import catch_up, mark_forgotten_calls_unknown
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.store import (
    Sum,
    change_envelope,
    change_where,
    find_envelope,
    named_in,
    rows_where,
    sum_where,
)
from absa_bridge.envelopes.tables import IN_DOUBT, WAITING, Envelope, Step, disbursements
from absa_bridge.envelopes.tables import steps as step_table
from absa_bridge.errors import Refused
from absa_bridge.ledger.key_ranges import Span, request_span, spans_of
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Reason, move
from absa_bridge.money import money
from absa_bridge.payments.approval.changes import add_maker
from absa_bridge.text import first_few, plural

PAID = ("disbursed", "accepted", "settled")
UNDECIDED = ("submitted", *IN_DOUBT)


@dataclass
class Cancelled:
    currency: str
    stopped: Sum = field(default_factory=Sum)
    not_stopped: dict[str, Sum] = field(default_factory=dict)
    """By status. The undecided are never sent again if the bank turns out not to have paid them."""
    caught_up: bool = True

    def lines(self) -> list[str]:
        count, cents = self.stopped
        lines = [f"Stopped {plural(count, 'disbursement')} ({money(cents, self.currency)})."]
        for status, (count, cents) in self.not_stopped.items():
            line = f"Could not stop {count:,} ({money(cents, self.currency)}) with the status {status}."
            if status in UNDECIDED:
                line += " Any that the bank does not pay will not be sent again."
            lines.append(line)
        return lines + self.warnings()

    def warnings(self) -> list[str]:
        if self.caught_up:
            return []
        return [
            "Calls that a restore forgot are still to be asked about, and may have paid some that were "
            "stopped. Pay none of them in another way until no outcome is unknown."
        ]


def cancel(bridge: Bridge, envelope_id: str, ids: Sequence[str], reason: str, actor: Actor) -> Cancelled:
    """The whole envelope, unless `ids` name disbursements. Repeating it changes nothing."""
    with bridge.ledger.read() as conn:
        key = find_envelope(conn, envelope_id).pk
    caught_up = catch_up(bridge, key)
    with bridge.ledger.write(actor) as tx:
        envelope = find_envelope(tx.conn, envelope_id)
        if not (ids or envelope.completed_at):
            # It never will be now, and a restore may have hidden that some of it was paid.
            caught_up = mark_forgotten_calls_unknown(bridge, tx, envelope)
        result = _cancel_named(tx, envelope, ids, reason) if ids else _cancel_whole(tx, envelope, reason)
        if ids and result.stopped.number and bridge.settings.approvals:
            add_maker(tx, bridge.settings, subject_of(bridge.settings, tx.conn, envelope))
    return replace(result, caught_up=caught_up)


def cancel_declined(tx: Transaction, envelope: Envelope, keys: Sequence[Span], reason: str) -> None:
    """The whole envelope, unless some of it was approved before."""
    its = select(disbursements.c.id).filter_by(envelope_pk=envelope.pk)
    ids = [id for span in keys for id in tx.conn.scalars(its.where(disbursements.c.pk.between(*span)))]
    live = its.where(disbursements.c.state.not_in([State.UNPAYABLE, State.CANCELLED]))
    if tx.execute(live.offset(len(ids)).limit(1)).first():
        _cancel_named(tx, envelope, ids, reason)
    else:
        _cancel_whole(tx, envelope, reason)


def _cancel_whole(tx: Transaction, envelope: Envelope, reason: str) -> Cancelled:
    all_of_it = disbursements.c.envelope_pk == envelope.pk
    totals = totals_by_status(tx.conn, all_of_it)
    result = Cancelled(envelope.currency, not_stopped=_only(totals, PAID + UNDECIDED))
    if envelope.cancelled_at:
        return result
    if result.not_stopped and totals.keys() <= {*PAID, "cancelled"}:
        raise Refused(
            f"Envelope {envelope.id} has been paid, so there is nothing to stop. Ask the bank to recall it.",
            code="already_paid",
        )
    its_requests = tx.execute(requests_of(envelope)).all()
    # So that what a rollback or `retry` would queue again is never sent.
    why = f"Envelope {envelope.id} was cancelled: {reason}"
    for request in its_requests:
        tx.execute(update(requests).where(requests.c.pk == request.pk).values(withdrawn=why))
    result.stopped = _stop(tx, all_of_it, [request_span(*request) for request in its_requests], reason)
    envelope = change_envelope(tx, envelope.pk, cancelled_at=tx.now)
    for step in all_rows(
        tx.conn, Step, select(step_table).where(attempts.IS_OPEN).filter_by(envelope_pk=envelope.pk)
    ):
        attempts.change_step(tx, step, ended_at=tx.now)
        if not step.unknown:
            attempts.drop_item(tx, step)
    report_incomplete(tx, envelope)
    _conclude(tx, envelope, f"envelope {envelope.id}", result, reason)
    return result


def _cancel_named(tx: Transaction, envelope: Envelope, ids: Sequence[str], reason: str) -> Cancelled:
    named = named_in(tx.conn, envelope, ids)
    totals = totals_by_status(tx.conn, named)
    if sent := _only(totals, (*PAID, "submitted", "rejected")):
        gone = [f"{count:,} {status}" for status, (count, _) in sent.items()]
        raise Refused(
            f"Some have gone to the bank and cannot be cancelled: {', '.join(gone)}. Nothing was changed.",
            code="already_sent",
        )
    result = Cancelled(envelope.currency, not_stopped=_only(totals, IN_DOUBT))
    spans = spans_of(sorted(row.payment_pk for row in rows_where(tx.conn, named) if row.payment_pk))
    result.stopped = stopped = _stop(tx, named, spans, reason)
    if not (stopped.number or result.not_stopped):
        return result
    if not envelope.completed_at:
        freed = {
            "freed_count": envelope.freed_count + stopped.number,
            "freed_cents": envelope.freed_cents + stopped.cents,
        }
        update_completeness(tx, change_envelope(tx, envelope.pk, **freed))
    _conclude(tx, envelope, f"{first_few(ids)} of envelope {envelope.id}", result, reason)
    return result


def _only(totals: dict[str, Sum], statuses: Sequence[str]) -> dict[str, Sum]:
    return {status: totals[status] for status in statuses if status in totals}


def _stop(tx: Transaction, chosen: ColumnElement[bool], efts: list[Span], reason: str) -> Sum:
    waiting = chosen & disbursements.c.state.in_(WAITING)
    count, cents = sum_where(tx.conn, waiting)
    change_where(tx, waiting, state=State.CANCELLED, note=reason)
    change_where(tx, chosen & disbursements.c.state.in_(IN_DOUBT), withdrawn=reason)
    moved = move(tx, efts, Move(["pending", "held"], "cancelled", Reason("operator", None, reason)))
    return Sum(count + moved.payments, cents + moved.cents)


def _conclude(tx: Transaction, envelope: Envelope, what: str, result: Cancelled, reason: str) -> None:
    report_unpayable(tx, envelope)
    release_unused(tx, envelope)
    tx.record_action("envelopes cancel", reason, f"Cancelled {what}. {' '.join(result.lines())}")
