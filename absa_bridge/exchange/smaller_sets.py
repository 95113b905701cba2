"""Splits what keeps falling over single payments.

A bank may name only the first bad account of a set, and one set then costs a file for each. So from a
request's second such file on, the rest of each set in which the bank named a payment goes as up to ten sets.
What lies between them stays together, because each accepted set is a line on the statement.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from sqlalchemy import bindparam, update

from absa_bridge.ledger.columns import among
from absa_bridge.ledger.key_ranges import Span, keys_of, request_of, size_of
from absa_bridge.ledger.tables import Request, requests
from absa_bridge.ledger.transaction import Transaction

FALLS_BEFORE_SPLIT = 2
PARTS = 10

_SET_STARTS = update(requests).where(requests.c.pk == bindparam("key"))
_COUNT_FALL = _SET_STARTS.values(falls=requests.c.falls + 1).returning(requests.c.falls)


def split_after_fall(tx: Transaction, rests: Iterable[list[Span]]) -> None:
    """For one REPLY: what is left of each of our own sets in which the bank named a payment."""
    by_request: dict[int, list[list[Span]]] = defaultdict(list)
    for rest in filter(None, rests):
        by_request[request_of(rest[0][0])].append(rest)
    for key, its_rests in by_request.items():
        if tx.execute(_COUNT_FALL, {"key": key}).scalar_one() >= FALLS_BEFORE_SPLIT:
            starts = sorted({start for rest in its_rests for start in _starts(rest)})
            tx.execute(_SET_STARTS, {"key": key, "set_starts": json.dumps(starts)})


def _starts(rest: list[Span]) -> list[int]:
    """The first key of each part, and of what follows the last."""
    size = -(-size_of(rest) // PARTS)
    return [*islice(keys_of(rest), 0, None, size), rest[-1][1] + 1]


def set_starts(request: Request) -> list[int]:
    """In order. No set may have payments from both before and after the start of another."""
    starts: list[int] = json.loads(request.set_starts or "[]")
    return starts


def forget_splits(tx: Transaction, request_pks: Iterable[int]) -> None:
    """A split serves one file. If the bank rejects that whole, the next does not repeat its many sets."""
    split = among(tx.conn, requests.c.pk, list(request_pks)) & requests.c.set_starts.is_not(None)
    tx.execute(update(requests).where(split).values(set_starts=None))
