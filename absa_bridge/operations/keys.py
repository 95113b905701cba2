"""Making, listing and revoking API keys."""

import json
import re
import secrets
import time
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import insert, select, update

from absa_bridge.access.api_keys import IS_LIVE, PREFIX, TRUST_SECONDS, KeyRole, hash_of, opened
from absa_bridge.access.second_admin import approver_in_reach
from absa_bridge.access.tables import ApiKey, api_keys
from absa_bridge.access.users import everyone
from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Forbidden, InvalidInput, NotFound, Refused
from absa_bridge.ledger import access_seals
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.operations.profiles import profiles_to_give
from absa_bridge.operations.users import acting_user
from absa_bridge.remedies import Action


class ListedKey(NamedTuple):
    name: str
    role: str
    created_at: datetime
    revoked_at: datetime | None
    profiles: list[str] | None
    """None is all of them."""
    works: bool
    """Not if it is revoked, or does not match its seal."""


def create_key(
    bridge: Bridge, actor: Actor, name: str, role: KeyRole, profiles: Collection[str] | None = None
) -> str:
    """Returns the secret, which is kept nowhere. No profiles is all of them."""
    actor.require(Right.ADMINISTER)
    given = profiles_to_give(bridge, actor, profiles)
    _check_name(name)
    secret = PREFIX + secrets.token_urlsafe(32)
    with bridge.ledger.write(actor) as tx:
        if role == "submit" and actor.user_name:
            _refuse_an_approver(tx)
        if tx.execute(select(api_keys).where(api_keys.c.name == name, IS_LIVE)).first():
            text = f"There is a key {name} already. Choose another name, or revoke that one first."
            raise Refused(text, code="key_exists")
        row = ApiKey(hash_of(secret), name, role, tx.now, None, json.dumps(given) if given else None)
        tx.execute(insert(api_keys), row._asdict())
        text = f"Created the {role} key {name}"
        tx.record("key.created", {"name": name, "role": role, "profiles": given, "text": text})
        access_seals.seal(tx, "api-key", name, row.sha256, role, row.profiles)
    return secret


def revoke_key(bridge: Bridge, actor: Actor, name: str) -> None:
    """Returns once no server trusts the key any more."""
    actor.require(Right.ADMINISTER)
    _check_name(name)
    live = api_keys.c.name == name, IS_LIVE
    with bridge.ledger.write(actor) as tx:
        row = first_row(tx.conn, ApiKey, select(api_keys).where(*live))
        if row is None or not actor.sees_all(_profiles(row)):
            actions = [Action("See the keys", "keys list")]
            raise NotFound(f"No key {name} is in use.", code="no_such_key", actions=actions)
        tx.execute(update(api_keys).where(*live).values(revoked_at=tx.now))
        tx.record("key.revoked", {"name": name, "text": f"Revoked the key {name}"})
        access_seals.withdraw(tx, "api-key", name)
    time.sleep(TRUST_SECONDS)


def list_keys(bridge: Bridge, actor: Actor) -> list[ListedKey]:
    actor.require(Right.ADMINISTER)
    key_file = bridge.ledger.key_file
    with bridge.ledger.read() as conn:
        rows = all_rows(conn, ApiKey, select(api_keys).order_by(api_keys.c.name, api_keys.c.created_at))
        return [
            ListedKey(
                row.name,
                row.role,
                row.created_at,
                row.revoked_at,
                _profiles(row),
                works=not row.revoked_at and opened(key_file, conn, row) is not None,
            )
            for row in rows
            if actor.sees_all(_profiles(row))
        ]


def _profiles(row: ApiKey) -> list[str] | None:
    """Of a row that may have been edited, and must still be listed and revoked."""
    return re.findall(r'"([^"]+)"', row.profiles or "") or None


def _refuse_an_approver(tx: Transaction) -> None:
    """Whoever makes a key has its secret, and so is a submitter."""
    admin = acting_user(tx)
    if approver := approver_in_reach(admin, everyone(tx.key_file, tx.conn).values()):
        raise Forbidden(
            f"{admin.name} could sign in as the approver {approver.name}, and so may not make a key that "
            "submits. Ask another admin, or whoever has the service account's shell.",
            code="second_admin_needed",
        )


def _check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,39}", name, re.ASCII):
        text = f"{name!r} cannot name a key. Use up to 40 letters, digits, '_', '-' and '.'."
        raise InvalidInput(text, code="bad_key_name")
