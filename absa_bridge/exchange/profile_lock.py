"""One job at a time works on a profile, across all processes and hosts."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from absa_bridge.bridge import Bridge
from absa_bridge.errors import Refused

OPERATOR_WAIT_SECONDS = 60


def try_profile_lock(bridge: Bridge, profile: str, *, wait: float = 0) -> AbstractContextManager[bool]:
    return bridge.ledger.lock(f"profile {profile}", wait=wait)


@contextmanager
def profile_lock(bridge: Bridge, profile: str) -> Iterator[None]:
    """A person's command waits for the job at work, where cron would leave the profile to it."""
    with try_profile_lock(bridge, profile, wait=OPERATOR_WAIT_SECONDS) as taken:
        if not taken:
            raise Refused(
                f"Another job is at work on profile {profile}. Nothing was changed; try again.",
                code="profile_busy",
            )
        yield
