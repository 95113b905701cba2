"""Users, as they are stored and sealed. A name is one person for good, even if removed and added again."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from absa_bridge.access.tables import UserRow, users
from absa_bridge.actors import USER_PREFIX, Actor, Role
from absa_bridge.errors import InvalidInput
from absa_bridge.ledger import access_seals
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.seal_key import KeyFile
from absa_bridge.ledger.transaction import Transaction


class User(NamedTuple):
    name: str
    roles: list[Role]
    profiles: list[str] | None
    """None is all of them."""
    password_hash: str
    password_known_to: list[str]
    """The admin who set it, and whoever could have signed in as that admin. It outlasts the user's own
    change of password, which any of them could have made."""
    code_salt: str | None = None
    """Set if the user has one-time codes."""
    code_changes: int = 0

    @property
    def actor(self) -> Actor:
        return Actor(
            USER_PREFIX + self.name,
            frozenset(self.roles),
            None if self.profiles is None else frozenset(self.profiles),
            password_stamp=hashlib.sha256(f"{self.password_hash} {self.code_changes}".encode()).hexdigest()[
                :32
            ],
            has_codes=self.code_salt is not None,
        )

    @property
    def people(self) -> set[str]:
        """Everyone who could sign in under this name."""
        return {self.name, *self.password_known_to}

    def with_codes(self, salt: str | None) -> "User":
        return self._replace(code_salt=salt, code_changes=self.code_changes + 1)

    @property
    def record(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def parse(cls, record: str) -> "User":
        fields = json.loads(record)
        return cls(**fields | {"roles": [Role(role) for role in fields["roles"]]})


def user_name(text: str) -> str:
    """In lower case and plain letters, so that no two names look alike."""
    if not re.fullmatch(r"[a-z0-9][\w.@-]{0,63}", text.strip(), re.ASCII | re.IGNORECASE):
        raise InvalidInput(
            f"{text[:80]!r} cannot name a user. Use up to 64 letters, digits, '.', '_', '-' and '@', "
            "starting with a letter or digit.",
            code="bad_user_name",
        )
    return text.strip().lower()


def in_order(roles: Iterable[Role]) -> list[Role]:
    return sorted(set(roles), key=list(Role).index)


def find(key_file: KeyFile, conn: Connection, name: str) -> User | None:
    """None too if the row does not match its seal."""
    row = first_row(conn, UserRow, select(users).where(users.c.name == name))
    return row and _opened(key_file, conn, row)


def has_row(conn: Connection, name: str) -> bool:
    return conn.scalar(select(users.c.name).where(users.c.name == name)) is not None


def any_row(conn: Connection) -> bool:
    return conn.scalar(select(users.c.name).limit(1)) is not None


def everyone(key_file: KeyFile, conn: Connection) -> dict[str, User | None]:
    """By name. None is a row that does not match its seal."""
    rows = sorted(all_rows(conn, UserRow, select(users)))
    return {row.name: _opened(key_file, conn, row) for row in rows}


def store(tx: Transaction, user: User) -> None:
    """Last in its transaction."""
    tx.execute(delete(users).where(users.c.name == user.name))
    tx.execute(insert(users), {"name": user.name, "record": user.record})
    access_seals.seal(tx, "user", user.name, user.record)


def remove(tx: Transaction, name: str) -> None:
    tx.execute(delete(users).where(users.c.name == name))
    access_seals.withdraw(tx, "user", name)


def _opened(key_file: KeyFile, conn: Connection, row: UserRow) -> User | None:
    sealed = access_seals.is_sealed(key_file, conn, "user", row.name, row.record)
    return User.parse(row.record) if sealed else None
