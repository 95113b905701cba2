"""Some thousands of new payments, in the form in which they are stored."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import NamedTuple, Self

from absa_bridge.formats.common import Kind
from absa_bridge.ledger.fingerprints import fingerprint
from absa_bridge.payments.row import PaymentColumns, PaymentRow
from absa_bridge.payments.seal import new_lines


class RequestTerms(NamedTuple):
    """What the payments of one request share. Without a name, the request gets one from its key."""

    profile: str
    kind: Kind
    account: str | None
    date: dt.date | None
    name: str | None


Given = tuple[RequestTerms, PaymentRow]


@dataclass
class Batch:
    sizes: list[tuple[RequestTerms, int]]
    """The payments are in the order of their requests: so many of this one, then so many of the next."""
    payments: PaymentColumns

    @classmethod
    def of(cls, given: Sequence[Given]) -> Self:
        sizes = [(terms, len(list(group))) for terms, group in groupby(given, itemgetter(0))]
        return cls(sizes, PaymentColumns.of([row for _, row in given]))

    def given(self) -> list[Given]:
        terms = chain.from_iterable(repeat(terms, size) for terms, size in self.sizes)
        return list(zip(terms, self.payments.rows(), strict=True))

    def parts(self) -> Iterator[tuple[RequestTerms, slice]]:
        start = 0
        for terms, size in self.sizes:
            yield terms, slice(start, start + size)
            start += size

    @cached_property
    def derived(self) -> tuple[list[int], list[str]]:
        """Each payment's fingerprint, and its line for the seal."""
        new = self.payments
        marks = map(fingerprint, new.branch_code, new.account_number, new.amount_cents, new.reference)
        return list(marks), new_lines(new)

    def prepared(self) -> Self:
        """With all worked out that needs no ledger, which another thread can do."""
        _ = self.derived
        return self
