"""An operator's word on what became of a pending payout. After it, no run sends that payout."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused
from absa_bridge.exchange.restored import remember
from absa_bridge.ledger.archive import Archive
from absa_bridge.ledger.attention import close_item
from absa_bridge.ledger.journal import idempotency_key, ledger_id
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts import call_journal, recovery
from absa_bridge.payouts.attention import item_of
from absa_bridge.payouts.queries import find
from absa_bridge.payouts.store import RUN_LOCK, change
from absa_bridge.payouts.tables import Payout, Recorded, Status


def record_paid(bridge: Bridge, actor: Actor, id: str, bank_ref: str, reason: str) -> str:
    """Also corrects a payout that was recorded as not paid. Returns what was done."""
    with _pending(bridge, actor, [id]) as (tx, (payout,)):
        values = {"status": Status.SENT, "bank_ref": bank_ref, "sent_at": tx.now, "unanswered": 0}
        text = change(
            tx,
            payout,
            values | {"recorded": Recorded.PAID},
            "payout.sent",
            f"is recorded as paid: {bank_ref}.",
        )
        _conclude(bridge.archive, tx, payout, Recorded.PAID, reason, text)
    return text


def record_not_paid(bridge: Bridge, actor: Actor, ids: Iterable[str], reason: str) -> list[str]:
    """All or none. Returns the ids of those that only the bank can know to be unpaid."""
    doubtful = []
    with _pending(bridge, actor, ids) as (tx, found):
        if repeated := [payout.id for payout in found if payout.recorded]:
            raise Refused(
                f"Payout {repeated[0]} is recorded as not paid already. Nothing was changed.",
                code="already_recorded",
            )
        ledger = ledger_id(tx.conn)
        for payout in found:
            if recovery.may_have_been_paid(bridge.archive, idempotency_key(ledger, payout.id), payout):
                doubtful.append(payout.id)
            text = change(
                tx, payout, {"recorded": Recorded.NOT_PAID}, "payout.not_paid", "is recorded as not paid."
            )
            _conclude(bridge.archive, tx, payout, Recorded.NOT_PAID, reason, text)
    return doubtful


@contextmanager
def _pending(bridge: Bridge, actor: Actor, ids: Iterable[str]) -> Iterator[tuple[Transaction, list[Payout]]]:
    """A run looks at a payout again before each attempt, so only an attempt under way is in the way."""
    with bridge.ledger.lock(RUN_LOCK) as no_run, bridge.ledger.write(actor) as tx:
        found = list(dict.fromkeys(find(tx.conn, id) for id in ids))
        for payout in found:
            if payout.status == Status.SENT:
                raise Refused(
                    f"Payout {payout.id} was sent, as {payout.bank_ref}. Nothing was changed.",
                    code="already_sent",
                )
            if payout.calling and not no_run:
                raise Refused(
                    f"A run may be sending payout {payout.id} just now. Nothing was changed. "
                    "Look again when it has finished.",
                    code="being_sent",
                )
        yield tx, found
    remember(bridge)


def _conclude(
    archive: Archive, tx: Transaction, payout: Payout, word: Recorded, reason: str, text: str
) -> None:
    tx.record_action(f"payouts {word.replace('_', '-')}", reason, text)
    close_item(tx, item_of(payout.id))
    call_journal.note_recorded(archive, idempotency_key(ledger_id(tx.conn), payout.id), payout, word, tx.now)
