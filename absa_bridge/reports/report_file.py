"""Writes a report in the format that its name asks for."""

from collections.abc import Callable
from pathlib import Path

from absa_bridge.reports.csv_json_writer import write_csv, write_json
from absa_bridge.reports.report import Report
from absa_bridge.reports.whole_file import whole_file


def write_report(report: Report, path: Path) -> None:
    """The path's ending chooses the format."""
    write = _writer(path.suffix.lower())
    try:
        with whole_file(path, "report") as draft:
            write(report, draft)
    finally:
        report.close()


def _writer(suffix: str) -> Callable[[Report, Path], None]:
    if suffix == ".html":
        from absa_bridge.reports.html_writer import write_page

        return write_page
    if suffix == ".xlsx":
        from absa_bridge.reports.xlsx_writer import write_workbook

        return write_workbook
    return write_csv if suffix == ".csv" else write_json
