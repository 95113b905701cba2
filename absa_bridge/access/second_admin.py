"""Which changes to users take a second admin, so that no one admin has both a submitter and an approver."""

import datetime as dt
import json
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from absa_bridge.access.tables import UserChangeRow, user_changes
from absa_bridge.access.users import User
from absa_bridge.actors import Role
from absa_bridge.ledger import access_seals
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.seal_key import KeyFile
from absa_bridge.ledger.transaction import Transaction


def gives_access(old: User | None, new: User) -> bool:
    """Whether it adds a role or a profile, sets the password, or removes the one-time codes."""
    if old and old.code_salt and not new.code_salt:
        return True
    if old is None or new.password_hash != old.password_hash or not set(new.roles) <= set(old.roles):
        return True
    return old.profiles is not None and (new.profiles is None or not set(new.profiles) <= set(old.profiles))


def approver_in_reach(admin: User, everyone: Iterable[User | None]) -> User | None:
    """An approver under whose name this admin, or whoever set the admin's password, could sign in."""
    return next((u for u in everyone if u and Role.APPROVER in u.roles and u.people & admin.people), None)


def why_needed(admin: User, old: User | None, new: User, everyone: Iterable[User | None]) -> str | None:
    """None if the admin may make the change alone, as with anything that only takes access away."""
    if not gives_access(old, new):
        return None
    for role in (Role.APPROVER, Role.ADMIN):
        if role in new.roles:
            return f"{new.name} would be an {role}"
    if {Role.CLERK, Role.OPERATOR} & set(new.roles) and (approver := approver_in_reach(admin, everyone)):
        return f"{admin.name} could sign in as the approver {approver.name}"
    return None


def count_as_one(first: User, second: User) -> bool:
    """One set the other's password, or the same admin set both."""
    return bool(first.people & second.people)


class Proposal(NamedTuple):
    """A change that waits. A user has at most one, and any other change to that user drops it."""

    number: int
    user: User
    """As the user would be."""
    proposed_by: User
    """As the admin was then."""
    at: dt.datetime
    text: str
    why: str


def propose(tx: Transaction, proposal: Proposal) -> None:
    name = proposal.user.name
    parts = {"user": proposal.user.record, "proposed_by": proposal.proposed_by.record}
    record = json.dumps(proposal._asdict() | parts, default=dt.datetime.isoformat)
    tx.execute(delete(user_changes).where(user_changes.c.name == name))
    tx.execute(insert(user_changes), {"name": name, "number": proposal.number, "record": record})
    access_seals.seal(tx, "user-change", name, record)


def drop(tx: Transaction, name: str) -> None:
    tx.execute(delete(user_changes).where(user_changes.c.name == name))
    # Even without a row: one that was deleted by hand could be brought back.
    access_seals.withdraw(tx, "user-change", name)


def waiting(key_file: KeyFile, conn: Connection) -> list[Proposal]:
    """Oldest first. A row that does not match its seal is no proposal."""
    return [
        _parse(row.record)
        for row in all_rows(conn, UserChangeRow, select(user_changes).order_by(user_changes.c.number))
        if access_seals.is_sealed(key_file, conn, "user-change", row.name, row.record)
    ]


def _parse(record: str) -> Proposal:
    fields = json.loads(record)
    people = {part: User.parse(fields[part]) for part in ("user", "proposed_by")}
    return Proposal(**fields | people | {"at": dt.datetime.fromisoformat(fields["at"])})
