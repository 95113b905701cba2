"""A request's seal: one keyed digest of its terms and of a hash for each block of its payments.

With blocks, a few retries in a request of a million read a few thousand rows.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, String, bindparam, func, literal, select, type_coerce

from absa_bridge.errors import Refused
from absa_bridge.ledger.key_ranges import Span, request_span
from absa_bridge.ledger.rows import one_row
from absa_bridge.ledger.seal_key import Key, Seal
from absa_bridge.ledger.seals import add_seals, find_seal, remove_seals
from absa_bridge.ledger.tables import STRIDE, Request, events, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.gate import SEAL_BROKEN

# Stored seals depend on these three and on `_text`, so they never change.
BLOCK = 2000
_TERMS = ("pk", "profile", "kind", "account", "own_branch", "own_account", "date", "origin", "size")
_FIELDS = ("pk", "branch_code", "account_number", "account_type", "amount_cents", "reference", "bank_name")

SealedRow = tuple[Any, ...]
"""The `_FIELDS`, then the id with any ID number, then `not_before` as a date or its text."""

# One column, so that a request without ID numbers takes no longer. No id has a line break.
_IDS = payments.c.id + func.coalesce(literal("\n") + func.nullif(payments.c.id_number, ""), "")
_BLOCK = (
    select(*(payments.c[name] for name in _FIELDS), _IDS, type_coerce(payments.c.not_before, String))
    .where(payments.c.pk.between(bindparam("first"), bindparam("last")))
    .order_by(payments.c.pk)
)
_REQUEST = select(requests).where(requests.c.pk == bindparam("key"))
_CORRECTIONS = select(func.count()).where(
    events.c.request_pk == bindparam("key"),
    events.c.payment_pk.is_not(None),
    events.c.kind == "payment.corrected",
)


class SealBroken(Refused):
    code = SEAL_BROKEN

    def __init__(self, request: Request) -> None:
        super().__init__(
            f"Request {request.name} was changed in the database after it was submitted, so it cannot be "
            "sent. Cancel its unsent payments, and import them again under new ids."
        )


class SealedRequest:
    """Hands out a request's rows only if they are the sealed ones. Otherwise it raises `SealBroken`."""

    def __init__(self, conn: Connection, key: Key, request: Request) -> None:
        self.conn, self.request = conn, request
        stored = find_seal(conn, "request", str(request.pk))
        covered = stored and _covered(request, _corrections(conn, request), stored.parts)
        if not (stored and covered and key.matches(stored.seal, "request", *covered)):
            raise SealBroken(request)
        self.hashes = stored.parts.split()

    def rows(self, spans: Iterable[Span]) -> Iterator[SealedRow]:
        """The spans must be in order."""
        loaded, rows = -1, list[SealedRow]()
        for first, last in spans:
            for number in _blocks([(first, last)]):
                if number != loaded:
                    loaded, rows = number, self._block(number)
                start = rows[0][0]
                yield from rows[max(first - start, 0) : last - start + 1]

    def check(self, spans: Iterable[Span] | None = None) -> None:
        """The blocks of these payments, or else all."""
        for number in range(len(self.hashes)) if spans is None else _blocks(spans):
            self._block(number)

    def _block(self, number: int) -> list[SealedRow]:
        rows = _read_block(self.conn, self.request, number)
        if not rows or self.hashes[number : number + 1] != [_hash(rows)]:
            raise SealBroken(self.request)
        return rows


class NewSeal:
    """Hashes a new request's payments as they are stored, which saves reading them back."""

    def __init__(self) -> None:
        self._blocks: list[hashlib._Hash] = []
        self._room = 0

    def add(self, rows: Sequence[SealedRow]) -> None:
        while rows:
            if not self._room:
                self._blocks.append(hashlib.sha256())
                self._room = BLOCK
            part, rows = rows[: self._room], rows[self._room :]
            self._blocks[-1].update(_text(part))
            self._room -= len(part)

    def store(self, tx: Transaction, request_pk: int) -> None:
        _store(tx, _request(tx.conn, request_pk), 0, [block.hexdigest() for block in self._blocks])


def seal_request(tx: Transaction, request_pk: int) -> None:
    """Seals it as it stands. It must have no seal."""
    request = _request(tx.conn, request_pk)
    numbers = _blocks([request_span(request.pk, request.size)])
    hashes = [_hash(_read_block(tx.conn, request, number)) for number in numbers]
    _store(tx, request, _corrections(tx.conn, request), hashes)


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
    _store(tx, request, _corrections(tx.conn, request), sealed.hashes)


def _store(tx: Transaction, request: Request, corrections: int, hashes: list[str]) -> None:
    parts = " ".join(hashes)
    seal = tx.key.digest("request", *_covered(request, corrections, parts))
    add_seals(tx.conn, [Seal("request", str(request.pk), seal, parts)])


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


def _read_block(conn: Connection, request: Request, number: int) -> list[SealedRow]:
    first = request.pk * STRIDE + number * BLOCK + 1
    with conn.execute(_BLOCK, {"first": first, "last": first + BLOCK - 1}) as result:
        # The driver's own tuples: this runs for every row of a full day.
        return list(result.cursor.fetchall())


def _hash(rows: list[SealedRow]) -> str:
    return hashlib.sha256(_text(rows)).hexdigest()


def _text(rows: Iterable[SealedRow]) -> bytes:
    """No field that was submitted has a NUL, so one cannot be made to pass for two."""
    return "".join(
        [
            f"{key}\0{branch}\0{account}\0{type}\0{cents}\0{reference}\0{name}\0{ids}\0{day}\0"
            for key, branch, account, type, cents, reference, name, ids, day in rows
        ]
    ).encode()
