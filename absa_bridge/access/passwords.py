"""Passwords, hashed with Argon2id at the cost that argon2-cffi recommends."""

import threading
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

from absa_bridge.errors import InvalidInput

if TYPE_CHECKING:
    from argon2 import PasswordHasher

SHORTEST = 8
LONGEST = 1000

# Anyone can ask for a check, and each takes 64 MB.
_TWO_AT_ONCE = threading.Semaphore(2)


@cache
def hasher() -> "PasswordHasher":
    from argon2 import PasswordHasher

    return PasswordHasher()


def hash_password(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST or not password.strip():
        raise InvalidInput(f"A password has {SHORTEST} to {LONGEST:,} characters.", code="bad_password")
    return hasher().hash(_as_bytes(password))


def is_right(password: str, hashed: str | None) -> bool:
    """Takes as long without a hash, so that the time does not tell which names exist."""
    from argon2.exceptions import VerificationError

    with _TWO_AT_ONCE:
        if hashed is None:
            hasher().hash(b"")
            return False
        try:
            return hasher().verify(hashed, _as_bytes(password[: LONGEST + 1]))
        except VerificationError:
            return False


def _as_bytes(password: str) -> bytes:
    # A terminal and a browser may spell the same accented letter differently.
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
