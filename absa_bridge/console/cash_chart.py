"""The geometry of an account's chart: money in above the line, money out below it, and the balance."""

import datetime as dt
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from absa_bridge.money import rand
from absa_bridge.reports.chart import Bar, Mark, round_step, short_rand
from absa_bridge.reports.forecast import CashDay

WIDTH = 100
"""Across, it counts in per cent, so that the chart fills any width and its text keeps its size."""
_TOP, _BOTTOM = 10, 192
_STEPS = 4
_MOST_LABELS = 4


class Level(NamedTuple):
    """The balance, from one day's end to the next change."""

    x: float
    until: float
    y: float
    title: str


class CashChart(NamedTuple):
    bars: list[Bar]
    balances: list[Level]
    levels: list[Mark]
    dates: list[Mark]


def cash_chart(days: Sequence[CashDay], first: dt.date, last: dt.date) -> CashChart | None:
    """Of one account's days, in order."""
    values = [cents for day in days for cents in (0, day.in_cents, -day.out_cents, day.balance_cents or 0)]
    if not any(values):
        return None
    opening = days[0].balance_cents
    if opening is not None:
        opening += days[0].out_cents - days[0].in_cents
        values.append(opening)
    step = round_step((max(values) - min(values)) / _STEPS)
    low, high = min(values) // step, -(-max(values) // step)
    length = (last - first).days + 1
    slot = WIDTH / length

    def x(day: dt.date) -> float:
        return slot * ((day - first).days + 0.5)

    def y(cents: int) -> float:
        return _TOP + (high - cents / step) / (high - low) * (_BOTTOM - _TOP)

    chart = CashChart([], [], [], [])
    if opening is not None:
        chart.balances.append(Level(0, x(days[0].date), y(opening), f"The balance starts at {rand(opening)}"))
    for day, until in zip(days, [*(x(one.date) for one in days[1:]), WIDTH], strict=True):
        label, middle = _label(day.date), x(day.date)
        if day.shortfall_cents:
            title = f"{label}: {rand(day.shortfall_cents)} short"
            start, end = middle - slot / 2, WIDTH if day is days[-1] else until - slot / 2
            chart.bars.append(Bar("short", start, _TOP, end - start, _BOTTOM - _TOP, title))
        for series, cents in (("in", day.in_cents), ("out", -day.out_cents)):
            if cents:
                top, height = y(max(cents, 0)), max(abs(y(cents) - y(0)), 1)
                title = f"{label}: {rand(abs(cents))} {series}"
                chart.bars.append(Bar(series, middle - slot / 4, top, slot / 2, height, title))
        if day.balance_cents is not None:
            title = f"{label}: the balance is {rand(day.balance_cents)}"
            chart.balances.append(Level(middle, until, y(day.balance_cents), title))
    for level in range(low, high + 1):
        chart.levels.append(Mark(y(level * step), "-" * (level < 0) + short_rand(abs(level) * step)))
    for offset in range(0, length - length // 16, ceil(length / _MOST_LABELS)):
        date = first + dt.timedelta(offset)
        chart.dates.append(Mark(x(date), _label(date)))
    return chart


def _label(day: dt.date) -> str:
    return f"{day.day} {day:%b}"
