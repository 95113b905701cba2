"""Writes a report whole or not at all, readable by its owner only."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from absa_bridge.errors import BridgeError
from absa_bridge.reports.csv_json_writer import write_csv, write_json
from absa_bridge.reports.report import Report


def write_report(report: Report, path: Path) -> None:
    """The path's ending chooses the format."""
    write = _writer(path.suffix.lower())
    try:
        with tempfile.TemporaryDirectory(prefix=".report-", dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            draft.touch(mode=0o600)
            write(report, draft)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(path)
    except OSError as error:
        text = f"The report cannot be written to {path}: {error.strerror}."
        raise BridgeError(text, code="report_unwritable") from error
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
