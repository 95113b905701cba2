"""Who is asking, and what they may do. Every operation is given an actor, and checks its rights."""

import os
import pwd
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from absa_bridge.errors import Forbidden

# No user of the operating system has a colon in the name, so the trail cannot mistake one sort for another.
USER_PREFIX = "user:"
KEY_PREFIX = "key:"
PARTNER_PREFIX = "partner:"


class Role(StrEnum):
    VIEWER = "viewer"
    CLERK = "clerk"
    APPROVER = "approver"
    OPERATOR = "operator"
    ADMIN = "admin"


class Right(StrEnum):
    """Each value completes the sentence "… may not …"."""

    READ = "read, report or verify"
    SUBMIT = "submit payments"
    CHANGE = "hold, release, cancel, correct or retry payments, or add a stop"
    APPROVE = "approve or decline requests"
    OVERRULE = "release a guard's hold or lift a stop"
    OPERATE = "run jobs, or handle bank files, numbers, unknown outcomes and attention items"
    ADMINISTER = "manage users and keys"


RIGHTS = {
    Role.VIEWER: {Right.READ},
    Role.CLERK: {Right.READ, Right.SUBMIT, Right.CHANGE},
    Role.APPROVER: {Right.READ, Right.APPROVE, Right.OVERRULE},
    Role.OPERATOR: {Right.READ, Right.OPERATE},
    Role.ADMIN: {Right.READ, Right.ADMINISTER},
}


def roles_with(right: Right) -> str:
    return " or ".join(role for role in Role if right in RIGHTS[role])


@dataclass(frozen=True)
class Actor:
    name: str
    """As the audit trail records it."""
    roles: frozenset[Role] = frozenset()
    profiles: frozenset[str] | None = None
    """None is all of them."""
    has_shell: bool = False
    """Whoever has the service account's shell is above all roles, but is nobody's second person."""
    password_stamp: str = field(default="", repr=False)
    """Of a user. It changes with the password, and when one-time codes are set up or removed."""
    has_codes: bool = False
    sudo_user: str | None = field(default=None, compare=False)
    """Of a user who signed in on the command line. The shell's own name has it already."""

    @property
    def user_name(self) -> str | None:
        """None for a key, the shell and the system."""
        return self.name.removeprefix(USER_PREFIX) if self.name.startswith(USER_PREFIX) else None

    @property
    def only_profile(self) -> str | None:
        """Whoever is limited to one profile need not name it."""
        return next(iter(self.profiles)) if self.profiles and len(self.profiles) == 1 else None

    def may(self, right: Right) -> bool:
        if self.has_shell:
            return right is not Right.APPROVE
        return any(right in RIGHTS[role] for role in self.roles)

    def sees(self, profile: str | None) -> bool:
        """What belongs to no profile, such as a payout, is for those who are limited to none."""
        return self.profiles is None or profile in self.profiles

    def sees_all(self, profiles: Iterable[str] | None) -> bool:
        """None is every profile."""
        return self.sees(None) if profiles is None else all(map(self.sees, profiles))

    def require(self, right: Right) -> None:
        if not self.may(right):
            text = f"{self.name} may not {right}. That takes the role {roles_with(right)}."
            raise Forbidden(text, code="role_needed")

    def require_profile(self, profile: str | None) -> None:
        if not self.sees(profile):
            allowed = ", ".join(sorted(self.profiles or ()))
            raise Forbidden(f"{self.name} may work only with the profiles: {allowed}.", code="other_profile")


SYSTEM = Actor("system", has_shell=True)
"""Takes the steps that no person asked for: sending what is due, and applying what the bank answers."""


def shell_user() -> Actor:
    """From the process's user id and not from $USER, which anyone can set."""
    try:
        name = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        name = f"uid {os.getuid()}"
    if name == SYSTEM.name:
        name += f" (uid {os.getuid()})"
    return Actor(f"{name} (sudo by {by})" if (by := sudo_user()) else name, has_shell=True)


def sudo_user() -> str | None:
    """Whom sudo says it ran this for. The shell's owner can set it, so it is cut down to a plain name."""
    return re.sub(r"[^\w.@\\$-]", "?", os.environ.get("SUDO_USER", ""), flags=re.ASCII)[:64] or None
