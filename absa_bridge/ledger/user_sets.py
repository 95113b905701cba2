"""Which payments went in which user set, including sets that were rolled back."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection, Executable, bindparam, select

from absa_bridge.ledger.columns import among_keys
from absa_bridge.ledger.key_ranges import Span, by_request, size_of
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import UserSet, contras, members, sets


class Run(NamedTuple):
    """Payments with consecutive keys and sequences, under one contra."""

    contra_pk: int
    first_sequence: int
    span: Span


_COLUMNS = (members.c.contra_pk, members.c.first_sequence, members.c.first_payment, members.c.last_payment)
_OF_CONTRA = (
    select(*_COLUMNS).where(members.c.contra_pk == bindparam("key")).order_by(members.c.first_sequence)
)


def sets_of(conn: Connection, transmission_pk: int) -> list[UserSet]:
    """In the file's order."""
    return all_rows(
        conn, UserSet, select(sets).filter_by(transmission_pk=transmission_pk).order_by(sets.c.pk)
    )


def sequences_in(user_set: UserSet) -> int:
    return user_set.last_sequence - user_set.first_sequence + 1


def runs_of_set(conn: Connection, set_pk: int) -> list[Run]:
    return runs_of_sets(conn, [set_pk])[set_pk]


def runs_of_sets(conn: Connection, set_pks: list[int]) -> dict[int, list[Run]]:
    runs: dict[int, list[Run]] = {key: [] for key in set_pks}
    found = conn.execute(_of_sets(conn.dialect.name), {"keys": set_pks})
    for set_pk, contra_pk, sequence, first, last in found:
        runs[set_pk].append(Run(contra_pk, sequence, (first, last)))
    return runs


@cache
def _of_sets(dialect: str) -> Executable:
    of_contras = select(contras.c.set_pk, *_COLUMNS).join_from(contras, members)
    return of_contras.where(among_keys(dialect, contras.c.set_pk)).order_by(members.c.first_sequence)


def runs_of_contra(conn: Connection, contra_pk: int) -> list[Run]:
    found = conn.execute(_OF_CONTRA, {"key": contra_pk})
    return [Run(contra_pk, sequence, (first, last)) for _, sequence, first, last in found]


def by_contra(runs: list[Run]) -> Iterator[tuple[int, list[Span]]]:
    for contra_pk, group in groupby(runs, key=lambda run: run.contra_pk):
        yield contra_pk, [run.span for run in group]


def with_sequences(runs: list[Run]) -> Iterator[tuple[int, int, list[Span]]]:
    """A contra's key, a first sequence, and the spans of one request that count up from it."""
    for contra_pk, group in groupby(runs, key=lambda run: run.contra_pk):
        its = list(group)
        sequence = its[0].first_sequence
        for spans in by_request(run.span for run in its):
            yield contra_pk, sequence, spans
            sequence += size_of(spans)


def find_sequence(runs: list[Run], sequence: int) -> tuple[int, int] | None:
    """The contra's key and the payment's, or None if no payment has this sequence."""
    index = bisect_right(runs, sequence, key=lambda run: run.first_sequence) - 1
    if index < 0:
        return None
    run = runs[index]
    key = run.span[0] + sequence - run.first_sequence
    return (run.contra_pk, key) if key <= run.span[1] else None
