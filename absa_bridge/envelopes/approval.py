"""Approval of an envelope. An approver sees it once the mapper has said which accounts it pays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.seal import altered
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.store import envelope_by_key, in_state, rows_where, sum_where
from absa_bridge.envelopes.tables import Envelope, Step, disbursements, steps
from absa_bridge.errors import Refused
from absa_bridge.ledger.key_ranges import contains, pieces, spans_of
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.approval.changes import changed
from absa_bridge.payments.approval.rules import Scope
from absa_bridge.payments.approval.standing import Standing, standing, unapproved
from absa_bridge.payments.approval.subject import Part, Subject
from absa_bridge.payments.tables import OtherRequest, other_requests
from absa_bridge.settings.envelopes import AbsaProgram
from absa_bridge.settings.model import Settings

_OPEN_STEPS = select(steps.c.envelope_pk).where(steps.c.ended_at.is_(None))


@dataclass(frozen=True, kw_only=True)
class EnvelopeRequest(Subject):
    envelope: Envelope

    def whole(self, conn: Connection) -> Part:
        added = super().whole(conn)
        declared = Part(added.spans, self.envelope.declared_count, self.envelope.declared_cents)
        return max(declared, added, key=lambda part: part.cents)

    def is_unsent(self) -> ColumnElement[bool]:
        return disbursements.c.state == State.RESOLVED

    def is_ready(self, conn: Connection) -> bool:
        resolving = _OPEN_STEPS.filter_by(envelope_pk=self.envelope.pk, job="resolve")
        return self.envelope.completed_at is not None and not conn.execute(resolving.limit(1)).first()

    def shown(self, row: Json) -> Json:
        return {
            "id": row["id"],
            "name": row["beneficiary_name"],
            "account": row["fa"],
            "reference": row["narrative"],
            "status": row["state"],
        }

    def is_intact(self, tx: Transaction, part: Part) -> bool:
        rows = (rows_where(tx.conn, self.within(piece)) for span in part.spans for piece in pieces(span))
        return not any(altered(tx.conn, tx.key, self.envelope, found) for found in rows)

    def cancel(self, tx: Transaction, part: Part, reason: str) -> None:
        # Here, because cancelling needs the connectors, which need this module.
        from absa_bridge.envelopes.cancellation import cancel_declined

        cancel_declined(tx, self.envelope, part.spans, reason)


def subject_of(settings: Settings, conn: Connection, envelope: Envelope) -> EnvelopeRequest:
    request = first_row(conn, OtherRequest, select(other_requests).filter_by(envelope_pk=envelope.pk))
    if request is None:
        text = f"Envelope {envelope.id} has lost its request number in the database. Cancel it."
        raise Refused(text, code="no_request_number")
    program = settings.envelopes.programs.get(envelope.program) if settings.envelopes else None
    profile = (
        program.own_account(settings.profiles)[0] if isinstance(program, AbsaProgram) else envelope.profile
    )
    return EnvelopeRequest(
        request.number,
        envelope.id,
        Scope("envelope", profile),
        envelope.currency,
        envelope.created_at,
        disbursements,
        disbursements.c.envelope_pk == envelope.pk,
        envelope=envelope,
    )


def resolved_again(tx: Transaction, settings: Settings, before: Envelope) -> None:
    """What has been put into new batches since `before` will get accounts that no approver has seen."""
    if settings.approvals:
        new = in_state(before.pk, [State.UNRESOLVED]) & (disbursements.c.batch > before.batches)
        spans = spans_of(sorted(tx.conn.scalars(select(disbursements.c.pk).where(new))))
        changed(tx, settings, subject_of(settings, tx.conn, before), spans, sum_where(tx.conn, new).cents)


@contextmanager
def settling_doubts(tx: Transaction, settings: Settings, envelope: Envelope) -> Iterator[None]:
    """What is sent again on an operator's word that the bank did not pay it needs approval again."""
    if not settings.approvals:
        yield
        return
    unknown = select(disbursements.c.pk).where(in_state(envelope.pk, [State.UNKNOWN]))
    spans = spans_of(sorted(tx.conn.scalars(unknown)))
    yield
    subject = subject_of(settings, tx.conn, envelope)
    if (again := subject.unsent(tx.conn, spans)).payments:
        changed(tx, settings, subject, again.spans, again.cents)


def waiting_envelopes(bridge: Bridge, conn: Connection) -> list[Standing]:
    if not bridge.settings.approvals:
        return []
    numbered = select(other_requests.c.envelope_pk)
    unpaid = _OPEN_STEPS.filter_by(job="disburse").where(steps.c.envelope_pk.in_(numbered)).distinct()
    subjects = (
        subject_of(bridge.settings, conn, envelope_by_key(conn, key)) for key in sorted(conn.scalars(unpaid))
    )
    found = (standing(bridge, conn, subject) for subject in subjects if subject.is_ready(conn))
    return [one for one in found if one.waiting.payments]


def may_move_money(bridge: Bridge, conn: Connection, step: Step) -> bool:
    """Whether a step has anything approved to do. No funds are blocked for what may be declined."""
    if not bridge.settings.approvals or step.job not in ("block_funds", "disburse"):
        return True
    subject = subject_of(bridge.settings, conn, envelope_by_key(conn, step.envelope_pk))
    spans = unapproved(bridge, conn, subject)
    if not spans:
        return True
    if step.job == "block_funds":
        nothing_approved = list(spans) == [subject.span]
        return not nothing_approved or (subject.is_ready(conn) and not subject.unsent(conn, spans).payments)
    keys = conn.scalars(
        select(disbursements.c.pk).where(in_state(step.envelope_pk, [State.RESOLVED], step.batch))
    )
    return not any(contains(spans, key) for key in keys.all())
