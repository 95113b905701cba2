"""A file of payments as validated rows."""

import datetime as dt
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from absa_bridge.formats.common import Kind
from absa_bridge.intake import shortcuts, values
from absa_bridge.intake.cells import text
from absa_bridge.intake.date_columns import looks_like_date
from absa_bridge.intake.problems import shown
from absa_bridge.intake.table import JSON_SUFFIXES, Batch, Column, Nesting, ReadOptions, Table

_REQUEST_OBJECT = Nesting(
    "payments",
    {"id": "request", "kind": "kind", "date": "date", "from_account": "from_account", "profile": "profile"},
)


class Row(NamedTuple):
    row: int
    id: str
    kind: Kind
    account_name: str
    """As given, trimmed, with spaces for control characters."""
    bank_name: str
    branch_code: str
    account_number: str
    account_type: int
    amount_cents: int
    reference: str
    """As written to the bank."""
    date: dt.date | None
    request: str | None
    from_account: str | None
    profile: str | None


def payment_columns(options: ReadOptions) -> dict[str, Column]:
    return {
        "id": Column(values.identifier, shortcut=shortcuts.identifier),
        "kind": Column(values.kind),
        "account_name": Column(values.account_name, shortcut=shortcuts.account_name),
        "branch_code": Column(values.branch_code, shortcut=shortcuts.branch_code),
        "account_number": Column(values.account_number, shortcut=shortcuts.account_number),
        "account_type": Column(values.account_type, required=False, default=values.DEFAULT_ACCOUNT_TYPE),
        "amount": Column(values.cents, money=True, shortcut=shortcuts.cents),
        "reference": Column(values.reference, shortcut=shortcuts.reference),
        "date": Column(partial(values.day, order=options.date_order), required=False),
        "request": Column(values.identifier, required=False, shortcut=shortcuts.identifier),
        "from_account": Column(values.identifier, required=False),
        "profile": Column(values.identifier, required=False, outer_only=True),
    }


class PaymentFile:
    """Read it once, through `batches`. `warnings` and `doubtful_rows` are complete after that."""

    def __init__(
        self, path: Path, options: ReadOptions, on_progress: Callable[[float], None] | None = None
    ) -> None:
        self._is_json = path.suffix.lower() in JSON_SUFFIXES
        self._has_date_column = False
        self._date_like: str | None = None
        self._table = Table(
            path,
            payment_columns(options),
            options,
            on_progress,
            _REQUEST_OBJECT,
            can_hold=True,
            on_unknown_column=self._note_ignored,
        )
        self.doubtful_rows = self._table.doubtful_rows
        self.problems = self._table.problems

    @property
    def warnings(self) -> list[str]:
        return self._table.warnings

    @property
    def ignored_date_column(self) -> str | None:
        """Once it is read: a header that was ignored and seems to stand where `date` should."""
        return None if self._has_date_column else self._date_like

    def _note_ignored(self, header: str) -> None:
        if self._date_like is None and looks_like_date(header):
            self._date_like = header

    def batches(self) -> Iterator[list[tuple[Any, ...]]]:
        """Plain tuples with the fields of `Row`, in the file's order, on the terms of `Table.batches`."""
        for batch in self._table.batches():
            self._warn_of_changed_references(batch)
            # JSON has no header, so only a value shows that it has the column.
            self._has_date_column |= any(batch.values["date"]) if self._is_json else "date" in batch.given
            names = batch.values["account_name"]
            columns = {
                **batch.values,
                "row": batch.rows,
                "bank_name": shortcuts.bank_name(names) or list(map(values.bank_name, names)),
                "amount_cents": batch.values["amount"],
            }
            yield list(zip(*(columns[name] for name in Row._fields), strict=True))

    def _warn_of_changed_references(self, batch: Batch) -> None:
        given, written = batch.given["reference"], batch.values["reference"]
        if _same_but_for_case("\n".join(map(str, given)), "\n".join(written)):
            return
        for number, cell, reference in zip(batch.rows, given, written, strict=True):
            if not _same_but_for_case(text(cell, "a reference"), reference):
                note = f"reference {shown(cell)} is written to the bank as {shown(reference)}."
                self._table.warn("references that had to change", note, number)


def _same_but_for_case(given: str, written: str) -> bool:
    return given.isascii() and given.upper() == written
