"""The last numbers that the bank accepted. Only a REPLY or an operator moves them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import date

from sqlalchemy import Connection, func, insert, select, update

from absa_bridge.exchange.sequencer import Chain, is_later, next_number
from absa_bridge.formats.common import VERIFICATION
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.profiles import profile_row
from absa_bridge.ledger.statuses import SetState
from absa_bridge.ledger.tables import (
    ProfileRow,
    Transmission,
    UserSet,
    counters,
    events,
    profiles,
    sets,
    transmissions,
)
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.settings.profiles import Profile


@dataclass
class Counter:
    generation: int = 0
    generation_date: date | None = None
    sequence: int = 0
    sequence_date: date | None = None

    def chain(self, today: date) -> Chain:
        return Chain.starting(self.generation, self.sequence, self.sequence_date, today)


def read_counter(conn: Connection, profile: str, user_code: str) -> Counter:
    row = conn.execute(select(counters).filter_by(profile=profile, user_code=user_code)).one_or_none()
    return Counter(row.generation, row.generation_date, row.sequence, row.sequence_date) if row else Counter()


def todays_chain(conn: Connection, profile: str, user_code: str, today: date) -> Chain:
    """A clock that was once ahead has used some of today's sequence numbers already."""
    counter = read_counter(conn, profile, user_code)
    chain = counter.chain(today)
    if counter.sequence_date != today:
        used = select(func.max(sets.c.last_sequence)).join_from(sets, transmissions)
        used = used.where(transmissions.c.date == today, transmissions.c.profile == profile)
        chain.sequence = (
            conn.scalar(used.where(sets.c.user_code == user_code, sets.c.state == SetState.ACCEPTED)) or 0
        )
    return chain


def write_counter(tx: Transaction, profile: str, user_code: str, counter: Counter) -> None:
    key = {"profile": profile, "user_code": user_code}
    if not tx.execute(update(counters).filter_by(**key), asdict(counter)).rowcount:
        tx.execute(insert(counters), key | asdict(counter))


def write_transmission(tx: Transaction, profile: str, number: int, day: date | None) -> None:
    values = {"transmission": number, "transmission_date": day, "rejections": 0}
    tx.execute(update(profiles).where(profiles.c.name == profile), values)


def numbers_of(conn: Connection, name: str, profile: Profile) -> Json:
    services = {}
    for kind, service in profile.services.items():
        counter = read_counter(conn, name, service.user_code)
        services[kind] = {
            "generation": counter.generation,
            "sequence": counter.sequence,
            "sequence_date": counter.sequence_date and counter.sequence_date.isoformat(),
        }
    numbers = {"transmission": profile_row(conn, name).transmission, "services": services}
    if profile.verification:
        # Beside `services`, whose entries all have a sequence that runs through the day.
        numbers[VERIFICATION] = {"generation": read_counter(conn, name, VERIFICATION).generation}
    return numbers


def clock_is_behind(conn: Connection, name: str, profile: Profile, today: date) -> str | None:
    """Only the last day's sequence numbers are kept, so a file of an earlier day could repeat some."""
    days = {
        kind: read_counter(conn, name, one.user_code).sequence_date for kind, one in profile.services.items()
    }
    later = {kind: day for kind, day in days.items() if day and day > today}
    if not later:
        return None
    return (
        f"The clock says {today}, but the bank has accepted sequence numbers of {max(later.values())}, so "
        f"profile {name} sends nothing. Put the clock right. If it is right, and was wrong before, ask the "
        f"bank for today's last sequence number of {' and '.join(later)}, and enter that."
    )


def _follows(conn: Connection, transmission: Transmission, last: ProfileRow) -> bool:
    if last.transmission and last.transmission_date is None:
        set_at = conn.scalar(select(func.max(events.c.at)).filter_by(kind="numbers.set", profile=last.name))
        if set_at and transmission.date < set_at.date():
            # An operator has given the bank's number since, so this is old unless they were one behind.
            return bool(transmission.number == next_number(last.transmission))
    return is_later(transmission.number, transmission.date, last.transmission, last.transmission_date)


def advance(tx: Transaction, transmission: Transmission, accepted_sets: Iterable[UserSet]) -> None:
    """Moves the numbers for an accepted transmission. An older file never lowers them."""
    name, day = transmission.profile, transmission.date
    last = profile_row(tx.conn, name)
    # Our own file in flight was numbered from these very numbers, whatever the clock has done since.
    ours = transmission.ended_at is None and not transmission.adopted
    later = ours or _follows(tx.conn, transmission, last)
    if later:
        write_transmission(tx, name, transmission.number, day)
    current = later or transmission.number == last.transmission

    moved: dict[str, Counter] = {}
    for user_set in accepted_sets:
        if user_set.kind == VERIFICATION:
            # One counter serves all its department codes.
            counter = moved.setdefault(VERIFICATION, read_counter(tx.conn, name, VERIFICATION))
            if ours or user_set.generation > counter.generation:
                counter.generation, counter.generation_date = user_set.generation, day
            continue
        if user_set.user_code not in moved:
            moved[user_set.user_code] = read_counter(tx.conn, name, user_set.user_code)
        counter = moved[user_set.user_code]
        # An older file can still hold the last set of a user code that the later files did not use.
        comparable = current or counter.generation == 0 or counter.generation_date is not None
        if ours or (
            comparable and is_later(user_set.generation, day, counter.generation, counter.generation_date)
        ):
            counter.generation, counter.generation_date = user_set.generation, day
        if ours or (day, user_set.last_sequence) > (counter.sequence_date or date.min, counter.sequence):
            counter.sequence, counter.sequence_date = user_set.last_sequence, day
    for user_code, counter in moved.items():
        write_counter(tx, name, user_code, counter)
