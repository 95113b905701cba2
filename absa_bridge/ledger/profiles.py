"""What the ledger knows of each profile: who it is at the bank, and whether it is halted."""

from collections.abc import Mapping

from sqlalchemy import Connection, insert, select, update

from absa_bridge.actors import SYSTEM
from absa_bridge.errors import Refused
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import HALT, IS_OPEN, Item
from absa_bridge.ledger.database import Ledger
from absa_bridge.ledger.rows import all_rows, first_row, one_row
from absa_bridge.ledger.statuses import STATUSES
from absa_bridge.ledger.tables import ProfileRow, Transmission, items, profiles, tallies, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.settings.profiles import Profile


def register(ledger: Ledger, configured: Mapping[str, Profile]) -> None:
    """Remembers new profiles, and refuses one that has become another at the bank."""
    with ledger.read() as conn:
        if not _new(conn, configured):
            return
    with ledger.write(SYSTEM) as tx:
        for name in _new(tx.conn, configured):
            identity = {"client_code": configured[name].client_code, "mode": configured[name].mode}
            tx.execute(insert(profiles), identity | {"name": name})
            tx.execute(insert(tallies), [{"profile": name, "status": s, "payments": 0} for s in STATUSES])
            tx.record("profile.added", identity, profile=name)


def _new(conn: Connection, configured: Mapping[str, Profile]) -> list[str]:
    known = {row.name: (row.client_code, row.mode) for row in all_rows(conn, ProfileRow, select(profiles))}
    owners = {identity: name for name, identity in known.items()}
    for name, profile in configured.items():
        identity = (profile.client_code, profile.mode)
        if known.get(name, identity) != identity:
            raise Refused(
                f"The ledger knows profile {name} as client {known[name][0]} in {known[name][1]} mode, "
                f"but the settings say client {identity[0]} in {identity[1]} mode. Its payments and numbers "
                "must not carry over: use a new database, or a new name for the profile.",
                code="profile_changed",
            )
        if owners.get(identity, name) != name:
            raise Refused(
                f"The ledger knows client {identity[0]} as profile {owners[identity]}. Keep that name in the "
                f"settings, because {name} would start its numbers again.",
                code="profile_renamed",
            )
    return [name for name in configured if name not in known]


def profile_row(conn: Connection, name: str) -> ProfileRow:
    return one_row(conn, ProfileRow, select(profiles).where(profiles.c.name == name))


def in_flight(conn: Connection, name: str) -> Transmission | None:
    unended = select(transmissions).where(transmissions.c.profile == name, transmissions.c.ended_at.is_(None))
    return first_row(conn, Transmission, unended)


def halt(tx: Transaction, name: str, why: str) -> None:
    """Stops the profile from sending. Each cause is an item, so that a second one is not missed."""
    text = (
        f"Profile {name} is halted. {why} Before you resume, ask the bank what it paid, and its last numbers."
    )
    tx.execute(update(profiles).where(profiles.c.name == name), {"halted": why})
    tx.record("profile.halted", {"text": why}, profile=name)
    attention.open_item(tx, Item(attention.item_id(HALT, name, why), HALT, text, name))


def lift_halt(tx: Transaction, name: str) -> None:
    tx.execute(update(profiles).where(profiles.c.name == name), {"halted": None, "rejections": 0})
    for id in _halts(tx, name):
        attention.close_item(tx, id)


def lift_halt_for(tx: Transaction, name: str, why: str) -> None:
    """This cause is gone. Any other keeps the profile halted."""
    id = attention.item_id(HALT, name, why)
    if _halts(tx, name) == [id]:
        lift_halt(tx, name)
    attention.close_item(tx, id)


def _halts(tx: Transaction, name: str) -> list[str]:
    halts = select(items.c.id).where(IS_OPEN, items.c.kind == HALT, items.c.profile == name)
    return list(tx.execute(halts).scalars())
