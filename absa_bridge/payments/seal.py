"""A request's seal: one keyed digest of its terms and of a hash for each block of its payments.

With blocks, a few retries in a request of a million read a few thousand rows.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select

from absa_bridge.errors import Refused
from absa_bridge.formats.input import PaymentFields
from absa_bridge.ledger.in_spans import IN_SPAN
from absa_bridge.ledger.key_ranges import Span, overlap, request_span
from absa_bridge.ledger.rows import all_rows, one_row
from absa_bridge.ledger.seal_key import Key, Seal
from absa_bridge.ledger.seals import add_seals, find_seals, remove_seals
from absa_bridge.ledger.tables import STRIDE, Request, events, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.gate import SEAL_BROKEN
from absa_bridge.payments.row import PaymentColumns

# Stored seals depend on these three and on `new_lines`, so they never change.
BLOCK = 2000
_TERMS = ("pk", "profile", "kind", "account", "own_branch", "own_account", "date", "origin", "size")
_FIELDS = (
    *("branch_code", "account_number", "account_type", "amount_cents", "reference", "bank_name"),
    *("id", "id_number", "not_before"),
)
_TABS = len(_FIELDS) - 1


class SealedPayments(NamedTuple):
    keys: Sequence[int]
    for_bank: PaymentFields
    not_before: Sequence[str]
    """ISO dates, or empty."""

    @classmethod
    def of(cls, keys: Sequence[int], lines: Sequence[str]) -> "SealedPayments":
        cells = "\t".join(lines).split("\t")
        branch, account, type, cents, reference, name = (cells[at :: len(_FIELDS)] for at in range(6))
        fields = PaymentFields(branch, account, list(map(int, type)), list(map(int, cents)), reference, name)
        return cls(keys, fields, cells[_TABS :: len(_FIELDS)])

    def only(self, indexes: Sequence[int]) -> "SealedPayments":
        columns: list[Sequence[Any]] = [self.keys, self.not_before, *self.for_bank]
        keys, not_before, *fields = ([column[at] for at in indexes] for column in columns)
        return SealedPayments(keys, PaymentFields._make(fields), not_before)


_REQUEST = select(requests).where(requests.c.pk == bindparam("key"))
_REQUESTS = select(requests).where(requests.c.pk.between(bindparam("first"), bindparam("last")))
REQUESTS_IN_A_PART = 1000
# The gate counts the same events as it reads the trail, which begins with event 1.
_CORRECTIONS = select(func.count()).where(
    events.c.pk >= 1,
    events.c.request_pk == bindparam("key"),
    events.c.payment_pk.is_not(None),
    events.c.kind == "payment.corrected",
)


class StoredSeal(NamedTuple):
    seal: Seal | None
    corrections: int
    """How many the audit trail has of the request."""


class SealBroken(Refused):
    code = SEAL_BROKEN

    def __init__(self, request: Request) -> None:
        super().__init__(
            f"Request {request.name} was changed in the database after it was submitted, so it cannot be "
            "sent. Cancel its unsent payments, and import them again under new ids."
        )


class SealedRequest:
    """Hands out a request's rows only if they are the sealed ones. Otherwise it raises `SealBroken`."""

    def __init__(
        self, conn: Connection, key: Key, request: Request, stored: StoredSeal | None = None
    ) -> None:
        """The gate gives `stored`, with the corrections of the trail that it has checked."""
        self.conn, self.request = conn, request
        seal, corrections = stored or (seals_of(conn, [request.pk])[request.pk], _corrections(conn, request))
        if not (seal and key.matches(seal.seal, "request", *_covered(request, corrections, seal.parts))):
            raise SealBroken(request)
        self.hashes = seal.parts.split()

    def payments(self, spans: Sequence[Span]) -> Iterator[SealedPayments]:
        """A block at a time, from the very text that was checked. The spans must be in order."""
        for number in _blocks(spans):
            start, end = _block_span(self.request, number)
            lines, keys, chosen = self._block(number).split("\n"), list[int](), list[str]()
            for first, last in overlap(spans, [(start, end)]):
                keys += range(first, last + 1)
                chosen += lines[first - start : last - start + 1]
            yield SealedPayments.of(keys, chosen)

    def check(self, spans: Iterable[Span] | None = None) -> None:
        """The blocks of these payments, or else all."""
        for number in range(len(self.hashes)) if spans is None else _blocks(spans):
            self._block(number)

    def _block(self, number: int) -> str:
        text = _read_block(self.conn, self.request, number)
        if not text or self.hashes[number : number + 1] != [_hash(text)]:
            raise SealBroken(self.request)
        return text


def seals_of(conn: Connection, request_pks: list[int]) -> dict[int, Seal | None]:
    seals = find_seals(conn, "request", list(map(str, request_pks)))
    return {key: seals.get(str(key)) for key in request_pks}


class NewSeal:
    """Hashes a new request's payments as they are stored, which saves reading them back."""

    def __init__(self) -> None:
        self._blocks: list[hashlib._Hash] = []
        self._room = 0

    def add(self, lines: Sequence[str]) -> None:
        """Those of `new_lines`."""
        while lines:
            if not self._room:
                self._blocks.append(hashlib.sha256())
                self._room = BLOCK
            part, lines = lines[: self._room], lines[self._room :]
            self._blocks[-1].update("\n".join([*part, ""]).encode())
            self._room -= len(part)

    @property
    def hashes(self) -> list[str]:
        return [block.hexdigest() for block in self._blocks]


def store_new_seals(tx: Transaction, new: Mapping[int, NewSeal]) -> None:
    """Of new requests, by their keys. In parts, because each row of a file may be a request."""
    keys = sorted(new)
    for start in range(0, len(keys), REQUESTS_IN_A_PART):
        part = keys[start : start + REQUESTS_IN_A_PART]
        found = all_rows(tx.conn, Request, _REQUESTS, {"first": part[0], "last": part[-1]})
        add_seals(tx.conn, [_seal(tx, one, 0, new[one.pk].hashes) for one in found if one.pk in new])


def new_lines(new: PaymentColumns) -> list[str]:
    """A payment's line has the `_FIELDS`, with tabs between them. No submitted field has a tab."""
    given = zip(*(getattr(new, name) for name in _FIELDS[:-1]), strict=True)
    return [
        f"{branch}\t{account}\t{type}\t{cents}\t{reference}\t{name}\t{id}\t{id_number or ''}\t"
        for branch, account, type, cents, reference, name, id, id_number in given
    ]


def seal_request(tx: Transaction, request_pk: int) -> None:
    """Seals it as it stands. It must have no seal."""
    request = _request(tx.conn, request_pk)
    numbers = _blocks([request_span(request.pk, request.size)])
    hashes = [_hash(_read_block(tx.conn, request, number)) for number in numbers]
    add_seals(tx.conn, [_seal(tx, request, _corrections(tx.conn, request), hashes)])


def require_intact(tx: Transaction, request_pk: int, spans: Iterable[Span] | None = None) -> SealedRequest:
    sealed = SealedRequest(tx.conn, tx.key, _request(tx.conn, request_pk))
    sealed.check(spans)
    return sealed


@contextmanager
def resealing(tx: Transaction, request_pk: int, spans: Sequence[Span]) -> Iterator[None]:
    """Around a change to these payments or to the request's terms. It checks the old seal first."""
    with resealing_checked(tx, require_intact(tx, request_pk, spans), spans):
        yield


@contextmanager
def resealing_checked(tx: Transaction, sealed: SealedRequest, spans: Sequence[Span]) -> Iterator[None]:
    yield
    request = _request(tx.conn, sealed.request.pk)
    for number in _blocks(spans):
        sealed.hashes[number] = _hash(_read_block(tx.conn, request, number))
    remove_seals(tx.conn, "request", [str(request.pk)])
    add_seals(tx.conn, [_seal(tx, request, _corrections(tx.conn, request), sealed.hashes)])


def _seal(tx: Transaction, request: Request, corrections: int, hashes: list[str]) -> Seal:
    parts = " ".join(hashes)
    seal = tx.key.digest("request", *_covered(request, corrections, parts))
    return Seal("request", str(request.pk), seal, parts)


def _covered(request: Request, corrections: int, parts: str) -> list[object]:
    """With the number of corrections, so that the seal from before one cannot be put back."""
    return [*(getattr(request, name) for name in _TERMS), request.received_at.timestamp(), corrections, parts]


def _corrections(conn: Connection, request: Request) -> int:
    return conn.execute(_CORRECTIONS, {"key": request.pk}).scalar_one()


def _request(conn: Connection, request_pk: int) -> Request:
    return one_row(conn, Request, _REQUEST, {"key": request_pk})


def _blocks(spans: Iterable[Span]) -> list[int]:
    ends = (((first % STRIDE - 1) // BLOCK, (last % STRIDE - 1) // BLOCK) for first, last in spans)
    return sorted({number for first, last in ends for number in range(first, last + 1)})


def _block_span(request: Request, number: int) -> Span:
    first, last = request_span(request.pk, request.size)
    return first + number * BLOCK, min(first + (number + 1) * BLOCK - 1, last)


def _read_block(conn: Connection, request: Request, number: int) -> str:
    """Empty unless each payment gives one line of fields, so that no field can pass for several."""
    first, last = _block_span(request, number)
    # Beyond the request's size too, where a payment may have been added.
    span = {"first": first, "last": first + BLOCK - 1}
    count, last_key, text = conn.execute(_lines_in_span(conn.dialect.name), span).one()
    if (
        not count
        # The lines have no keys, so each must be at the key that its place stands for.
        or (count, last_key) != (last - first + 1, last)
        or (text.count("\n") + 1, text.count("\t")) != (count, count * _TABS)
    ):
        return ""
    return f"{text}\n"


@cache
def _lines_in_span(dialect: str) -> Select[int, int, str]:
    """The database joins them, which takes half as long as fetching each field."""
    fields: list[ColumnElement[Any]] = [payments.c[name] for name in _FIELDS]
    form, join = func.printf, func.group_concat
    if dialect == "postgresql":
        form, join = func.format, func.string_agg
        fields[-1] = func.to_char(payments.c.not_before, "YYYY-MM-DD")
    line = form("\t".join(["%s"] * len(fields)), *fields).label("line")
    # Both databases keep the order of a subquery. If one did not, the hash would differ and nothing would go.
    lines = select(payments.c.pk, line).where(IN_SPAN).order_by(payments.c.pk).subquery()
    return select(func.count(), func.max(lines.c.pk), join(lines.c.line, "\n"))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
