"""The report as a workbook: the verdict with the bridge, then a sheet for each section."""

import datetime as dt
import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from absa_bridge.reconciliation.report import bridging
from absa_bridge.reconciliation.report.detail import payment_section
from absa_bridge.reconciliation.report.document import Report
from absa_bridge.reconciliation.sections import Section

MOST_ROWS = 20_000
_MEASURED_ROWS = 100
_WIDEST = 70
_LONGEST_SHEET_NAME = 31


def write_workbook(report: Report, path: Path) -> None:
    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
            _Writer(book).write(report)
    except FileCreateError as error:
        raise error.args[0] from None


class _Writer:
    def __init__(self, book: Any) -> None:
        self.book = book
        self.title = book.add_format({"bold": True, "font_size": 16})
        self.heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EEF1F4", "text_wrap": True})
        self.text = book.add_format({"num_format": "@"})
        self.money = book.add_format({"num_format": "#,##0.00"})
        self.day = book.add_format({"num_format": "yyyy-mm-dd", "align": "left"})
        self.bold = book.add_format({"bold": True, "num_format": "#,##0.00"})
        self.column = book.add_format({"bold": True, "bg_color": "#EEF1F4", "align": "right"})

    def write(self, report: Report) -> None:
        summary = self.book.add_worksheet("Verdict")
        summary.set_column(0, 0, 38)
        summary.set_column(1, max(len(report.tables["bridge"]), 4), 20)
        summary.fit_to_pages(1, 0)
        sections = [*report.sections.values(), payment_section(report.period)]
        cut = [section.title for section in sections if not self._write_sheet(section)]
        notes = [f"{title}: only the first {MOST_ROWS:,} rows. The CSV report has them all." for title in cut]
        summary.write_string(0, 0, report.verdict.text, self.title)
        rows = [
            *((note, None) for note in (*report.verdict.notes, *notes)),
            (None, None),
            *(
                (name.replace("_", " ").capitalize(), str(value))
                for name, value in report.facts.items()
                if value is not None
            ),
        ]
        for index, (label, value) in enumerate(rows, 1):
            self._write_cell(summary, index, 0, "", label)
            self._write_cell(summary, index, 1, "", value)
        self._write_bridge(summary, len(rows) + 2, report)

    def _write_bridge(self, sheet: Any, top: int, report: Report) -> None:
        """Down the page, as an accountant reads it."""
        bridge = report.tables["bridge"]
        labels = ("kind", "own_account", "mode")
        for index, name in enumerate((*labels, *bridging.STEPS) if bridge else (), top):
            bold = self.bold if name in bridging.TOTALS else None
            sheet.write_string(index, 0, report.sections["bridge"].columns[name], bold)
            for column, row in enumerate(bridge, 1):
                if name in labels:
                    sheet.write_string(index, column, row[name], self.column)
                else:
                    sheet.write_number(index, column, Decimal(row[name]).scaleb(-2), bold or self.money)

    def _write_sheet(self, section: Section) -> bool:
        """Returns whether the whole section fitted."""
        sheet = self.book.add_worksheet(re.sub(r"[][:*?/\\]", " ", section.title)[:_LONGEST_SHEET_NAME])
        rows = iter(section.rows)
        first = list(islice(rows, _MEASURED_ROWS))
        for column, (name, heading) in enumerate(section.columns.items()):
            sheet.set_column(column, column, _width(name, first))
            sheet.write_string(0, column, heading, self.heading)
        count, rows = 0, chain(first, rows)
        for count, row in enumerate(islice(rows, MOST_ROWS), 1):
            for column, name in enumerate(section.columns):
                self._write_cell(sheet, count, column, name, row.get(name))
        sheet.freeze_panes(1, 0)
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
            sheet.write_string(row, column, _plain(value), self.text if len(value) < 256 else None)
        elif value is not None and name.endswith("_cents"):
            sheet.write_number(row, column, Decimal(value).scaleb(-2), self.money)
        elif value is not None:
            sheet.write_number(row, column, value)


def _plain(text: str) -> str:
    """XlsxWriter copies a string between these tags into the sheet's XML as it is."""
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text


def _width(name: str, rows: list[Mapping[str, Any]]) -> int:
    longest = max((len(str(row.get(name) or "")) for row in rows), default=0)
    return min(max(longest + (6 if name.endswith("_cents") else 2), 14), _WIDEST)
