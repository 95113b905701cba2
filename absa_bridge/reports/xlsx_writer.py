"""The report as a workbook: the verdict with the bridge, then a sheet for each section."""

import datetime as dt
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from itertools import chain, islice
from math import ceil
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from absa_bridge.reports import totals
from absa_bridge.reports.payment_rows import payment_section
from absa_bridge.reports.report import Report
from absa_bridge.reports.section import Section

MOST_ROWS = 20_000
_MEASURED_ROWS = 100
_WIDEST = 70
_LONGEST_SHEET_NAME = 31
_A4 = 9
_LINE_HEIGHT, _MOST_LINES = 15, 20
_TONES = {"exceptions": "#A8321C", "reconciled": "#1D6B47", "empty": "#5A6675"}
_WAITING_TONE = "#94620A"


def write_workbook(report: Report, path: Path) -> None:
    with workbook(path) as book:
        _Writer(book).write(report)


@contextmanager
def workbook(path: Path) -> Iterator[Any]:
    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            yield book
    except FileCreateError as error:
        raise error.args[0] from None


class _Writer:
    def __init__(self, book: Any) -> None:
        self.book = book
        heading = {"bold": True, "bottom": 1, "bg_color": "#EEF1F4", "text_wrap": True}
        self.heading = book.add_format(heading)
        self.number_heading = book.add_format(heading | {"align": "right", "indent": 2})
        self.text = book.add_format({"num_format": "@", "valign": "top"})
        # Excel shows over 255 characters in the text format as ###.
        self.prose = book.add_format({"text_wrap": True, "valign": "top"})
        figure = {"valign": "top", "align": "right", "indent": 2}
        self.number = book.add_format(figure)
        self.money = book.add_format(figure | {"num_format": "#,##0.00"})
        self.day = book.add_format({"num_format": "yyyy-mm-dd", "align": "left", "valign": "top"})
        total = {"bold": True, "bg_color": "#F4F6F8"}
        self.total_label = book.add_format(total)
        self.total = book.add_format(figure | total | {"num_format": "#,##0.00"})
        self.cause = book.add_format({"indent": 2})

    def write(self, report: Report) -> None:
        summary = self._add_sheet("Verdict")
        summary.hide_gridlines(2)
        summary.set_column(0, 0, 38)
        summary.set_column(1, max(len(report.tables["bridge"]), 4), 20)
        sections = [*report.sections.values(), payment_section(report.period)]
        cut = [section.title for section in sections if not self._write_sheet(section)]
        notes = [f"{title}: only the first {MOST_ROWS:,} rows. The CSV report has them all." for title in cut]
        tone = _TONES.get(report.verdict.tone, _WAITING_TONE)
        title = self.book.add_format({"bold": True, "font_size": 16, "font_color": tone})
        summary.write_string(0, 0, report.verdict.text, title)
        rows = [
            *([note] for note in (*report.verdict.notes, *notes)),
            [],
            *(["Client", f"{one.client_code} {one.client_name}"] for one in report.period.profiles.values()),
            *(
                [name.replace("_", " ").capitalize(), str(value)]
                for name, value in report.facts.items()
                if value is not None
            ),
        ]
        for index, row in enumerate(rows, 1):
            for column, text in enumerate(row):
                summary.write_string(index, column, plain_text(text))
        self._write_bridge(summary, len(rows) + 2, report)

    def _add_sheet(self, title: str) -> Any:
        sheet = self.book.add_worksheet(re.sub(r"[][:*?/\\]", " ", title)[:_LONGEST_SHEET_NAME])
        sheet.set_paper(_A4)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.set_footer("&L&A&R&P of &N")
        return sheet

    def _write_bridge(self, sheet: Any, top: int, report: Report) -> None:
        """Down the page, as an accountant reads it."""
        bridge = report.tables["bridge"]
        labels = ("kind", "own_account", "mode")
        for index, name in enumerate((*labels, *totals.STEPS) if bridge else (), top):
            label, amount = None, self.money
            if name in totals.TOTALS:
                label, amount = self.total_label, self.total
            elif name in (*totals.CAUSES, "unexplained_cents"):
                label = self.cause
            sheet.write_string(index, 0, report.sections["bridge"].columns[name], label)
            for column, row in enumerate(bridge, 1):
                if name in labels:
                    sheet.write_string(index, column, row[name], self.number_heading)
                else:
                    sheet.write_number(index, column, Decimal(row[name]).scaleb(-2), amount)

    def _write_sheet(self, section: Section) -> bool:
        """Returns whether the whole section fitted."""
        sheet = self._add_sheet(section.title)
        rows = iter(section.rows)
        first = list(islice(rows, _MEASURED_ROWS))
        for column, (name, heading) in enumerate(section.columns.items()):
            sheet.set_column(column, column, _width(name, first))
            numbers = any(isinstance(row.get(name), int) for row in first)
            sheet.write_string(0, column, heading, self.number_heading if numbers else self.heading)
        count, rows = 0, chain(first, rows)
        for count, row in enumerate(islice(rows, MOST_ROWS), 1):
            longest = max(len(str(row.get(name))) for name in section.columns)
            if longest > _WIDEST:
                sheet.set_row(count, _LINE_HEIGHT * min(ceil(longest / _WIDEST), _MOST_LINES))
            for column, name in enumerate(section.columns):
                self._write_cell(sheet, count, column, name, row.get(name))
        sheet.freeze_panes(1, 0)
        sheet.repeat_rows(0)
        sheet.autofilter(0, 0, count, len(section.columns) - 1)
        whole = next(rows, None) is None
        if not whole:
            sheet.write_string(count + 2, 0, "The CSV report has the rest.", self.heading)
        return whole

    def _write_cell(self, sheet: Any, row: int, column: int, name: str, value: str | int | None) -> None:
        """Never `write`, which would take text for a formula or a link."""
        if isinstance(value, str) and name == "date":
            sheet.write_datetime(row, column, dt.date.fromisoformat(value), self.day)
        elif isinstance(value, str):
            sheet.write_string(
                row, column, plain_text(value), self.prose if len(value) > _WIDEST else self.text
            )
        elif value is not None and name.endswith("_cents"):
            sheet.write_number(row, column, Decimal(value).scaleb(-2), self.money)
        elif value is not None:
            sheet.write_number(row, column, value, self.number)


def plain_text(text: str) -> str:
    """XlsxWriter copies a string between these tags into the sheet's XML as it is."""
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text


def _width(name: str, rows: list[Mapping[str, Any]]) -> int:
    longest = max((len(str(row.get(name) or "")) for row in rows), default=0)
    return min(max(longest + 6, 16), _WIDEST + 6)
