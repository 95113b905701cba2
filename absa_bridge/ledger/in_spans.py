"""Runs a statement over spans of payments, in a few executions however scattered they are."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from sqlalchemy import Connection, CursorResult, Row, Select, Update, bindparam

from absa_bridge.ledger.columns import among_keys
from absa_bridge.ledger.key_ranges import Span, keys_of, pieces
from absa_bridge.ledger.tables import payments

IN_SPAN = payments.c.pk.between(bindparam("first"), bindparam("last"))
# Naming so many keys costs about as much as one more execution.
LONG_SPAN = 100
SPANS_IN_A_LIST = 200


def parts(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """In their order: each piece of a long span alone, and short spans together."""
    short: list[Span] = []
    for span in spans:
        is_long = span[1] - span[0] >= LONG_SPAN
        if short and (is_long or len(short) == SPANS_IN_A_LIST):
            yield short
            short = []
        if is_long:
            yield from ([piece] for piece in pieces(span))
        else:
            short.append(span)
    if short:
        yield short


class InSpans:
    """Make it once, because building a statement costs more than running it."""

    def __init__(self, statement: Select[*tuple[Any, ...]] | Update) -> None:
        self._in_span = statement.where(IN_SPAN)
        self._in_list = cache(lambda dialect: statement.where(among_keys(dialect, payments.c.pk)))

    def execute(
        self, conn: Connection, part: list[Span], values: Mapping[str, object] | None = None
    ) -> CursorResult[*tuple[Any, ...]]:
        """For one of `parts`."""
        if len(part) == 1:
            return conn.execute(self._in_span, {"first": part[0][0], "last": part[0][1], **(values or {})})
        return conn.execute(self._in_list(conn.dialect.name), {"keys": list(keys_of(part)), **(values or {})})

    def rows(self, conn: Connection, spans: Iterable[Span]) -> Iterator[Row[*tuple[Any, ...]]]:
        """A statement that sums gives its rows for each part."""
        for part in parts(spans):
            yield from self.execute(conn, part).all()
