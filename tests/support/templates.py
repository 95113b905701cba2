"""Ledgers are migrated once, and each test gets a copy with an identity of its own."""

import os
import sqlite3
import tempfile
import uuid
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from absa_bridge.ledger.archive import Archive
from absa_bridge.ledger.database import Ledger
from absa_bridge.ledger.seal_key import KeyFile


def bare_ledger(url):
    """For tests that seal nothing."""
    return Ledger(url, lambda: datetime.now(UTC), KeyFile(Archive(Path(os.devnull)), None))


def migrate(url):
    bare_ledger(url).close()


def new_identity():
    return f"UPDATE meta SET ledger_id = '{uuid.uuid4().hex}'"


@cache
def _sqlite_template():
    with tempfile.TemporaryDirectory() as folder:
        migrate(f"sqlite:///{folder}/ledger.db")
        return Path(folder, "ledger.db").read_bytes()


def copy_sqlite_template(path):
    path.touch(mode=0o600)
    path.write_bytes(_sqlite_template())
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(new_identity())
