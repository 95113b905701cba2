"""Double entries for the books: one for each payment that the bank accepted, and one for each return."""

import csv
import datetime as dt
import heapq
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from absa_bridge.errors import Refused
from absa_bridge.formats.codes import unpaid_meaning
from absa_bridge.ledger.key_ranges import pieces
from absa_bridge.ledger.statuses import SetState
from absa_bridge.ledger.tables import contras, members, payments, sets, transmissions
from absa_bridge.money import decimal
from absa_bridge.reconciliation.bulk_rows import BATCH
from absa_bridge.reconciliation.tables import IS_RETURNED, returns
from absa_bridge.settings.model import Settings
from absa_bridge.text import spreadsheet_text

COLUMNS = ("date", "ledger_code", "debit", "credit", "description", "payment_id")
SUFFIXES = (".csv", ".xlsx")
# A sheet has 1,048,576 rows, and an entry takes two.
MOST_IN_A_WORKBOOK = 524_287
_VERBS = {"eft": "Paid to", "debit_order": "Collected from"}

_PAYMENT = (payments.c.id, payments.c.account_name, payments.c.reference, payments.c.ledger_code)
_PAYMENTS = select(*_PAYMENT, payments.c.amount_cents).order_by(payments.c.pk)
_PAYMENTS = _PAYMENTS.where(payments.c.pk.between(bindparam("first"), bindparam("last")))


class Entry(NamedTuple):
    date: dt.date
    debit_code: str
    credit_code: str
    cents: int
    description: str
    payment_id: str


class Journal:
    """The entries of a period by date. `payments`, `returns` and `cents` count those that were read."""

    def __init__(
        self, conn: Connection, settings: Settings, profiles: Collection[str], first: dt.date, last: dt.date
    ) -> None:
        self._conn, self._settings = conn, settings
        self._profiles, self._days = sorted(profiles), (first, last)
        self._bank_code = cache(self._find_bank_code)
        self.payments = self.returns = self.cents = 0

    def __iter__(self) -> Iterator[Entry]:
        for entry in heapq.merge(self._accepted(), self._returned(), key=lambda entry: entry.date):
            self.cents += entry.cents
            yield entry

    def unanswered(self) -> int:
        """Payments of the period that the bank may still accept."""
        counts = select(contras.c.payments).select_from(contras.join(sets).join(transmissions))
        counts = counts.where(contras.c.action_date.between(*self._days), sets.c.state == SetState.SUBMITTED)
        return sum(self._conn.scalars(counts.where(transmissions.c.profile.in_(self._profiles))))

    def _accepted(self) -> Iterator[Entry]:
        runs = (
            select(contras.c.action_date, transmissions.c.profile, sets.c.kind, contras.c.own_account)
            .add_columns(members.c.first_payment, members.c.last_payment)
            .select_from(contras.join(sets).join(transmissions).join(members))
            .where(contras.c.action_date.between(*self._days), sets.c.state == SetState.ACCEPTED)
            .where(transmissions.c.profile.in_(self._profiles))
            .order_by(contras.c.action_date, contras.c.pk, members.c.first_sequence)
        )
        for day, profile, kind, account, start, end in self._conn.execute(runs).all():
            for first, last in pieces((start, end), BATCH):
                rows = self._conn.execute(_PAYMENTS, {"first": first, "last": last}).all()
                self.payments += len(rows)
                for id, name, reference, code, cents in rows:
                    debit, credit = self._codes(profile, kind, account, code)
                    yield Entry(day, debit, credit, cents, f"{_VERBS[kind]} {name}, {reference}", id)

    def _returned(self) -> Iterator[Entry]:
        unpaids = (
            select(returns.c.date, returns.c.profile, sets.c.kind, contras.c.own_account, *_PAYMENT)
            .add_columns(returns.c.amount_cents, returns.c.reason, returns.c.qualifier)
            .join_from(returns, payments, payments.c.pk == returns.c.payment_pk)
            .join(contras, contras.c.pk == returns.c.contra_pk)
            .join(sets, sets.c.pk == contras.c.set_pk)
            .where(returns.c.date.between(*self._days), IS_RETURNED, returns.c.profile.in_(self._profiles))
            .order_by(returns.c.date, returns.c.pk)
        )
        with self._conn.execute(unpaids.execution_options(yield_per=BATCH)) as rows:
            for day, profile, kind, account, id, name, reference, code, cents, reason, qualifier in rows:
                self.returns += 1
                credit, debit = self._codes(profile, kind, account, code)
                text = f"Unpaid ({unpaid_meaning(reason, qualifier)}): {name}, {reference}"
                yield Entry(day, debit, credit, cents, text, id)

    def _codes(self, profile: str, kind: str, account: str, own_code: str | None) -> tuple[str, str]:
        """What a payment debits and what it credits."""
        bank, defaults = self._bank_code(profile, account), self._settings.journal
        return (own_code or defaults.eft, bank) if kind == "eft" else (bank, own_code or defaults.debit_order)

    def _find_bank_code(self, profile: str, account: str) -> str:
        settings = self._settings.profiles[profile]
        name = settings.account_named(account)
        return (name and settings.accounts[name].ledger_code) or self._settings.journal.bank


def write_csv(entries: Iterable[Entry], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(COLUMNS)
        for day, debit, credit, cents, description, id in entries:
            amount, said = decimal(cents), (description, spreadsheet_text(id))
            writer.writerow((day, spreadsheet_text(debit), amount, "", *said))
            writer.writerow((day, spreadsheet_text(credit), "", amount, *said))


def write_workbook(entries: Iterable[Entry], path: Path) -> None:
    from absa_bridge.reports.xlsx_writer import plain_text, workbook

    with workbook(path) as book:
        sheet = book.add_worksheet("Journal")
        date, money = (book.add_format({"num_format": shape}) for shape in ("yyyy-mm-dd", "#,##0.00"))
        for column, width in enumerate((12, 18, 16, 16, 60, 30)):
            sheet.set_column(column, column, width)
        sheet.write_row(0, 0, COLUMNS, book.add_format({"bold": True, "bottom": 1}))
        sheet.freeze_panes(1, 0)
        for index, entry in enumerate(entries):
            if index == MOST_IN_A_WORKBOOK:
                raise Refused(
                    f"A workbook holds {MOST_IN_A_WORKBOOK:,} entries. Write a .csv, or a shorter period.",
                    code="journal_too_long",
                )
            for side, code in enumerate((entry.debit_code, entry.credit_code)):
                row = 1 + 2 * index + side
                sheet.write_datetime(row, 0, entry.date, date)
                sheet.write_string(row, 1, plain_text(code))
                sheet.write_number(row, 2 + side, Decimal(entry.cents).scaleb(-2), money)
                sheet.write_string(row, 4, entry.description)
                sheet.write_string(row, 5, plain_text(entry.payment_id))
