"""Each of a profile's numbers must be the last that the bank accepted, or one that was set since."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, case, select

from absa_bridge.exchange.counters import read_counter
from absa_bridge.formats.common import VERIFICATION
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import SetState, TransmissionState
from absa_bridge.ledger.tables import ProfileRow, counters, events, profiles, sets, transmissions


class _Accepted(NamedTuple):
    number: int
    file_pk: int
    adopted: bool
    built_at: datetime
    ended_at: datetime | None

    def ended_after(self, other: "_Accepted") -> bool:
        return self.ended_at is not None and self.ended_at > other.built_at


def check_numbers(conn: Connection) -> Iterator[str]:
    for profile in all_rows(conn, ProfileRow, select(profiles)):
        yield from _check_profile(conn, profile)


def _check_profile(conn: Connection, profile: ProfileRow) -> Iterator[str]:
    name = profile.name
    entered = _Entered(conn, name)
    sent = select(*transmissions.c[_Accepted._fields]).filter_by(profile=name).order_by(transmissions.c.pk)
    accepted = all_rows(conn, _Accepted, sent.where(transmissions.c.state == TransmissionState.ACCEPTED))
    if profile.transmission not in entered.possible("transmission", accepted):
        yield f"Profile {name} has transmission {profile.transmission}, which is not the last accepted."
    in_sets = sent.join_from(transmissions, sets).where(sets.c.state == SetState.ACCEPTED).order_by(sets.c.pk)
    # The numbers move when the whole REPLY has been applied.
    in_sets = in_sets.where(transmissions.c.ended_at.is_not(None))
    # Verification has one counter for all its department codes, and no sequence.
    chain = case((sets.c.kind == VERIFICATION, VERIFICATION), else_=sets.c.user_code)
    codes = {
        *conn.scalars(in_sets.with_only_columns(chain).order_by(None).distinct()),
        *conn.scalars(select(counters.c.user_code).filter_by(profile=name)),
    }
    for code in sorted(codes):
        counter = read_counter(conn, name, code)
        for what, column in (("generation", sets.c.generation), ("sequence", sets.c.last_sequence)):
            if (code, what) == (VERIFICATION, "sequence"):
                continue
            its = in_sets.with_only_columns(column, *transmissions.c[_Accepted._fields[1:]])
            accepted = all_rows(conn, _Accepted, its.where(chain == code))
            if (number := getattr(counter, what)) not in entered.possible(what, accepted):
                yield f"Profile {name} has {what} {number} for {code}, which is not the last accepted."


class _Entered:
    """The numbers that operators set, and where they stand among the profile's files."""

    def __init__(self, conn: Connection, profile: str) -> None:
        self.archived: dict[int, int] = {}
        self.numbers: list[tuple[int, str, int]] = []
        its = select(*events.c["pk", "kind", "data"]).filter_by(profile=profile)
        for pk, kind, text in conn.execute(its.where(events.c.kind.in_(["file.archived", "numbers.set"]))):
            # The check of the chain names an edited event.
            with suppress(ValueError, LookupError, TypeError):
                data = json.loads(text)
                if kind == "file.archived":
                    self.archived[data["file"]] = pk
                    continue
                after = dict(data["after"])
                for numbers in (after, *after["services"].values(), after.get(VERIFICATION, {})):
                    self.numbers += [(pk, what, number) for what, number in numbers.items()]

    def possible(self, what: str, accepted: Sequence[_Accepted]) -> set[int]:
        """An adopted file and a late acceptance may or may not have moved the number."""
        last = next((one for one in reversed(accepted) if not one.adopted), None)
        since = self.archived.get(last.file_pk, 0) if last else 0
        found = {number for pk, name, number in self.numbers if name == what and pk > since}
        if last is None:
            return found | {0} | {one.number for one in accepted}
        others = (one for one in accepted if one.file_pk != last.file_pk)
        later = {one.number for one in others if one.file_pk > last.file_pk or one.ended_after(last)}
        return found | later | {last.number}
