"""Publishes outcomes from the ledger, at least once and in order."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor, wait

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError, InvalidInput
from absa_bridge.ledger.attention import last_event
from absa_bridge.messaging import cursors
from absa_bridge.messaging.event_feed import Message, Position, read_batch
from absa_bridge.messaging.receivers import Receiver, receivers_of
from absa_bridge.messaging.tables import Cursor

# No message is started after this. The one under way has a deadline of its own.
PASS_SECONDS = 20
LOOK_SECONDS = 0.5

log = logging.getLogger(__name__)


def deliver_events(bridge: Bridge) -> None:
    """One bounded pass over the receivers. Safe to run twice, or twice at once.

    A receiver that fails is no error here. One that our own settings keep from working is.
    """
    deadline = time.monotonic() + PASS_SECONDS
    deliveries = [_Delivery(bridge, receiver, deadline) for receiver in receivers_of(bridge.settings)]
    if not deliveries:
        return
    with ThreadPoolExecutor(len(deliveries), "events") as pool:
        futures = {delivery: pool.submit(delivery.catch_up) for delivery in deliveries}
        while wait(futures.values(), LOOK_SECONDS).not_done:
            # While a slow receiver keeps the pass going, the others get what happens meanwhile.
            for delivery, future in futures.items():
                if future.done() and not future.exception():
                    futures[delivery] = pool.submit(delivery.catch_up)
    for future in futures.values():
        future.result()


class _Delivery:
    def __init__(self, bridge: Bridge, receiver: Receiver, deadline: float) -> None:
        self.bridge, self.receiver, self.deadline = bridge, receiver, deadline

    def catch_up(self) -> None:
        if self._cursor_with_work() is None:
            return
        # Two at once would repeat every message.
        with self.bridge.ledger.lock(f"events {self.receiver.name}") as taken:
            while taken and (cursor := self._cursor_with_work()) and self._deliver_batch(cursor):
                pass

    def _cursor_with_work(self) -> Cursor | None:
        if self._is_over():
            return None
        with self.bridge.ledger.read() as conn:
            cursor = cursors.read_cursor(conn, self.receiver)
            behind = cursor.event <= last_event(conn)
        return cursor if behind and not cursors.is_paused(cursor, self.bridge.clock()) else None

    def _is_over(self) -> bool:
        return time.monotonic() >= self.deadline or self.bridge.stopping.is_set()

    def _deliver_batch(self, cursor: Cursor) -> bool:
        """Refutures whether more may be waiting."""
        with self.bridge.ledger.read() as conn:
            messages, end = read_batch(conn, Position(cursor.event, cursor.place), self.receiver.since)
            is_last = end.event > last_event(conn)
        reached, failure = self._send(messages, end) if messages else (end, None)
        was_failing = cursor.failing_since is not None
        with self.bridge.ledger.write(SYSTEM) as tx:
            if reached:
                cursor = cursors.advance(tx, cursor, reached)
            if failure:
                back_off = not isinstance(failure, InvalidInput)
                cursor = cursors.note_failure(
                    tx, cursor, self.receiver.label, str(failure), back_off=back_off
                )
        self._report(cursor, failure, was_failing=was_failing)
        return not (failure or is_last)

    def _send(self, messages: list[Message], end: Position) -> tuple[Position | None, BridgeError | None]:
        """How far it got, if anywhere, and what stopped it."""
        reached = None
        try:
            for message in self.receiver.send(messages):
                reached = message.after
                if self._is_over():
                    return reached, None
        except BridgeError as failure:
            return reached, failure
        return end, None

    def _report(self, cursor: Cursor, failure: BridgeError | None, *, was_failing: bool) -> None:
        """An outage is logged when it starts and when it ends, so that cron does not mail it at every try."""
        label = self.receiver.label
        if isinstance(failure, InvalidInput):
            raise InvalidInput(f"{label}: {failure}", code=failure.code)
        if failure and cursor.failures == 1:
            log.warning("%s: %s Its events wait, and it will be tried again.", label, failure)
        elif was_failing and not failure:
            log.info("%s takes events again.", label)
