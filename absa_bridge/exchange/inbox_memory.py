"""Remembers the files that stay in an inbox, so that they are not downloaded at every run.

A bank may reuse a name, so a file is known by its name, size and time together. Times are coarse, so each
is also read once more after a pause. Where the server shows no time, every run reads every file.
"""

from collections.abc import Collection, Iterator
from datetime import timedelta

from sqlalchemy import Connection, delete, insert, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.ledger.attention import Item, is_resolved, item_id
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.statuses import FetchState
from absa_bridge.ledger.tables import Fetched, fetched
from absa_bridge.text import plural, printable
from sftp.folder import FileInfo

KINDS = ("unreadable_file", "inbox_not_emptied")
CONFIRM_AFTER = timedelta(minutes=2)


class InboxMemory:
    def __init__(self, bridge: Bridge, name: str) -> None:
        self.bridge, self.name = bridge, name
        with bridge.ledger.read() as conn:
            rows = all_rows(conn, Fetched, select(fetched).filter_by(profile=name))
        self.rows = {row.name: row for row in rows}

    def known(self, info: FileInfo) -> Fetched | None:
        row = self.rows.get(printable(info.name))
        return row if row and row.stamp == _stamp(info) else None

    def can_skip(self, info: FileInfo) -> bool:
        row = self.known(info)
        transport = self.bridge.settings.profiles[self.name].transport
        if row is None or not info.modified or row.state == FetchState.UNREADABLE:
            return False
        # Only a file that was read in the same run is removed.
        if row.state == FetchState.ARCHIVED and transport.remove_fetched:
            return False
        if row.state == FetchState.PACKED and transport.pgp:
            return False
        return row.confirmed or self.bridge.clock() < row.since + CONFIRM_AFTER

    def read_before(self, info: FileInfo, profiles: Collection[str]) -> Fetched | None:
        """By any of the profiles that share the inbox."""
        same = select(fetched).filter_by(name=printable(info.name), stamp=_stamp(info))
        same = same.where(fetched.c.profile.in_(profiles), fetched.c.state != FetchState.UNREADABLE)
        with self.bridge.ledger.read() as conn:
            return first_row(conn, Fetched, same.order_by(fetched.c.profile != self.name))

    def is_excused(self, info: FileInfo) -> bool:
        """Whether a person has said to go on without this unreadable file."""
        with self.bridge.ledger.read() as conn:
            return is_resolved(conn, _unreadable_id(self.name, printable(info.name), _stamp(info)))

    def note(self, info: FileInfo, state: FetchState, size: int, copy: str | None = None) -> None:
        known, now = self.known(info), self.bridge.clock()
        since = known.since if known else now
        name = printable(info.name)
        row = Fetched(self.name, name, _stamp(info), state, size, since, now >= since + CONFIRM_AFTER, copy)
        if row != known:
            with self.bridge.ledger.write(SYSTEM) as tx:
                tx.execute(delete(fetched).filter_by(profile=self.name, name=name))
                tx.execute(insert(fetched), row._asdict())
            self.rows[name] = row

    def forget_all_but(self, listing: list[FileInfo]) -> None:
        if gone := self.rows.keys() - {printable(info.name) for info in listing}:
            with self.bridge.ledger.write(SYSTEM) as tx:
                for name in gone:
                    tx.execute(delete(fetched).filter_by(profile=self.name, name=name))
                    del self.rows[name]


def inbox_items(bridge: Bridge, conn: Connection) -> Iterator[Item]:
    troubled = select(fetched).where(fetched.c.state.in_([FetchState.UNREADABLE, FetchState.UNDELETABLE]))
    rows = all_rows(conn, Fetched, troubled)
    for name, profile in bridge.settings.profiles.items():
        mine = [row for row in rows if row.profile == name]
        for row in mine:
            if row.state == FetchState.UNREADABLE:
                text = (
                    f"The bank lists {row.name} and will not give it to us. It may answer a file of "
                    "payments, so nothing is sent. Ask the bank what it is, and for a copy."
                )
                id = _unreadable_id(name, row.name, row.stamp)
                yield Item(id, "unreadable_file", text, name, subject={"name": row.name})
        count = sum(row.state == FetchState.UNDELETABLE for row in mine)
        if count and profile.transport.remove_fetched:
            text = (
                f"The bank does not let us remove {plural(count, 'file')} that we have fetched. Sending "
                "goes on. If the bank clears the inbox itself, set `remove_fetched: false`."
            )
            yield Item(item_id("inbox_not_emptied", name), "inbox_not_emptied", text, name, count=count)


def _stamp(info: FileInfo) -> str:
    return f"{info.size} {info.modified}"


def _unreadable_id(profile: str, name: str, stamp: str) -> str:
    return item_id("unreadable_file", profile, name, stamp)
