"""The ledger's three doors: read a snapshot, write alone, or take a job's lock."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError

from absa_bridge.actors import SYSTEM, Actor
from absa_bridge.clock import Clock
from absa_bridge.errors import Refused, Unavailable
from absa_bridge.ledger import schema
from absa_bridge.ledger.access_seals import seal_released_keys
from absa_bridge.ledger.backends import open_database, why_no_room
from absa_bridge.ledger.seal_key import KeyFile
from absa_bridge.ledger.tables import meta
from absa_bridge.ledger.transaction import Transaction

Checked = TypeVar("Checked")

# Long work keeps the ledger for so long at least, and then looks so often for a writer that waits.
TURN_SECONDS, LOOK_SECONDS = 0.3, 0.03
# SQLite's waiting writers try again ten times a second.
PAUSE_SECONDS = 0.12


class _Condition(threading.local):
    """Set by `Ledger.only_if`, for one thread."""

    check: Callable[[], object] | None = None
    true_at_event = 0
    is_checking = False


class _Writers:
    """A process's threads queue here, which is quicker and fairer than SQLite's sleeping and trying again."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.waiting: set[int] = set()

    def __enter__(self) -> None:
        self.waiting.add(threading.get_ident())
        try:
            self._lock.acquire()
        finally:
            self.waiting.discard(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def stand_back(self, seconds: float) -> None:
        self._lock.release()
        try:
            time.sleep(seconds)
        finally:
            self.__enter__()


class Ledger:
    def __init__(self, url: str, clock: Clock, key_file: KeyFile) -> None:
        self.key_file = key_file
        self.database = open_database(url)
        self._clock = clock
        # Runs at the start of each write, until one of them is stored.
        self.with_first_write: Callable[[Transaction], None] | None = None
        self._writers = _Writers()
        self._next_look = 0.0
        self._condition = _Condition()
        with self.read() as conn:
            current = schema.is_current(conn)
        if not current:
            # Here, because it reads the tables of every way to pay, and only an upgrade needs it.
            from absa_bridge.sealing import seal_on_upgrade

            with self.write(SYSTEM) as tx:
                schema.upgrade(tx.conn)
                sealed = seal_on_upgrade(tx)
                seal_released_keys(tx)
            if sealed:
                key_file.note_in_use()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot. It waits for no writer."""
        with self._translated(), self.database.engine.connect() as conn:
            self.database.begin_read(conn)
            yield conn

    @contextmanager
    def write(self, actor: Actor) -> Iterator[Transaction]:
        """Commits if the block ends without an error. Never nest it, and never use the network inside it.

        Writes take turns across all processes and hosts. The audit trail's chain needs that anyway, and it
        makes both databases behave alike.
        """
        if self._condition.is_checking:
            text = "The ledger changed just then, so nothing was done. Try again."
            raise Refused(text, code="stale_page")
        with self._writers, self._translated(), self.database.engine.connect() as conn:
            self.database.begin_write(conn)
            self._next_look = time.monotonic() + TURN_SECONDS
            tx = Transaction(conn, self._clock(), actor, self.key_file)
            if actor is not SYSTEM:
                self._check_again(tx)
            if self.with_first_write:
                self.with_first_write(tx)
            yield tx
            self._finish(tx)

    def give_way(self, tx: Transaction) -> bool:
        """For long work, wherever the ledger is sound. True if it committed, and let other writers go first.

        It does so only when the write has lasted a while and another waits. `tx` then goes on as a new write,
        and what it read before may no longer be true.
        """
        if tx.discarded or not self._keeps_others_waiting(tx):
            return False
        self._finish(tx)
        self._writers.stand_back(PAUSE_SECONDS)
        self.database.begin_write(tx.conn)
        self._next_look = time.monotonic() + TURN_SECONDS
        tx.begin_again(self._clock())
        return True

    def _keeps_others_waiting(self, tx: Transaction) -> bool:
        if time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + LOOK_SECONDS
        return bool(self._writers.waiting) or self.database.is_awaited(tx.conn)

    def _finish(self, tx: Transaction) -> None:
        tx.finish()
        if not tx.discarded:
            self.with_first_write = None
            if tx.actor is not SYSTEM:
                self._condition.check = None

    @contextmanager
    def only_if(self, check: Callable[[], Checked]) -> Iterator[Checked]:
        """Runs `check`, which reads and may refuse, and keeps it true until a person's first write.

        If anything was recorded in between, that write runs it again, while no other can start.
        """
        with self.read() as conn:
            self._condition.true_at_event = conn.execute(select(meta.c.last_event)).scalar_one()
        result = check()
        self._condition.check = check
        try:
            yield result
        finally:
            self._condition.check = None

    def _check_again(self, tx: Transaction) -> None:
        condition = self._condition
        if condition.check and tx.last_event != condition.true_at_event:
            condition.is_checking = True
            try:
                condition.check()
            finally:
                condition.is_checking = False

    @contextmanager
    def lock(self, name: str, *, wait: float = 0) -> Iterator[bool]:
        """Gives whether this job has the lock. A process that dies leaves none behind."""
        deadline = time.monotonic() + wait
        with self._translated(), self.database.lock(name) as attempt:
            while not (taken := attempt()) and time.monotonic() < deadline:
                time.sleep(0.05)
            yield taken

    def close(self) -> None:
        self.database.engine.dispose()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        errors: tuple[type[Exception], ...] = (DBAPIError, *self.database.errors)
        try:
            yield
        except errors as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            # Only the first line: PostgreSQL's details may quote a row.
            summary = str(cause).strip().partition("\n")[0]
            full = why_no_room(cause)
            text = f"The ledger {self.database.name} cannot be used: {full or summary}"
            raise Unavailable(text, code="disk_full" if full else None) from error
