"""The ledger's three doors: read a snapshot, write alone, or take a job's lock."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from absa_bridge.actors import SYSTEM, Actor, shell_user
from absa_bridge.clock import Clock
from absa_bridge.errors import Unavailable
from absa_bridge.ledger import schema
from absa_bridge.ledger.access_seals import seal_released_keys
from absa_bridge.ledger.backends import open_database
from absa_bridge.ledger.seal_key import KeyFile
from absa_bridge.ledger.transaction import Transaction


class Ledger:
    def __init__(self, url: str, clock: Clock, key_file: KeyFile) -> None:
        self.key_file = key_file
        self.database = open_database(url)
        self._clock = clock
        # Runs at the start of each write, until one of them is stored.
        self.with_first_write: Callable[[Transaction], None] | None = None
        # Threads queue here, which is quicker and fairer than SQLite's sleeping and trying again.
        self._writer = threading.Lock()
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
    def write(self, actor: Actor | None = None) -> Iterator[Transaction]:
        """Commits if the block ends without an error. Never nest it, and never use the network inside it.

        Writes take turns across all processes and hosts. The audit trail's chain needs that anyway, and it
        makes both databases behave alike.
        """
        with self._writer, self._translated(), self.database.engine.connect() as conn:
            self.database.begin_write(conn)
            tx = Transaction(conn, self._clock(), actor or shell_user(), self.key_file)
            if self.with_first_write:
                self.with_first_write(tx)
            yield tx
            tx.finish()
            if not tx.discarded:
                self.with_first_write = None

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
            raise Unavailable(f"The ledger {self.database.name} cannot be used: {summary}") from error
