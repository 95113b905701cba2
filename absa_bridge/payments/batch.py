"""A batch of new payments, in the form in which they are stored."""

import datetime as dt
from collections.abc import Iterator, Sequence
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


class Batch:
    """With all worked out that needs no ledger, so that other writers do not wait for that."""

    def __init__(self, sizes: list[tuple[RequestTerms, int]], new: PaymentColumns) -> None:
        """The payments are in the order of `sizes`: so many of this request, then so many of the next."""
        self.sizes, self.payments = sizes, new
        self.fingerprints = list(
            map(fingerprint, new.branch_code, new.account_number, new.amount_cents, new.reference)
        )
        self.seal_lines = new_lines(new)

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
