"""Compares receipts and MT940 lines with the files in the archive."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import IO

from sqlalchemy import Connection, select

from absa_bridge.envelopes.statements.tables import lines
from absa_bridge.formats.mt940_file import Entry, read_mt940
from absa_bridge.formats.notify_me import Movement, read_notify_me
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import File
from absa_bridge.receipts.tables import receipts

Opened = Iterable[tuple[File, IO[bytes]]]


def check_receipts(conn: Connection, opened: Opened) -> Iterator[str]:
    """Of a line that came in two versions, the ledger has one."""
    said: set[bytes] = set()
    places: dict[bytes, tuple[str, int]] = {}
    for file, stream in opened:
        for one in read_notify_me(stream).movements:
            said.add(_mark(*one[1:]))
            places.setdefault(_mark(one.account_number, one.event, one.date), (file.name, one.line))
    stored = select(receipts.c.id, *receipts.c[Movement._fields[1:]])
    for id, *content in conn.execute(stored.execution_options(yield_per=5000)):
        places.pop(_mark(*content[:3]), None)
        if _mark(*content) not in said:
            yield f"The ledger's receipt {id} is in no NotifyMe file."
    for name, line in places.values():
        yield f"The ledger lacks the receipt on line {line} of {name}."


def check_mt940(conn: Connection, opened: Opened) -> Iterator[str]:
    """A stray file has accounts that were left out, so the ledger need not have all of its lines."""
    said: set[bytes] = set()
    places: dict[bytes, tuple[str, int]] = {}
    for file, stream in opened:
        for one in read_mt940(stream):
            if isinstance(one, Entry):
                mark = _line_mark(one.value_date, *one[3:])
                said.add(mark)
                if file.state == FileState.APPLIED:
                    places.setdefault(mark, (file.name, one.line))
    stored = select(*lines.c["value_date", "amount_cents"], *lines.c[Entry._fields[4:]])
    for row in conn.execute(stored.execution_options(yield_per=5000)):
        mark = _line_mark(*row)
        places.pop(mark, None)
        if mark not in said:
            yield f"The ledger's movement {row.reference!r} of {row.value_date} is in no MT940 file."
    for name, line in places.values():
        yield f"The ledger lacks the movement on line {line} of {name}."


def _line_mark(*values: object) -> bytes:
    """A line that comes again may have its text broken in other places."""
    *movement, supplement, details = values
    return _mark(*movement, "".join(f"{supplement}{details}".split()))


def _mark(*values: object) -> bytes:
    return hashlib.sha256(repr([str(value) for value in values]).encode()).digest()
