"""Staying signed in to the console, and the record of what is taken out of it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from absa_bridge.access import sessions, users
from absa_bridge.actors import Actor, Right, Role
from absa_bridge.bridge import Bridge
from absa_bridge.ledger.archive import sha256_of
from absa_bridge.ledger.database import Checked
from absa_bridge.operations.sign_in import reload_user


def has_users(bridge: Bridge) -> bool:
    """That is all it tells, so anyone may ask."""
    with bridge.ledger.read() as conn:
        return users.any_row(conn)


def start_session(bridge: Bridge, actor: Actor) -> str:
    """For an actor who has just signed in. Gives the secret for the cookie."""
    with bridge.ledger.write(actor) as tx:
        tx.record("user.signed_in", {"name": actor.user_name, "text": f"{actor.user_name} signed in"})
        key = tx.key
    return sessions.start(bridge.archive, key, bridge.settings.console, actor.name, actor.password_stamp)


def resume_session(bridge: Bridge, secret: str) -> Actor | None:
    """The user with the roles of this moment. None if the session has ended."""
    if not sessions.exists(bridge.archive, secret):
        return None
    with bridge.ledger.read() as conn:
        key = bridge.ledger.key_file.read(conn)
    session = sessions.resume(bridge.archive, key, bridge.settings.console, secret)
    return reload_user(bridge, session.user, session.password_stamp) if session else None


def keep_session(bridge: Bridge, secret: str, actor: Actor) -> None:
    """Lets this one session outlast the change that ended the user's others."""
    with bridge.ledger.read() as conn:
        key = bridge.ledger.key_file.read(conn)
    if session := sessions.resume(bridge.archive, key, bridge.settings.console, secret):
        sessions.store(bridge.archive, key, secret, session._replace(password_stamp=actor.password_stamp))


def needs_codes(bridge: Bridge, actor: Actor) -> bool:
    """Whether the user must set up one-time codes before anything else."""
    required = bridge.settings.console.require_one_time_codes and actor.roles & {Role.APPROVER, Role.ADMIN}
    return bool(required) and not actor.has_codes


def end_session(bridge: Bridge, secret: str) -> None:
    sessions.end(bridge.archive, secret)


def only_if(bridge: Bridge, check: Callable[[], Checked]) -> AbstractContextManager[Checked]:
    """Around an operation, so that nothing can change between a page's check and the operation's write."""
    return bridge.ledger.only_if(check)


def record_export(bridge: Bridge, actor: Actor, what: str, file: Path) -> None:
    actor.require(Right.READ)
    facts = {"file": file.name, "sha256": sha256_of(file), "text": f"Downloaded {file.name}: {what}"}
    with bridge.ledger.write(actor) as tx:
        tx.record("export", facts)
