"""How every way to pay takes rows in: a file is stored all or none, and a known id is never stored twice."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from absa_bridge.actors import Actor
from absa_bridge.background import pickled
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.ledger.archive import Archive
from absa_bridge.ledger.source_files import Version, copy_of, last_request, require_unchanged, version_of
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.readers.problems import Problems
from absa_bridge.text import plural

SOURCE = "request.source"

Batch = TypeVar("Batch")
Given = TypeVar("Given")
Stored = TypeVar("Stored")


@dataclass(frozen=True)
class ControlTotals:
    """What the file's maker says it holds, rows that will be skipped included."""

    count: int | None = None
    cents: int | None = None

    def check(
        self, path: Path, count: int, cents: int, noun: str = "payment", money: Callable[[int], str] = rand
    ) -> None:
        faults = []
        if self.count not in (None, count):
            faults.append(f"{path} has {plural(count, noun)}, but the expected count is {self.count:,}.")
        if self.cents is not None and self.cents != cents:
            faults.append(f"{path} adds up to {money(cents)}, but the expected total is {money(self.cents)}.")
        if faults:
            raise InvalidInput(" ".join(faults) + " Nothing was stored.", code="control_totals")


NO_TOTALS = ControlTotals()


@contextmanager
def all_or_none(
    bridge: Bridge,
    actor: Actor,
    batches: Iterable[Batch],
    problems: Problems,
    *,
    source: Path | None = None,
    numbers: Callable[[], Iterable[int]] = tuple,
    check_totals: Callable[[], None] = lambda: None,
    check_only: bool = False,
    read_since: Version | None = None,
) -> Iterator[tuple[Transaction, Iterator[Batch]]]:
    """Reads the whole file, and then gives a transaction and the batches again.

    Other writers therefore never wait for a slow file or a bad one. A fault in `problems` refuses the file,
    at the latest when the batches run out. `check_only` does all the work and stores nothing. `source` is the
    file itself, which is archived with the requests that it made. `numbers` gives those of them that are
    envelopes or payouts.

    `read_since` is the version of a `source` from before another process began to read it. The transaction
    then begins at the first batch, so other writers wait for the reading too, and the batches must check
    their own totals.
    """
    version = read_since or (version_of(source) if source else None)
    with ExitStack() as stack:
        if not read_since:
            batches = stack.enter_context(_spooled(bridge.archive, batches))
            problems.check()
            check_totals()
        copy = None
        if source and not check_only:
            copy = stack.enter_context(copy_of(bridge.archive, source, version))
        rest = iter(batches)
        first = list(islice(rest, 1))
        with bridge.ledger.write(actor) as tx:
            before = last_request(tx.conn)
            yield tx, _then_checked(chain(first, rest), problems)
            problems.check()
            if check_only:
                tx.discard()
            elif source and copy:
                if read_since:
                    require_unchanged(source, version)
                copy.keep(tx, before)
                for number in numbers():
                    about = {"name": copy.name, "sha256": copy.sha256, "text": f"Imported from {copy.name}"}
                    tx.record(SOURCE, about, request_pk=number)


@contextmanager
def _spooled(archive: Archive, batches: Iterable[Batch]) -> Iterator[Iterator[Batch]]:
    with archive.scratch() as scratch, scratch.open("r+b") as spool:
        sizes = [spool.write(pickled(batch)) for batch in batches]
        spool.seek(0)
        yield (pickle.loads(spool.read(size)) for size in sizes)


def _then_checked(batches: Iterator[Batch], problems: Problems) -> Iterator[Batch]:
    yield from batches
    problems.check()


def store_new(
    rows: Sequence[Given],
    ids: Sequence[str],
    find: Callable[[Sequence[str]], Mapping[str, Stored]],
    store: Callable[[Sequence[Given]], None],
    skip_or_refuse: Callable[[Given, Stored], None],
) -> None:
    """Stores the first row of each new id. Every other row is compared with what the ledger then has."""
    known = find(ids)
    if not known and len(set(ids)) == len(ids):
        store(rows)
        return
    new: dict[str, Given] = {}
    repeats = []
    for id, row in zip(ids, rows, strict=True):
        if id in known or id in new:
            repeats.append((id, row))
        else:
            new[id] = row
    if new:
        store(list(new.values()))
    if just_stored := [id for id, _ in repeats if id in new]:
        known = {**known, **find(just_stored)}
    for id, row in repeats:
        skip_or_refuse(row, known[id])


def differences(given: object, stored: object, fields: Iterable[str]) -> list[str]:
    """The fields that make a repeated id a conflict. With none, the row is skipped."""
    return [name for name in fields if getattr(given, name) != getattr(stored, name)]
