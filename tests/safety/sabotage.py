"""Ways to break the product on purpose, each for the length of a `with`."""

from contextlib import contextmanager
from unittest.mock import patch

from absa_bridge.exchange import outbox as sending
from absa_bridge.exchange.set_outcomes import TransmissionCloser
from absa_bridge.exchange.trail import Trail
from absa_bridge.ledger.database import Ledger
from absa_bridge.ledger.transitions import Move
from absa_bridge.operations import numbers
from absa_bridge.payments.guards import GuardCheck
from absa_bridge.payments.queue import Queue


def no_rollback():
    """The payments of a rejected set stay where they are."""
    return patch.object(TransmissionCloser, "put_back", lambda *_, **__: None)


@contextmanager
def rollback_of_accepted_sets():
    """A rejected set takes the file's accepted sets back to pending, and the gate does not stop them."""
    put_back = TransmissionCloser.put_back

    def too_much(ending, *arguments):
        put_back(ending, *arguments)
        for user_set in ending.accepted:
            ending._move_set(user_set, Move(["accepted"], "pending"))

    with patch.object(TransmissionCloser, "put_back", too_much), patch.object(Trail, "paid", lambda *_: []):
        yield


def no_record_of_accepted_files():
    """An accepted file whose sets were all rejected is put down as rejected, though it used up a number."""
    close = TransmissionCloser.close

    def by_its_sets(ending, state, note):
        close(ending, "rejected" if state == "accepted" and not ending.accepted else state, note)

    return patch.object(TransmissionCloser, "close", by_its_sets)


def no_lock():
    @contextmanager
    def always_free(ledger, name, **options):
        yield True

    return patch.object(Ledger, "lock", always_free)


def no_check_of_ids():
    """A row whose id is known is queued again beside the first."""

    def queue_again(queue, given, known):
        terms, row = given
        queue.add(terms, [row._replace(id=f"{row.id}-again")])

    return patch.object(Queue, "_skip_or_refuse", queue_again)


def no_check_of_look_alikes():
    return patch.object(GuardCheck, "_hold_twins", lambda *_: None)


def no_hold_when_the_numbers_jump():
    return patch.object(numbers, "hold_possibly_paid", lambda *_: 0)


def upload_again_when_in_doubt():
    """A temporary file that is gone is uploaded again. The bank's numbering alone would hide this."""
    return patch.object(sending, "_withdraw", lambda *_: True)
