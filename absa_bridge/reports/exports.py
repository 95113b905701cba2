"""Lists of payments and unpaids as CSV or a workbook, with whole account numbers."""

import csv
import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TextIO

from absa_bridge.errors import Refused
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.money import decimal
from absa_bridge.reports.unpaids import Unpaid
from absa_bridge.text import spreadsheet_text

MOST_IN_A_WORKBOOK = 1_048_575
_TEXTS = (
    "id",
    "request",
    "profile",
    "kind",
    "status",
    "account_name",
    "branch_code",
    "account_number",
    "reference",
)
_NUMBERS = ("amount_cents", "action_date", "transmission", "generation", "sequence")

Rows = Iterable[Sequence[object]]
"""The first is the header."""


def payment_rows(payments: Iterable[Json]) -> Iterator[Sequence[object]]:
    yield [*_TEXTS, "amount", *_NUMBERS, "reason", "due_date", "from_account"]
    for one in payments:
        reason = one["reason"]
        yield [
            *(one[name] for name in _TEXTS),
            Decimal(decimal(one["amount_cents"])),
            *(one[name] for name in _NUMBERS),
            f"{reason['code'] or ''} {reason['text']}".strip() if reason else "",
            one["due_date"],
            one["from_account"],
        ]


def unpaid_rows(found: Iterable[Unpaid]) -> Iterator[Sequence[object]]:
    yield [*Unpaid._fields, "amount"]
    for one in found:
        yield [*one, Decimal(decimal(one.amount_cents))]


def write_csv(rows: Rows, out: TextIO) -> None:
    csv.writer(out).writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def write_file(rows: Rows, path: Path) -> None:
    """A workbook if the name ends in .xlsx. It keeps an account number's leading zeros in Excel."""
    if path.suffix != ".xlsx":
        # Without the mark, Excel misreads accents.
        with path.open("w", encoding="utf-8-sig", newline="") as out:
            return write_csv(rows, out)
    from absa_bridge.reports.xlsx_writer import plain_text, workbook

    with workbook(path) as book:
        sheet = book.add_worksheet("List")
        bold, money = book.add_format({"bold": True}), book.add_format({"num_format": "#,##0.00"})
        sheet.set_column(0, 20, 18)
        sheet.freeze_panes(1, 0)
        for index, row in enumerate(rows):
            if index > MOST_IN_A_WORKBOOK:
                text = f"A workbook holds {MOST_IN_A_WORKBOOK:,} rows. Narrow the list, or export it as CSV."
                raise Refused(text, code="too_many_rows")
            for column, cell in enumerate(row):
                if isinstance(cell, str | dt.date):
                    sheet.write_string(index, column, plain_text(str(cell)), None if index else bold)
                elif cell is not None:
                    sheet.write(index, column, cell, money if isinstance(cell, Decimal) else None)
    return None
