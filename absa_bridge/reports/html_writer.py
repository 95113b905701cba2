"""The report as one HTML file, for reading and printing."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from absa_bridge.money import rand
from absa_bridge.reports import balances, chart, totals, verdict
from absa_bridge.reports.report import Report
from absa_bridge.reports.section import Section
from absa_bridge.text import plural

MOST_ROWS = 200
_MOST_COLUMNS = 10

# What fits across A4. The other formats have every column.
_COLUMNS = {
    "returns": "date id account_name code reason amount_cents outcome file statement_file",
    "redirects": "date id account_name account_number new_branch_code new_account_number amount_cents file",
    "rollbacks": "date generation amount_cents note since reply_file",
    "statements": "date own_account number opening_cents closing_cents file",
    "attention": "kind text next_step",
    "requests": "number request kind submitted_by approved_by source_name",
    "actions": "at actor text reason",
    "sets": "date kind transmission generation payments amount_cents state match file reply_file "
    "statement_file",
}


@dataclass
class Listing:
    key: str
    title: str
    columns: Mapping[str, str]
    rows: Sequence[Mapping[str, Any]]
    cut: bool

    def is_number(self, name: str) -> bool:
        return any(isinstance(row.get(name), int) for row in self.rows)


def write_page(report: Report, path: Path) -> None:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {"rand": rand, "plural": plural, "day": _day, "size": verdict.size}
    lists = {key: _listing(section) for key, section in report.sections.items() if key != "our_lines"}
    period = report.period
    page = environment.get_template("report.html").render(
        report=report,
        lists=lists,
        cited=_cited_from_outside(lists),
        bridging=totals,
        balance_steps=balances.STEPS,
        chart=chart.chart(report.tables["daily"], period.first, period.last),
        frame=chart,
    )
    path.write_text(page, encoding="utf-8")


def _listing(section: Section) -> Listing:
    rows = list(islice(section.rows, MOST_ROWS + 1))
    columns = dict(section.columns)
    if section.key in _COLUMNS:
        columns = {name: columns[name] for name in _COLUMNS[section.key].split()}
    elif len(columns) > _MOST_COLUMNS:
        unused = {name for name in columns if name.endswith("_cents") and not any(row[name] for row in rows)}
        columns = {name: heading for name, heading in columns.items() if name not in unused}
    # A file's column shows its hash and line as well.
    for name in [name for name in columns if name.endswith("file")]:
        for part in ("sha256", "line"):
            columns.pop(name.removesuffix("file") + part, None)
    return Listing(section.key, section.title, columns, rows[:MOST_ROWS], len(rows) > MOST_ROWS)


def _cited_from_outside(lists: Mapping[str, Listing]) -> dict[str, str]:
    """Files that the page cites and the period's list lacks, by their SHA-256."""
    cited = {}
    for row in (row for listing in lists.values() for row in listing.rows):
        for part in (row, *row.get("evidence", ())):
            for name, value in part.items():
                if name.endswith("sha256") and value:
                    cited[value] = part.get(name.removesuffix("sha256") + "file", "")
    listed = {row["sha256"] for row in lists["files"].rows}
    return {sha256: name for sha256, name in cited.items() if sha256 not in listed}


def _day(day: dt.date) -> str:
    return f"{day.day} {day:%B %Y}"
