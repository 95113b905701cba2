"""A file of payments as validated rows."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from absa_bridge.intake.date_columns import looks_like_date
from absa_bridge.payments import bulk_fields, fields
from absa_bridge.payments.row import PaymentColumns
from absa_bridge.readers.cells import is_blank, text
from absa_bridge.readers.problems import shown
from absa_bridge.readers.table import JSON_SUFFIXES, Batch, Column, Nesting, ReadOptions, Table

_REQUEST_OBJECT = Nesting(
    "payments",
    {"id": "request", "kind": "kind", "date": "date", "from_account": "from_account", "profile": "profile"},
)


def payment_columns(options: ReadOptions) -> dict[str, Column]:
    return {
        "id": Column(fields.identifier, shortcut=bulk_fields.identifier, in_capitals=True),
        "kind": Column(fields.kind),
        "account_name": Column(fields.account_name, shortcut=bulk_fields.account_name, free_text=True),
        "branch_code": Column(fields.branch_code, shortcut=bulk_fields.branch_code),
        "account_number": Column(fields.account_number, shortcut=bulk_fields.account_number),
        "account_type": Column(fields.account_type, required=False, default=fields.DEFAULT_ACCOUNT_TYPE),
        "amount": Column(fields.cents, money=True, shortcut=bulk_fields.cents),
        "reference": Column(fields.reference, shortcut=bulk_fields.reference),
        "date": Column(partial(fields.day, order=options.date_order), required=False),
        "request": Column(fields.identifier, required=False, shortcut=bulk_fields.identifier),
        "from_account": Column(fields.identifier, required=False),
        "payee": Column(fields.identifier, required=False, shortcut=bulk_fields.identifier, in_capitals=True),
        "ledger_code": Column(fields.identifier, required=False, shortcut=bulk_fields.identifier),
        "id_number": Column(
            fields.id_number if options.needs_id_numbers else _id_number_if_good, required=False
        ),
        "profile": Column(fields.identifier, required=False, outer_only=True),
    }


def _id_number_if_good(value: object) -> str | None:
    """Many exports have such a column, and one that nothing uses must not stop a payroll."""
    try:
        return fields.id_number(value)
    except fields.BadValue:
        return None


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
    def control_total(self) -> int | None:
        return self._table.control_total

    @property
    def ignored_date_column(self) -> str | None:
        """Once it is read: a header that was ignored and seems to stand where `date` should."""
        return None if self._has_date_column else self._date_like

    def _note_ignored(self, header: str) -> None:
        if self._date_like is None and looks_like_date(header):
            self._date_like = header

    def batches(self) -> Iterator[PaymentColumns]:
        """In the file's order, on the terms of `Table.batches`."""
        for batch in self._table.batches():
            self._warn_of_changed_references(batch)
            self._warn_of_dropped_id_numbers(batch)
            # JSON has no header, so only a value shows that it has the column.
            self._has_date_column |= any(batch.values["date"]) if self._is_json else "date" in batch.given
            names = batch.values["account_name"]
            columns = {
                **batch.values,
                "row": batch.rows,
                "bank_name": bulk_fields.bank_name(names) or list(map(fields.bank_name, names)),
                "amount_cents": batch.values["amount"],
            }
            yield PaymentColumns._make(columns[name] for name in PaymentColumns._fields)

    def _warn_of_dropped_id_numbers(self, batch: Batch) -> None:
        given = batch.given.get("id_number", ())
        for number, cell, kept in zip(batch.rows, given, batch.values["id_number"], strict=False):
            if kept is None and not is_blank(cell):
                note = "its id_number is no ID or registration number, and is left out."
                self._table.warn("ID numbers that are left out", note, number)

    def _warn_of_changed_references(self, batch: Batch) -> None:
        given, written = batch.given["reference"], batch.values["reference"]
        if given == written or _same_but_for_case("\n".join(map(str, given)), "\n".join(written)):
            return
        for number, cell, reference in zip(batch.rows, given, written, strict=True):
            if not _same_but_for_case(text(cell, "a reference"), reference):
                note = f"reference {shown(cell)} is written to the bank as {shown(reference)}."
                self._table.warn("references that had to change", note, number)


def _same_but_for_case(given: str, written: str) -> bool:
    return given.isascii() and given.upper() == written
