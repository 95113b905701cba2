"""Runs of consecutive payment keys: how many payments are named in little space."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from absa_bridge.ledger.tables import STRIDE

Span = tuple[int, int]
"""The first key and the last, both of one request."""


def request_span(request_pk: int, size: int) -> Span:
    return request_pk * STRIDE + 1, request_pk * STRIDE + size


def request_of(payment_pk: int) -> int:
    return payment_pk // STRIDE


def spans_of(keys: Iterable[int]) -> list[Span]:
    """Joins keys that follow one another, keeping their order."""
    spans: list[Span] = []
    first = last = -2
    for key in keys:
        if key != last + 1:
            if first > 0:
                spans.append((first, last))
            first = key
        last = key
    if first > 0:
        spans.append((first, last))
    return spans


def keys_of(spans: Iterable[Span]) -> Iterator[int]:
    return chain.from_iterable(range(first, last + 1) for first, last in spans)


def size_of(spans: Iterable[Span]) -> int:
    return sum(last - first + 1 for first, last in spans)


def by_request(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """Cuts them, in their order, wherever the request changes or the keys do not go up."""
    group: list[Span] = []
    for span in spans:
        if group and (span[0] <= group[-1][1] or request_of(span[0]) != request_of(group[-1][1])):
            yield group
            group = []
        group.append(span)
    if group:
        yield group


def joined(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for first, last in spans:
        if result and result[-1][1] + 1 == first:
            result[-1] = (result[-1][0], last)
        else:
            result.append((first, last))
    return result


def pieces(span: Span, size: int = 20_000) -> Iterator[Span]:
    """Cuts a span so that reading one piece takes little memory."""
    for first in range(span[0], span[1] + 1, size):
        yield first, min(first + size - 1, span[1])


def overlap(ordered: Sequence[Span], others: Iterable[Span]) -> Iterator[Span]:
    """The keys that are in both."""
    for first, last in others:
        index = bisect_left(ordered, first, key=lambda span: span[1])
        while index < len(ordered) and ordered[index][0] <= last:
            yield max(first, ordered[index][0]), min(last, ordered[index][1])
            index += 1


def united(*groups: Iterable[Span]) -> list[Span]:
    """The keys that are in any of them, in order."""
    result: list[Span] = []
    for first, last in sorted(span for group in groups for span in group):
        if result and first <= result[-1][1] + 1:
            result[-1] = (result[-1][0], max(last, result[-1][1]))
        else:
            result.append((first, last))
    return result


def without(spans: Iterable[Span], ordered: Sequence[Span]) -> list[Span]:
    """The keys of `spans` that are not in `ordered`."""
    result: list[Span] = []
    for first, last in spans:
        start = first
        for gap_first, gap_last in overlap(ordered, [(first, last)]):
            if start < gap_first:
                result.append((start, gap_first - 1))
            start = gap_last + 1
        if start <= last:
            result.append((start, last))
    return result


def contains(ordered: Sequence[Span], key: int) -> bool:
    return any(overlap(ordered, [(key, key)]))
