"""All that differs between SQLite and PostgreSQL: connecting, starting a transaction, and locks."""

import fcntl
import hashlib
import json
import os
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import DBAPIError

from absa_bridge.errors import MAKE_ROOM, BridgeError
from absa_bridge.settings.model import SQLITE

# Longer than the largest import takes, so that writers queue and do not fail.
WRITE_WAIT_SECONDS = 600
CACHE_KIB, SMALL_CACHE_KIB = 98_304, 1000

POSTGRES_SETTINGS = {
    # They make the server drop the locks of a host that died, within about a minute.
    "tcp_keepalives_idle": "30",
    "tcp_keepalives_interval": "10",
    "tcp_keepalives_count": "3",
    "lock_timeout": f"{WRITE_WAIT_SECONDS}s",
    # A server's own limits would end a large day's work halfway, or take a running job's lock.
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "jit": "off",
}

# The first release of each line of SQLite in which a checkpoint cannot lose another process's commit.
WAL_MENDED = {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}
WAL_MENDED_FOR_GOOD = (3, 51, 3)

# Only the first says "full". The others are "disk I/O error", which is also all that a quota gets.
SQLITE_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_SHMOPEN", "SQLITE_IOERR_WRITE")
POSTGRES_DISK_FULL = "53100"

TryLock = Callable[[], bool]


class Database(Protocol):
    engine: Engine
    name: str
    errors: tuple[type[Exception], ...]
    """The driver's ways of saying that the database cannot be used."""

    def begin_read(self, conn: Connection) -> None: ...

    def begin_write(self, conn: Connection) -> None: ...

    def is_awaited(self, conn: Connection) -> bool:
        """Inside a write: whether another connection waits to begin one."""

    def dump(self, target: Path) -> None:
        """Writes one consistent snapshot into an empty file."""

    def lock(self, name: str) -> AbstractContextManager[TryLock]:
        """A way to try for a lock that ends with the context, or with the process."""

    def risks(self, conn: Connection) -> Iterator[str]:
        """What only an administrator can mend."""


def why_no_room(error: BaseException | None) -> str | None:
    """If that is what the driver's error means."""
    if getattr(error, "sqlstate", None) == POSTGRES_DISK_FULL:
        return f"its server's disk is full. {MAKE_ROOM}"
    if getattr(error, "sqlite_errorname", None) in SQLITE_NO_ROOM:
        return f"the disk is full, or refuses writes for another reason. {MAKE_ROOM}"
    return None


@contextmanager
def reading_once(conn: Connection) -> Iterator[None]:
    """Around a query that reads each page once. Filling SQLite's cache would only cost time and memory."""
    if conn.dialect.name != "sqlite":
        yield
        return
    conn.exec_driver_sql(f"PRAGMA cache_size = -{SMALL_CACHE_KIB}")
    try:
        yield
    finally:
        conn.exec_driver_sql(f"PRAGMA cache_size = -{CACHE_KIB}")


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
            f"PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA cache_size = -{CACHE_KIB};"
            "PRAGMA journal_size_limit = 67108864;"
            # On macOS a plain fsync stops at the drive's cache. Elsewhere this changes nothing.
            "PRAGMA fullfsync = ON"
        )

    def begin_read(self, conn: Connection) -> None:
        conn.exec_driver_sql("BEGIN")

    def begin_write(self, conn: Connection) -> None:
        # SQLite does not say who waits for it, so each who does shares a lock on this folder.
        with self._lock_folder() as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            conn.exec_driver_sql("BEGIN IMMEDIATE")

    def is_awaited(self, conn: Connection) -> bool:
        with self._lock_folder() as descriptor:
            return not _try_flock(descriptor)

    def dump(self, target: Path) -> None:
        try:
            with closing(sqlite3.connect(self.path)) as source, closing(sqlite3.connect(target)) as copy:
                source.backup(copy)
        except sqlite3.Error as error:
            raise BridgeError(f"The backup failed: {why_no_room(error) or f'{error}.'}") from None

    @contextmanager
    def lock(self, name: str) -> Iterator[TryLock]:
        with self._lock_file(name) as descriptor:
            yield partial(_try_flock, descriptor)

    def risks(self, conn: Connection) -> Iterator[str]:
        version = sqlite3.sqlite_version_info
        if version < WAL_MENDED.get(version[:2], WAL_MENDED_FOR_GOOD):
            yield (
                f"SQLite {'.'.join(map(str, version))} has a rare bug that can lose a commit when several "
                "processes write at once. Use a Python with SQLite 3.51.3 or later (3.50.7 and 3.44.6 are "
                "mended too), or PostgreSQL"
            )

    def _lock_file(self, name: str) -> AbstractContextManager[int]:
        return self._among_locks(f"{_key(name):016x}", os.O_RDWR | os.O_CREAT)

    def _lock_folder(self) -> AbstractContextManager[int]:
        return self._among_locks(".", os.O_RDONLY)

    @contextmanager
    def _among_locks(self, name: str, flags: int) -> Iterator[int]:
        folder = self.path.with_name(self.path.name + ".locks")
        folder.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(folder / name, flags, 0o600)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


def _try_flock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Postgres:
    """Every lock and setting lasts for one transaction, since a pool may give the next another session."""

    def __init__(self, url: str) -> None:
        try:
            import psycopg
        except ImportError:
            raise BridgeError('PostgreSQL needs the extra "postgres": pip install ".[postgres]"') from None
        address = make_url(url).set(drivername="postgresql+psycopg")
        self.name = address.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        self.errors: tuple[type[Exception], ...] = (psycopg.OperationalError, psycopg.InterfaceError)
        defaults = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
        # Or an SQL_ASCII database would give bytes for text.
        defaults["client_encoding"] = "utf8"
        self.engine = create_engine(
            address.set(query=defaults | dict(address.query)),
            hide_parameters=True,
            pool_pre_ping=True,
            max_overflow=45,
            # An SQL_ASCII database refuses an accent that JSON has escaped.
            json_serializer=json.JSONEncoder(ensure_ascii=False).encode,
        )
        event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: Any, _record: object) -> None:
        # A pool makes up the process id that it greets us with. Prepared statements belong to a session.
        if connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid:
            connection.prepare_threshold = None
        connection.commit()

    def begin_read(self, conn: Connection) -> None:
        self._begin(conn, "REPEATABLE READ, READ ONLY")

    def begin_write(self, conn: Connection) -> None:
        self._begin(
            conn,
            "READ COMMITTED",
            # A file goes to the bank on the strength of a commit. Every value but `off` waits for the disk.
            "SELECT set_config('synchronous_commit', 'on', true) "
            "WHERE current_setting('synchronous_commit') = 'off'",
            f"SELECT pg_advisory_xact_lock({_key('write')})",
        )

    def is_awaited(self, conn: Connection) -> bool:
        high, low = divmod(_key("write"), 2**32)
        waiting = (
            "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database "
            f"WHERE locktype = 'advisory' AND classid = {high} AND objid = {low} AND NOT granted "
            "AND datname = current_database()"
        )
        return bool(conn.exec_driver_sql(waiting).scalar())

    def _begin(self, conn: Connection, isolation: str, *then: str) -> None:
        settings = dict(POSTGRES_SETTINGS)
        if (conn.dialect.server_version_info or ()) >= (17,):
            settings["transaction_timeout"] = "0"
        local = (f"SET LOCAL {name} = '{value}'" for name, value in settings.items())
        conn.exec_driver_sql("; ".join([f"SET TRANSACTION ISOLATION LEVEL {isolation}", *local, *then]))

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
        # Open for as long as the job runs. It writes nothing and keeps no snapshot, so vacuum goes on.
        with self.engine.connect() as conn:
            try:
                self._begin(conn, "READ COMMITTED")

                def attempt() -> bool:
                    taken = conn.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({_key(name)})")
                    return bool(taken.scalar())

                yield attempt
            finally:
                try:
                    conn.rollback()
                except DBAPIError:
                    # The connection is gone, and the lock with it.
                    conn.invalidate()

    def risks(self, conn: Connection) -> Iterator[str]:
        if conn.exec_driver_sql("SHOW fsync").scalar() == "off":
            yield "the server has `fsync = off`, so a power cut can lose commits. Turn it on"
        if (encoding := conn.exec_driver_sql("SHOW server_encoding").scalar()) not in ("UTF8", "SQL_ASCII"):
            yield f"its encoding {encoding} cannot hold every name. Restore a backup into a UTF8 database"


def _key(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"absa-bridge {name}".encode()).digest()[:7])
