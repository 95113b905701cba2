"""Making, listing and revoking API keys."""

import re
import secrets
import time
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import insert, select, update

from absa_bridge.access.api_keys import IS_LIVE, PREFIX, TRUST_SECONDS, KeyRole, hash_of
from absa_bridge.access.tables import api_keys
from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, NotFound, Refused
from absa_bridge.ledger.rows import all_rows
from absa_bridge.remedies import Action


class ListedKey(NamedTuple):
    name: str
    role: KeyRole
    created_at: datetime
    revoked_at: datetime | None


def create_key(bridge: Bridge, actor: Actor, name: str, role: KeyRole) -> str:
    """Returns the secret, which is kept nowhere."""
    _require_admin(actor)
    _check_name(name)
    secret = PREFIX + secrets.token_urlsafe(32)
    with bridge.ledger.write(actor) as tx:
        if tx.execute(select(api_keys).where(api_keys.c.name == name, IS_LIVE)).first():
            text = f"There is a key {name} already. Choose another name, or revoke that one first."
            raise Refused(text, code="key_exists")
        row = {"sha256": hash_of(secret), "name": name, "role": role, "created_at": tx.now}
        tx.execute(insert(api_keys), row)
        tx.record("key.created", {"name": name, "role": role, "text": f"Created the {role} key {name}"})
    return secret


def revoke_key(bridge: Bridge, actor: Actor, name: str) -> None:
    """Returns once no server trusts the key any more."""
    _require_admin(actor)
    _check_name(name)
    with bridge.ledger.write(actor) as tx:
        revoking = update(api_keys).where(api_keys.c.name == name, IS_LIVE).values(revoked_at=tx.now)
        if not tx.execute(revoking).rowcount:
            actions = [Action("See the keys", "keys list")]
            raise NotFound(f"No key {name} is in use.", code="no_such_key", actions=actions)
        tx.record("key.revoked", {"name": name, "text": f"Revoked the key {name}"})
    time.sleep(TRUST_SECONDS)


def list_keys(bridge: Bridge, actor: Actor) -> list[ListedKey]:
    _require_admin(actor)
    listing = select(*api_keys.c[ListedKey._fields]).order_by(api_keys.c.name, api_keys.c.created_at)
    with bridge.ledger.read() as conn:
        return all_rows(conn, ListedKey, listing)


def _require_admin(actor: Actor) -> None:
    actor.require(Right.ADMINISTER)
    # A key reaches every profile.
    actor.require_profile(None)


def _check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]{0,39}", name, re.ASCII):
        text = f"{name!r} cannot name a key. Use up to 40 letters, digits, '_', '-' and '.'."
        raise InvalidInput(text, code="bad_key_name")
