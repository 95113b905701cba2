"""Where a request stands: worked out from the rules in force and its record, each time that it is asked."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.key_ranges import Span, united, without
from absa_bridge.ledger.seal_key import KeyFile
from absa_bridge.payments.approval import record
from absa_bridge.payments.approval.record import Approval
from absa_bridge.payments.approval.rules import Scope, approvers_needed
from absa_bridge.payments.approval.subject import Part, Subject
from absa_bridge.settings.model import Settings

State = Literal["waiting", "approved", "declined"]


class Standing(NamedTuple):
    subject: Subject
    approval: Approval
    needed: int
    waiting: Part

    @property
    def state(self) -> State | None:
        if self.waiting.payments:
            return "waiting"
        if self.approval.declined_by:
            return "declined"
        enough = 0 < self.needed <= len(self.approval.signed_by)
        return "approved" if self.approval.approved_by or enough else None


def standing(bridge: Bridge, conn: Connection, subject: Subject) -> Standing:
    settings = bridge.settings
    if not settings.approvals:
        return Standing(subject, _history(bridge, conn, subject), 0, Part())
    approval = current(settings, conn, bridge.ledger.key_file, subject)
    waiting = subject.unsent(conn, _unapproved(settings, subject, approval))
    return Standing(subject, approval, needed_for(settings, approval), waiting)


def unapproved(bridge: Bridge, conn: Connection, subject: Subject) -> Sequence[Span]:
    """The keys that may not leave, whatever their status. This is what the gate asks."""
    if not bridge.settings.approvals:
        return ()
    approval = current(bridge.settings, conn, bridge.ledger.key_file, subject)
    return _unapproved(bridge.settings, subject, approval)


def needed_for(settings: Settings, approval: Approval) -> int:
    return approvers_needed(settings.approvals, Scope.parse(approval.scope), approval.cents, approval.earlier)


def current(
    settings: Settings, conn: Connection, key_file: KeyFile, subject: Subject, *, resealed: bool = False
) -> Approval:
    """Its record or, if it has no sound one, a new one in which nothing is approved."""
    stored, seal = record.read(conn, key_file, subject.number), subject.seal(conn)
    event, kind = record.last_judged(conn, subject.number)
    if stored and stored.event == event and (resealed or stored.seal == seal):
        stored.seal = seal
        return stored
    # It came before the rules did, or its record was tampered with. Having waited once, it waits again.
    cents = None if kind == record.WAITING else in_rand(settings, subject, subject.whole(conn).cents)
    return Approval(str(subject.scope), cents, seal, event, makers=stored.makers if stored else [])


def in_rand(settings: Settings, subject: Subject, amount: int) -> int | None:
    return settings.in_rand(amount, subject.currency, subject.decimals)


def _unapproved(settings: Settings, subject: Subject, approval: Approval) -> list[Span]:
    needed = needed_for(settings, approval)
    if not needed:
        return []
    # The rules may ask for fewer approvers than they did when the last one signed.
    enough = approval.signed if len(approval.signed_by) >= needed else []
    return without([subject.span], united(approval.approved, enough))


def _history(bridge: Bridge, conn: Connection, subject: Subject) -> Approval:
    """Without rules nothing waits, but what was approved under earlier ones still shows it."""
    stored = record.read(conn, bridge.ledger.key_file, subject.number)
    return stored or Approval(str(subject.scope), None, None)
