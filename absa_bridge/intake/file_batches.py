"""The part of an import that needs no ledger: a file's rows as checked batches, and then what it said."""

import datetime as dt
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from absa_bridge.actors import Actor
from absa_bridge.intake.import_date import ImportDate
from absa_bridge.intake.layouts import request_name
from absa_bridge.intake.payment_file import PaymentFile
from absa_bridge.intake.request_sorter import RequestSorter
from absa_bridge.ledger.archive import sha256_of
from absa_bridge.ledger.transitions import Moved
from absa_bridge.payments.all_or_none import ControlTotals
from absa_bridge.payments.batch import Batch
from absa_bridge.readers.table import ReadOptions
from absa_bridge.settings.model import Settings


class Part(NamedTuple):
    batch: Batch
    share: float
    """Of the file, that had been read before it."""


class WholeFile(NamedTuple):
    totals: dict[tuple[str, dt.date | None], Moved]
    warnings: list[str]
    control_total: int | None
    ignored_date_column: str | None
    doubtful_rows: list[int]
    last_id: str
    sha256: str


@dataclass
class FileBatches:
    settings: Settings
    actor: Actor
    path: Path
    options: ReadOptions
    profile: str | None
    dates: ImportDate
    expected: ControlTotals

    def read(self, on_progress: Callable[[float], None] = lambda share: None) -> Iterator[Part | WholeFile]:
        """The `WholeFile` comes last, and only if every row is good and the totals are as expected."""
        shares = [0.0]
        file = PaymentFile(self.path, self.options, shares.append)
        name = request_name(self.path) if self.options.layout else None
        sorter = RequestSorter(self.settings, self.actor, file, self.profile, self.dates, name)
        for given in file.batches():
            on_progress(shares[-1])
            yield Part(sorter.sort(given), shares[-1])
        self.expected.check(self.path, *sorter.whole)
        yield WholeFile(
            sorter.totals,
            file.warnings + self.dates.warnings(),
            file.control_total,
            file.ignored_date_column,
            sorted(file.doubtful_rows),
            sorter.last_id,
            sha256_of(self.path),
        )
