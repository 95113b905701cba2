"""Adding, changing and removing users, and a second admin's confirmation."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from absa_bridge.access import one_time_codes, second_admin, users
from absa_bridge.access.passwords import hash_password
from absa_bridge.access.second_admin import Proposal
from absa_bridge.access.users import User, user_name
from absa_bridge.actors import Actor, Right, Role
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Forbidden, InvalidInput, NotFound, Refused
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.operations.profiles import profiles_to_give
from absa_bridge.operations.sign_in import forget_wrong_passwords
from absa_bridge.remedies import Action


class ListedUser(NamedTuple):
    name: str
    roles: list[Role]
    profiles: list[str] | None
    password_known_to: list[str]
    sealed: bool
    """If not, the row was changed outside absa-bridge. It has no roles, and nobody can sign in with it."""
    has_codes: bool = False


class CodeOffer(NamedTuple):
    secret: str
    address: str
    """For the QR code."""


class WaitingChange(NamedTuple):
    number: int
    name: str
    text: str
    why: str
    """Why it takes a second admin."""
    proposed_by: str
    at: datetime
    password_known_to: list[str]
    """The admins who could sign in as this user. Whoever confirms must weigh that."""
    may_confirm: bool
    """Whether the actor who asked may."""


class Changed(NamedTuple):
    text: str
    waiting: WaitingChange | None = None
    """Set if nothing has changed yet."""


def add_user(
    bridge: Bridge,
    actor: Actor,
    name: str,
    roles: Iterable[Role],
    profiles: Collection[str] | None,
    password: str,
) -> Changed:
    """No profiles is all of them."""
    actor.require(Right.ADMINISTER)
    name, given = user_name(name), profiles_to_give(bridge, actor, profiles)
    user = User(name, _some(roles), given, hash_password(password), [])
    with bridge.ledger.write(actor) as tx:
        if users.has_row(tx.conn, name):
            raise Refused(f"There is a user {name} already.", code="user_exists")
        return _change(tx, None, user._replace(password_known_to=_setters(tx)))


def change_user(
    bridge: Bridge,
    actor: Actor,
    name: str,
    roles: Iterable[Role] | None = None,
    profiles: Collection[str] | None = None,
) -> Changed:
    """What is given replaces what the user has, and None leaves it. No profiles is all of them."""
    actor.require(Right.ADMINISTER)
    with bridge.ledger.write(actor) as tx:
        old = new = _existing(tx, name)
        if roles is not None:
            new = new._replace(roles=_some(roles))
        if profiles is not None:
            new = new._replace(profiles=profiles_to_give(bridge, actor, profiles))
        return Changed(f"Nothing changes for {old.name}") if new == old else _change(tx, old, new)


def set_password(bridge: Bridge, actor: Actor, name: str, password: str) -> Changed:
    """Anyone may set their own. A page asks for the old one first, with `sign_in`."""
    own = actor.user_name == user_name(name)
    if not own:
        actor.require(Right.ADMINISTER)
    hashed = hash_password(password)
    with bridge.ledger.write(actor) as tx:
        if own:
            old = acting_user(tx)
            return _apply(tx, old, old._replace(password_hash=hashed))
        old = _existing(tx, name)
        return _change(tx, old, old._replace(password_hash=hashed, password_known_to=_setters(tx)))


def offer_codes(bridge: Bridge, actor: Actor, salt: str) -> CodeOffer:
    """What the user's app needs. Nothing changes until `set_up_codes` gets the same salt."""
    _refuse_if_has_codes(actor)
    with bridge.ledger.read() as conn:
        codes = one_time_codes.generator(bridge.ledger.key_file.read(conn), actor.user_name or "", salt)
    return CodeOffer(codes.secret, codes.provisioning_uri())


def set_up_codes(bridge: Bridge, actor: Actor, salt: str, code: str) -> Actor:
    """For the actor's own account. It ends the user's sessions, and gives the user as changed."""
    _refuse_if_has_codes(actor)
    with bridge.ledger.write(actor) as tx:
        old = acting_user(tx)
        if not one_time_codes.spend(tx, old.name, salt, code):
            text = "That code is wrong. Type the one that the app shows now, and check the phone's clock."
            raise InvalidInput(text, code="wrong_code")
        _apply(tx, old, new := old.with_codes(salt))
    return new.actor


def remove_codes(bridge: Bridge, actor: Actor, name: str) -> Changed:
    """Anyone may remove their own. A page asks for the password and a code first, with `sign_in`."""
    own = actor.user_name == user_name(name)
    if not own:
        actor.require(Right.ADMINISTER)
    with bridge.ledger.write(actor) as tx:
        old = acting_user(tx) if own else _existing(tx, name)
        if not old.code_salt:
            raise Refused(f"{old.name} has no one-time codes.", code="no_codes")
        return (_apply if own else _change)(tx, old, old.with_codes(None))


def remove_user(bridge: Bridge, actor: Actor, name: str) -> Changed:
    actor.require(Right.ADMINISTER)
    name = user_name(name)
    with bridge.ledger.write(actor) as tx:
        user = users.find(tx.key_file, tx.conn, name)
        if not users.has_row(tx.conn, name) or not actor.sees_all(user.profiles if user else None):
            raise _no_such_user(name)
        text = f"Removed the user {name}"
        tx.record("user.removed", {"name": name, "text": text})
        second_admin.drop(tx, name)
        users.remove(tx, name)
    return Changed(text)


def list_users(bridge: Bridge, actor: Actor) -> list[ListedUser]:
    actor.require(Right.ADMINISTER)
    with bridge.ledger.read() as conn:
        found = users.everyone(bridge.ledger.key_file, conn)
    listed = [
        ListedUser(name, user.roles, user.profiles, user.password_known_to, True, bool(user.code_salt))
        if user
        else ListedUser(name, [], None, [], False)
        for name, user in found.items()
    ]
    return [user for user in listed if actor.sees_all(user.profiles)]


def waiting_changes(bridge: Bridge, actor: Actor) -> list[WaitingChange]:
    actor.require(Right.ADMINISTER)
    key_file = bridge.ledger.key_file
    with bridge.ledger.read() as conn:
        asker = users.find(key_file, conn, actor.user_name or "")
        proposals = second_admin.waiting(key_file, conn)
    return [
        _shown(one, actor.has_shell or bool(asker and not second_admin.count_as_one(asker, one.proposed_by)))
        for one in proposals
        if actor.sees_all(one.user.profiles)
    ]


def confirm_change(bridge: Bridge, actor: Actor, number: int) -> Changed:
    actor.require(Right.ADMINISTER)
    with bridge.ledger.write(actor) as tx:
        proposal = _proposal(tx, number)
        first, name = proposal.proposed_by, proposal.user.name
        if not actor.has_shell and second_admin.count_as_one(acting_user(tx), first):
            raise Forbidden(
                f"{first.name} asked for this change, so another admin must confirm it. Two admins count "
                "as one if one set the other's password, or the same admin set both.",
                code="second_admin_needed",
            )
        now = users.find(tx.key_file, tx.conn, first.name)
        if now is None or Role.ADMIN not in now.roles:
            text = f"{first.name} asked for this change, and is not an admin any more. Decline it."
            raise Refused(text, code="proposer_gone")
        old = _existing(tx, name) if users.has_row(tx.conn, name) else None
        return _apply(tx, old, proposal.user, proposed_by=first.actor.name)


def decline_change(bridge: Bridge, actor: Actor, number: int) -> Changed:
    actor.require(Right.ADMINISTER)
    with bridge.ledger.write(actor) as tx:
        proposal = _proposal(tx, number)
        text = f"Declined change {number}: {proposal.text}"
        tx.record("user.change_declined", {"name": proposal.user.name, "number": number, "text": text})
        second_admin.drop(tx, proposal.user.name)
    return Changed(text)


def acting_user(tx: Transaction) -> User:
    """Read again, because the user may have been changed since signing in."""
    user = users.find(tx.key_file, tx.conn, tx.actor.user_name or "")
    if user is None or user.actor != tx.actor:
        raise Forbidden(f"{tx.actor.name} was changed or removed. Sign in again.", code="signed_out")
    return user


def _change(tx: Transaction, old: User | None, new: User) -> Changed:
    if tx.actor.has_shell:
        return _apply(tx, old, new)
    admin = acting_user(tx)
    why = second_admin.why_needed(admin, old, new, users.everyone(tx.key_file, tx.conn).values())
    if why is None:
        return _apply(tx, old, new)
    proposal = Proposal(tx.last_event + 1, new, admin, tx.now, _describe(old, new)[1], why)
    text = f"Asked a second admin to confirm change {proposal.number}: {proposal.text}"
    tx.record("user.change_proposed", _facts(new) | {"number": proposal.number, "text": text})
    second_admin.propose(tx, proposal)
    return Changed(text, _shown(proposal, may_confirm=False))


def _apply(tx: Transaction, old: User | None, new: User, proposed_by: str | None = None) -> Changed:
    kind, text = _describe(old, new)
    tx.record(kind, _facts(new) | {"proposed_by": proposed_by, "text": text})
    if kind != "user.changed":
        forget_wrong_passwords(tx, new.name)
    second_admin.drop(tx, new.name)
    users.store(tx, new)
    return Changed(text)


def _describe(old: User | None, new: User) -> tuple[str, str]:
    """The kind of event, and its text."""
    if old is None:
        return "user.added", f"New user {new.name}: {_access(new)}"
    if old.password_hash != new.password_hash:
        return "user.password_set", f"New password for {new.name}"
    if old.code_salt != new.code_salt:
        return "user.changed", f"{'New' if new.code_salt else 'No more'} one-time codes for {new.name}"
    return "user.changed", f"New access for {new.name}: {_access(new)}, in place of {_access(old)}"


def _access(user: User) -> str:
    return f"{' and '.join(user.roles)} ({', '.join(user.profiles or ['all profiles'])})"


def _facts(user: User) -> dict[str, object]:
    return {name: getattr(user, name) for name in ("name", "roles", "profiles", "password_known_to")}


def _refuse_if_has_codes(actor: Actor) -> None:
    if actor.has_codes:
        raise Refused("You have one-time codes already. Remove them first.", code="has_codes")


def _setters(tx: Transaction) -> list[str]:
    return [] if tx.actor.has_shell else sorted(acting_user(tx).people)


def _some(roles: Iterable[Role]) -> list[Role]:
    if not (given := users.in_order(roles)):
        raise InvalidInput(f"Give at least one role: {', '.join(Role)}.", code="no_role")
    return given


def _existing(tx: Transaction, name: str) -> User:
    name = user_name(name)
    user = users.find(tx.key_file, tx.conn, name)
    if user is None and tx.actor.sees_all(None) and users.has_row(tx.conn, name):
        raise Refused(
            f"The user {name} does not match its seal, so its roles cannot be trusted. "
            "Remove it, and add it again.",
            code="user_unsealed",
            actions=[Action("Remove it", "users remove", "{name}", {"name": name})],
        )
    if user is None or not tx.actor.sees_all(user.profiles):
        raise _no_such_user(name)
    return user


def _no_such_user(name: str) -> NotFound:
    actions = [Action("See the users", "users list")]
    return NotFound(f"There is no user {name}.", code="no_such_user", actions=actions)


def _proposal(tx: Transaction, number: int) -> Proposal:
    for proposal in second_admin.waiting(tx.key_file, tx.conn):
        if proposal.number == number and tx.actor.sees_all(proposal.user.profiles):
            return proposal
    actions = [Action("See those that wait", "users waiting")]
    raise NotFound(f"No change {number} waits for a second admin.", code="no_such_change", actions=actions)


def _shown(proposal: Proposal, may_confirm: bool) -> WaitingChange:
    number, user, admin, at, text, why = proposal
    return WaitingChange(number, user.name, text, why, admin.name, at, user.password_known_to, may_confirm)
