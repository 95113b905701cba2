"""Sends one payout. Each attempt is on disk before it is made, and all carry the same key."""

import logging
from dataclasses import replace
from typing import Literal

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError, describe
from absa_bridge.exchange.restored import before_sending, forgotten
from absa_bridge.http_client import Outcome
from absa_bridge.ledger.archive import Damaged
from absa_bridge.ledger.journal import idempotency_key, ledger_id
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payouts import call_journal, recovery
from absa_bridge.payouts.bank_client import Bank, Created, Failure
from absa_bridge.payouts.gate import PayoutGate, withhold
from absa_bridge.payouts.queries import find, label, will_go
from absa_bridge.payouts.store import change
from absa_bridge.payouts.tables import Payout, Status, payouts

PAUSES = (1.0, 2.0)
"""Seconds between attempts, of which there is one more."""

Result = Literal["sent", "failed", "skipped"]

log = logging.getLogger(__name__)


def send(bridge: Bridge, bank: Bank, id: str) -> Result:
    result: Result = "skipped"
    for pause in (*PAUSES, None):
        with bridge.ledger.write(SYSTEM) as tx:
            # Looked at anew for each attempt: its time may have run out, or an operator may have spoken.
            payout = find(tx.conn, id)
            if not will_go(payout, tx.now) or forgotten(bridge, tx.conn):
                return result
            gate = PayoutGate(bridge, tx, payout)
            if not gate.ask():
                return "failed" if gate.withheld else result
            key = idempotency_key(ledger_id(tx.conn), id)
            if not _begin_attempt(bridge, tx, payout, key):
                return "failed"
        answer = _ask(bridge, bank, payout, key)
        if isinstance(answer, Created):
            _mark_sent(bridge, payout, answer.bank_ref)
            return "sent"
        result = "failed"
        again = answer.try_again and pause is not None
        _mark_failed(bridge, payout, answer, again=again)
        if not again or bridge.stopping.wait(pause):
            break
    return result


def _ask(bridge: Bridge, bank: Bank, payout: Payout, key: str) -> Created | Failure:
    try:
        before_sending(bridge)
    except (BridgeError, OSError) as error:
        text = f"The archive's journal cannot be written: {describe(error)}"
        return Failure(text, Outcome.REFUSED, try_again=False)
    return bank.create(payout, key)


def _begin_attempt(bridge: Bridge, tx: Transaction, payout: Payout, key: str) -> bool:
    """False if the payout must not go."""
    try:
        note = call_journal.read_note(bridge.archive, key) or call_journal.first_note(payout, tx.now)
        if why := recovery.reason_to_withhold(note, payout, tx.now):
            withhold(tx, payout, why)
            return False
        # What became of attempts that a restore has lost is unknown, so they count as unanswered.
        lost = max(note.attempts - payout.attempts, 0)
        number = payout.attempts + lost + 1
        call_journal.write_note(bridge.archive, key, replace(note, attempts=number))
    except Damaged as error:
        withhold(tx, payout, str(error))
        return False
    except OSError as error:
        why = f"Its note in the archive cannot be used: {describe(error)}"
        log.warning("%s", change(tx, payout, {"last_error": why}, "payout.failed", f"stays pending. {why}"))
        return False
    values = {"attempts": number, "unanswered": payout.unanswered + lost + 1, "calling": True}
    change(tx, payout, values, "payout.attempted", f"starts attempt {number}, with the key {key}.")
    return True


def _mark_sent(bridge: Bridge, payout: Payout, bank_ref: str) -> None:
    # First, so that the bank's id is somewhere even if the ledger fails now.
    log.info("%s was sent: %s.", label(payout), bank_ref)
    with bridge.ledger.write(SYSTEM) as tx:
        # The bank is believed over anything that was recorded meanwhile, and its id ends every doubt.
        values = {"status": Status.SENT, "bank_ref": bank_ref, "sent_at": tx.now, "recorded": None}
        settled = {"calling": False, "unanswered": 0, "last_error": None}
        change(tx, payout, values | settled, "payout.sent", f"was sent: {bank_ref}.")


def _mark_failed(bridge: Bridge, payout: Payout, failure: Failure, *, again: bool) -> None:
    values: dict[str, object] = {"calling": False, "last_error": failure.text}
    if failure.outcome is Outcome.REFUSED:
        # Only this attempt: an earlier one that went unanswered stays in doubt.
        values["unanswered"] = payouts.c.unanswered - 1
    event, text = ("payout.retrying", "is tried again.") if again else ("payout.failed", "stays pending.")
    with bridge.ledger.write(SYSTEM) as tx:
        sentence = change(tx, payout, values, event, f"{text} {failure.text}")
    log.warning("%s", sentence)
