"""The geometry of the chart of daily value and returns. The page draws it as SVG."""

import datetime as dt
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from absa_bridge.money import rand
from absa_bridge.reports.period import Row

WIDTH, HEIGHT, LEFT = 480, 196, 44
MOST_BARS = 62
_MOST_LABELS = 8
_WIDEST_BAR = 34


class Bar(NamedTuple):
    series: str
    x: float
    y: float
    width: float
    height: float
    title: str


class Mark(NamedTuple):
    at: float
    label: str


@dataclass
class Chart:
    days_per_bar: int
    bars: list[Bar]
    levels: list[Mark]
    dates: list[Mark]


class _Panel(NamedTuple):
    series: tuple[str, ...]
    base: int
    height: int
    steps: int


# Returns are a few per cent of the value, and would vanish on its scale.
_PANELS = (_Panel(("eft", "debit_order"), 112, 104, 4), _Panel(("returned",), 174, 40, 2))


def chart(days: Sequence[Row], first: dt.date, last: dt.date) -> Chart | None:
    if not days:
        return None
    if (last - first).days >= MOST_BARS:
        first, last = (dt.date.fromisoformat(days[index]["date"]) for index in (0, -1))
    length = (last - first).days + 1
    size = 1 if length <= MOST_BARS else 7 * ceil(length / 7 / MOST_BARS)
    starts = [first + dt.timedelta(offset) for offset in range(0, length, size)]
    sums: list[Counter[str]] = [Counter() for _ in starts]
    for row in days:
        amounts = {name.removesuffix("_cents"): cents for name, cents in row.items() if name != "date"}
        sums[(dt.date.fromisoformat(row["date"]) - first).days // size].update(amounts)

    slot = (WIDTH - LEFT) / len(starts)
    style = "%d %b" if length <= 366 else "%b %Y"
    dates = [
        Mark(LEFT + slot * (index + 0.5), f"{day:{style}}".lstrip("0")) for index, day in enumerate(starts)
    ]
    drawn = Chart(size, [], [], dates[:: ceil(len(dates) / _MOST_LABELS)])
    for panel in _PANELS:
        _draw(drawn, panel, dates, sums, slot)
    return drawn


def _draw(drawn: Chart, panel: _Panel, dates: list[Mark], sums: list[Counter[str]], slot: float) -> None:
    highest = max(one[series] for one in sums for series in panel.series)
    step = round_step(highest / panel.steps)
    scale = panel.height / (step * panel.steps)
    levels = range(panel.steps + 1 if highest else 1)
    drawn.levels += [Mark(panel.base - n * step * scale, short_rand(n * step)) for n in levels]
    width = min(slot * 0.8 / len(panel.series), _WIDEST_BAR)
    for date, one in zip(dates, sums, strict=True):
        for index, series in enumerate(panel.series):
            if cents := one[series]:
                x = date.at + width * (index - len(panel.series) / 2)
                height = max(cents * scale, 1)
                drawn.bars.append(
                    Bar(series, x, panel.base - height, width, height, f"{date.label}: {rand(cents)}")
                )


def round_step(least: float) -> int:
    """In cents, and at least R1."""
    steps = (factor * 10**power for power in range(2, 20) for factor in (1, 2, 3, 5))
    return int(next(step for step in steps if step >= least))


def short_rand(cents: int) -> str:
    for size, unit in ((10**11, "bn"), (10**8, "m"), (10**5, "k")):
        if cents >= size:
            return f"R{cents / size:g}{unit}"
    return f"R{cents // 100}"
