"""Signing in. These are the operations that give an actor, and so are given none."""

import math
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection, delete, insert, select

from absa_bridge.access import one_time_codes, users
from absa_bridge.access.passwords import is_right
from absa_bridge.access.tables import WrongPasswords, wrong_passwords
from absa_bridge.actors import SYSTEM, USER_PREFIX, Actor
from absa_bridge.bridge import Bridge
from absa_bridge.clock import real_time
from absa_bridge.errors import Forbidden, InvalidInput
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.text import plural

FREE_TRIES = 5
FIRST_WAIT_SECONDS = 5
LONGEST_WAIT_SECONDS = 15 * 60
FORGOTTEN_AFTER = timedelta(days=1)


def sign_in(
    bridge: Bridge, name: str, password: str, *, code: str | None = None, sudo_user: str | None = None
) -> Actor:
    """Refuses with `wrong_password`, whether or not the name exists, or with `too_many_tries`.

    With `code` None, no one-time code is asked for. That is for the shell, whose owner can read the key that
    the codes come from.
    """
    text = "The name or the password is wrong."
    if code is not None:
        text = "The name, the password or the one-time code is wrong. Each code works only once."
    wrong = Forbidden(text, code="wrong_password")
    try:
        name = users.user_name(name)
    except InvalidInput:
        raise wrong from None
    with bridge.ledger.read() as conn:
        _tries_so_far(conn, name)
        user = users.find(bridge.ledger.key_file, conn, name)
    right, what = is_right(password, user.password_hash if user else None), "password"
    # Writes take turns, so guesses that are sent together get no more answers than guesses in a row.
    with bridge.ledger.write(SYSTEM) as tx:
        tries = _tries_so_far(tx.conn, name)
        forget_wrong_passwords(tx, name)
        if user and right and user.code_salt and code is not None:
            right, what = one_time_codes.spend(tx, name, user.code_salt, code), "one-time code"
        if user and right:
            return replace(user.actor, sudo_user=sudo_user)
        tx.execute(delete(wrong_passwords).where(wrong_passwords.c.last_at < real_time() - FORGOTTEN_AFTER))
        tx.execute(insert(wrong_passwords), WrongPasswords(name, tries + 1, real_time())._asdict())
        # An unknown name may be a password that was typed in the wrong place.
        if user:
            text = f"A wrong {what} was given for {name}"
            tx.record("user.wrong_password", {"name": name, "in_a_row": tries + 1, "text": text})
    raise wrong


def reload_user(bridge: Bridge, name: str, password_stamp: str) -> Actor | None:
    """The user as of now, for each page of a session that keeps an actor's `name` and `password_stamp`.

    None if the user was removed, or the password has changed. It reads one row and hashes no password.
    """
    with bridge.ledger.read() as conn:
        user = users.find(bridge.ledger.key_file, conn, name.removeprefix(USER_PREFIX))
    return user.actor if user and user.actor.password_stamp == password_stamp else None


def forget_wrong_passwords(tx: Transaction, name: str) -> None:
    tx.execute(delete(wrong_passwords).where(wrong_passwords.c.name == name))


def wait_after(tries: int) -> int:
    """In seconds."""
    if tries < FREE_TRIES:
        return 0
    return min(FIRST_WAIT_SECONDS << min(tries - FREE_TRIES, 20), LONGEST_WAIT_SECONDS)


def _tries_so_far(conn: Connection, name: str) -> int:
    """Refuses if the next try must wait. By the real clock, because a rehearsal's stands still."""
    row = first_row(conn, WrongPasswords, select(wrong_passwords).where(wrong_passwords.c.name == name))
    if row is None:
        return 0
    left = math.ceil(wait_after(row.in_a_row) - abs(real_time() - row.last_at).total_seconds())
    if left > 0:
        text = f"Too many wrong passwords were given for {name}. Try again in {plural(left, 'second')}."
        raise Forbidden(text, code="too_many_tries")
    return row.in_a_row
