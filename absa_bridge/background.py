"""Work for a second core. Python runs one thread at a time, but databases, hashes and disks run beside it."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def one_ahead(items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """The same items. A thread makes each while the caller works on the one before. None ends them."""
    source = iter(items)

    def ahead(pool: ThreadPoolExecutor) -> Iterator[Item]:
        coming = pool.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, source, None)
            yield item

    with ThreadPoolExecutor(1) as pool:
        yield ahead(pool)
