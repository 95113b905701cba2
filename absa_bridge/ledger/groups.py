"""Cuts work on many requests or sets into groups, so that a statement serves a group and not each of them."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Member = TypeVar("Member")

# They bound a group's memory, and how long another writer waits for it.
MOST_MEMBERS = 100
MOST_PAYMENTS = 20_000


def in_groups(members: Iterable[Member], payments: Callable[[Member], int]) -> Iterator[list[Member]]:
    """In their order. A member with more than the most payments is a group by itself."""
    group: list[Member] = []
    count = 0
    for member in members:
        size = payments(member)
        if group and (len(group) == MOST_MEMBERS or count + size > MOST_PAYMENTS):
            yield group
            group, count = [], 0
        group.append(member)
        count += size
    if group:
        yield group
