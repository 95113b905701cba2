"""What a submission, or a later change, means for a request's approval."""

from collections.abc import Sequence

from absa_bridge.ledger.key_ranges import Span, overlap, united, without
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.approval import record
from absa_bridge.payments.approval.record import Approval
from absa_bridge.payments.approval.standing import current, in_rand, needed_for
from absa_bridge.payments.approval.subject import Subject
from absa_bridge.settings.model import Settings
from absa_bridge.text import plural


def submitted(tx: Transaction, settings: Settings, subject: Subject, amount: int) -> bool:
    """For a new request, once it is sealed. Returns whether it needs approval."""
    cents = in_rand(settings, subject, amount)
    approval = Approval(str(subject.scope), cents, subject.seal(tx.conn), earlier=record.exempt_today(tx))
    return _judge(tx, settings, subject, approval, cents, None)


def changed(
    tx: Transaction, settings: Settings, subject: Subject, spans: Sequence[Span], amount: int
) -> bool:
    """These payments would send money that no approver has seen. Returns whether they wait."""
    approval = current(settings, tx.conn, tx.key_file, subject, resealed=True)
    needed = needed_for(settings, approval)
    if 0 < needed <= len(approval.signed_by):
        complete(approval)
    total = in_rand(settings, subject, subject.whole(tx.conn).cents)
    approval.cents = None if total is None or approval.cents is None else max(total, approval.cents)
    # It counts as a submission of today, or many small corrections would add up unseen.
    for scope, cents in record.exempt_today(tx).items():
        approval.earlier[scope] = max(cents, approval.earlier.get(scope, 0))
    if not needed and needed_for(settings, approval):
        approval.approved = [subject.span]
    approval.approved = without(approval.approved, united(spans))
    approval.signed, approval.signed_by, approval.declined_by = [], [], None
    return _judge(tx, settings, subject, approval, in_rand(settings, subject, amount), united(spans))


def withdraw(tx: Transaction, settings: Settings, subject: Subject, spans: Sequence[Span]) -> None:
    """These payments are being sealed anew by a job, so no earlier approval can be of them."""
    approval = current(settings, tx.conn, tx.key_file, subject)
    if any(overlap(united(approval.approved, approval.signed), spans)):
        changed(tx, settings, subject, spans, 0)


def add_maker(tx: Transaction, settings: Settings, subject: Subject) -> None:
    approval = current(settings, tx.conn, tx.key_file, subject)
    if tx.actor.name not in approval.makers:
        approval.makers.append(tx.actor.name)
        record.write(tx, subject.number, approval)


def inherit(tx: Transaction, settings: Settings, subject: Subject, source: Subject) -> None:
    """For the EFTs of an envelope, which have passed the gate as its disbursements."""
    approval = current(settings, tx.conn, tx.key_file, source)
    approval.seal, approval.event, approval.approved = subject.seal(tx.conn), None, [subject.span]
    approval.signed, approval.signed_by, approval.declined_by = [], [], None
    record.write(tx, subject.number, approval)


def complete(approval: Approval) -> None:
    approval.approved = united(approval.approved, approval.signed)
    approval.approved_by = list(dict.fromkeys(approval.approved_by + approval.signed_by))
    approval.signed, approval.signed_by = [], []


def announce(
    tx: Transaction, subject: Subject, kind: str, text: str, spans: Sequence[Span] | None, **data: object
) -> None:
    """Records the event, which shows in each payment's history. Receivers get those that change the state."""
    event: dict[str, object] = {"number": subject.number, "text": text, **data}
    if spans is not None:
        event["spans"] = spans
    if kind in (record.WAITING, record.APPROVED, record.DECLINED):
        about = {"id": subject.name, "number": subject.number, "kind": subject.kind}
        state = {"profile": subject.profile, "approval": kind.removeprefix("request."), "by": tx.actor.name}
        event["publish"] = about | state
    tx.record(kind, event, profile=subject.profile, request_pk=subject.number)


def _judge(
    tx: Transaction,
    settings: Settings,
    subject: Subject,
    approval: Approval,
    new_cents: int | None,
    spans: Sequence[Span] | None,
) -> bool:
    name = f"Request {subject.number} ({subject.name})"
    if needed := needed_for(settings, approval):
        again = "" if spans is None else " again"
        text = f"{name} needs {plural(needed, 'approver')}{again}"
        announce(tx, subject, record.WAITING, text, spans, approvers=needed)
    else:
        today = record.exempt_today(tx)
        today[approval.scope] = today.get(approval.scope, 0) + (new_cents or 0)
        announce(tx, subject, record.EXEMPT, f"{name} needs no approval", spans, today=today)
    approval.event = tx.last_event
    approval.makers = list(dict.fromkeys([*approval.makers, tx.actor.name]))
    record.write(tx, subject.number, approval)
    return needed > 0
