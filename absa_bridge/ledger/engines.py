"""All that differs between SQLite and PostgreSQL: connecting, starting a transaction, and locks."""

import fcntl
import hashlib
import os
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import DBAPIError

from absa_bridge.errors import BridgeError
from absa_bridge.settings.model import SQLITE

# Longer than the largest import takes, so that writers queue and do not fail.
WRITE_WAIT_SECONDS = 600

TryLock = Callable[[], bool]


class Database(Protocol):
    engine: Engine
    name: str
    errors: tuple[type[Exception], ...]
    """The driver's ways of saying that the database cannot be used."""

    def begin_read(self, conn: Connection) -> None: ...

    def begin_write(self, conn: Connection) -> None: ...

    def dump(self, target: Path) -> None:
        """Writes one consistent snapshot into an empty file."""

    def lock(self, name: str) -> AbstractContextManager[TryLock]:
        """A way to try for a lock that ends with the context, or with the process."""


def open_database(url: str) -> Database:
    return Sqlite(Path(url.removeprefix(SQLITE))) if url.startswith(SQLITE) else Postgres(url)


class Sqlite:
    def __init__(self, path: Path) -> None:
        # Resolved, so that two spellings of one ledger share their locks.
        self.path = path.resolve()
        self.name = str(self.path)
        self.errors: tuple[type[Exception], ...] = (sqlite3.OperationalError,)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        self.engine = create_engine(
            URL.create("sqlite", database=self.name),
            connect_args={"timeout": WRITE_WAIT_SECONDS, "isolation_level": None},
            hide_parameters=True,
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: sqlite3.Connection, _record: object) -> None:
        if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
            # SQLite does not wait for this switch, so first commands that race would fail on it.
            with self._lock_file("create") as descriptor:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                connection.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")
        connection.executescript(
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -98304;"
            "PRAGMA journal_size_limit = 67108864"
        )

    def begin_read(self, conn: Connection) -> None:
        conn.exec_driver_sql("BEGIN")

    def begin_write(self, conn: Connection) -> None:
        conn.exec_driver_sql("BEGIN IMMEDIATE")

    def dump(self, target: Path) -> None:
        try:
            with closing(sqlite3.connect(self.path)) as source, closing(sqlite3.connect(target)) as copy:
                source.backup(copy)
        except sqlite3.Error as error:
            raise BridgeError(f"The backup failed: {error}.") from None

    @contextmanager
    def lock(self, name: str) -> Iterator[TryLock]:
        with self._lock_file(name) as descriptor:

            def attempt() -> bool:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return False
                return True

            yield attempt

    @contextmanager
    def _lock_file(self, name: str) -> Iterator[int]:
        folder = self.path.with_name(self.path.name + ".locks")
        folder.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(folder / f"{_key(name):016x}", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


class Postgres:
    def __init__(self, url: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise BridgeError('PostgreSQL needs the extra "postgres": pip install ".[postgres]"') from None
        address = make_url(url).set(drivername="postgresql+psycopg")
        self.name = address.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        self.errors: tuple[type[Exception], ...] = (psycopg.OperationalError, psycopg.InterfaceError)
        defaults = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
        self.engine = create_engine(
            address.set(query=defaults | dict(address.query)),
            hide_parameters=True,
            pool_pre_ping=True,
            max_overflow=45,
        )
        event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: Any, _record: object) -> None:
        # The keepalives make the server drop the locks of a host that died, within about a minute.
        connection.execute(
            "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;"
            f"SET lock_timeout = '{WRITE_WAIT_SECONDS}s'; SET jit = off;"
            "SET default_transaction_isolation = 'read committed'"
        )
        connection.commit()

    def begin_read(self, conn: Connection) -> None:
        conn.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def begin_write(self, conn: Connection) -> None:
        conn.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_key('write')})")

    def dump(self, target: Path) -> None:
        url = self.engine.url
        # In the environment, because any user can read a command line.
        password = {"PGPASSWORD": url.password} if url.password else {}
        address = URL.create("postgresql", url.username, None, url.host, url.port, url.database, url.query)
        command = ["pg_dump", "--format=custom", "--no-password", f"--file={target}", f"--dbname={address}"]
        done = subprocess.run(command, env=os.environ | password, capture_output=True, text=True, check=False)
        if done.returncode:
            raise BridgeError(f"The backup failed: {done.stderr.strip()}")

    @contextmanager
    def lock(self, name: str) -> Iterator[TryLock]:
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as conn:
            try:
                yield lambda: bool(conn.scalar(select(func.pg_try_advisory_lock(_key(name)))))
            finally:
                try:
                    conn.execute(select(func.pg_advisory_unlock_all()))
                except DBAPIError:
                    # The connection is gone, and the lock with it.
                    conn.invalidate()


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"absa-bridge {name}".encode()).digest()[:7])
