"""New payouts, from a file or from our own API."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import insert, select

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Conflict, InvalidInput
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import decimals_of, iso_amount, minor_units
from absa_bridge.payments.all_or_none import ControlTotals, all_or_none, differences, store_new
from absa_bridge.payments.approval.changes import submitted
from absa_bridge.payments.approval.subject import number_request
from absa_bridge.payments.fields import identifier
from absa_bridge.payments.tables import OtherRequest
from absa_bridge.payouts import fields, guards
from absa_bridge.payouts.approval import subject_of
from absa_bridge.payouts.jobs import payout_settings
from absa_bridge.payouts.queries import VALUES, find, will_go
from absa_bridge.payouts.seal import seal_payouts
from absa_bridge.payouts.tables import Payout, Status, payouts
from absa_bridge.readers.table import Column, ReadOptions, Table
from absa_bridge.text import plural, printable

# They go one at a time, and all within 24 hours.
MOST_ROWS = 100_000
BATCH = 1000
COLUMNS = {
    "id": Column(identifier),
    "iban": Column(fields.iban),
    "amount_cents": Column(fields.amount_cents, money=True, currency_column="currency"),
    "currency": Column(fields.currency),
    "reference": Column(fields.reference),
}


class NewPayout(NamedTuple):
    id: str
    iban: str
    amount_cents: int
    currency: str
    reference: str


class Expected(NamedTuple):
    """A file's control totals."""

    rows: int | None
    total: str | None
    """In major units, such as 1,234.56. The file's currency says how many decimals it may have."""

    def check(self, path: Path, count: int, totals: Counter[str]) -> None:
        currency = next(iter(totals), "")
        if self.total is not None and len(totals) > 1:
            text = f"{path} has several currencies, so it has no one total. Give each currency its own file."
            raise InvalidInput(text, code="several_currencies")
        total = None if self.total is None else minor_units(self.total, currency, decimals_of(currency))
        amount = partial(iso_amount, currency=currency)
        ControlTotals(self.rows, total).check(path, count, totals[currency], "payout", amount)


@dataclass
class Imported:
    created: int = 0
    totals: Counter[str] = field(default_factory=Counter)
    """Of those created, by currency."""
    skipped: int = 0
    held: int = 0
    waiting: list[int] = field(default_factory=list)
    """The numbers of the requests that need approval."""
    warnings: list[str] = field(default_factory=list)


def create(bridge: Bridge, new: NewPayout, actor: Actor) -> tuple[Payout, bool]:
    """The payout, and whether it is new."""
    payout_settings(bridge)
    with bridge.ledger.write(actor) as tx:
        known = _known(tx, [new.id]).get(new.id)
        if known is None:
            writer = _Writer(bridge, tx, new.id, Imported())
            writer.store([new])
            writer.finish()
        elif differing := _differences(new, known):
            raise Conflict(
                f"Payout {new.id!r} exists already, with another {differing}. Use a new id.",
                code="payout_differs",
            )
        return find(tx.conn, new.id), known is None


def import_file(
    bridge: Bridge, actor: Actor, path: Path, options: ReadOptions, expected: Expected, *, check_only: bool
) -> Imported:
    """All or none."""
    payout_settings(bridge)
    table = Table(path, COLUMNS, options)
    firsts, count, totals = _read(table)
    expected.check(path, count, totals)
    rows = [new for _, new in firsts.values()]
    batches = (rows[start : start + BATCH] for start in range(0, len(rows), BATCH))
    imported = Imported()

    def skip_or_refuse(new: NewPayout, known: Payout) -> None:
        number, _ = firsts[new.id]
        if differing := _differences(new, known):
            fault = f"is in the ledger already, with another {differing}. Give a new payout a new id."
            table.problems.add(number, "id", new.id, fault)
        elif known.status == Status.PENDING and not (will_go(known, tx.now) or known.held):
            advice = "Give it a new id to pay it." if known.recorded else "It has an attention item."
            table.warn("that are no longer sent", f"{new.id} is known and no longer sent. {advice}", number)

    with all_or_none(
        bridge,
        actor,
        batches,
        table.problems,
        source=path,
        numbers=lambda: [one.number for one in writer.requests.values()],
        check_only=check_only,
    ) as (
        tx,
        spooled,
    ):
        writer = _Writer(bridge, tx, rows[0].id if len(rows) == 1 else printable(path.name), imported)
        for batch in spooled:
            store_new(batch, [new.id for new in batch], partial(_known, tx), writer.store, skip_or_refuse)
        writer.finish()
    imported.skipped = count - imported.created
    imported.warnings = table.warnings
    return imported


def _read(table: Table) -> tuple[dict[str, tuple[int, NewPayout]], int, Counter[str]]:
    """Each id's first row with its number, and the count and the totals by currency of all rows."""
    firsts: dict[str, tuple[int, NewPayout]] = {}
    count, totals = 0, Counter[str]()
    for count, (number, cells) in enumerate(table.rows(), 1):
        if count > MOST_ROWS:
            raise table.problems.refusal(
                f"it has more than the limit of {MOST_ROWS:,} payouts. Split it into several files."
            )
        new = NewPayout(**cells)
        totals[new.currency] += new.amount_cents
        first_number, first = firsts.setdefault(new.id, (number, new))
        if differing := _differences(new, first):
            fault = f"is in row {first_number} too, with another {differing}. Give each payout its own id."
            table.problems.add(number, "id", new.id, fault)
        elif first_number != number:
            table.warn("repeated rows", f"it repeats row {first_number}, and is paid once.", number)
    return firsts, count, totals


def _known(tx: Transaction, ids: Sequence[str]) -> dict[str, Payout]:
    named = select(payouts).where(among(tx.conn, payouts.c.id, ids))
    return {row.id: row for row in all_rows(tx.conn, Payout, named)}


def _differences(new: NewPayout, known: NewPayout | Payout) -> str:
    return " and ".join(differences(new, known, VALUES))


class _Writer:
    """Call `store` and then `finish`. The new payouts of each currency become one request."""

    def __init__(self, bridge: Bridge, tx: Transaction, name: str, imported: Imported) -> None:
        self.bridge, self.tx, self.name, self.imported = bridge, tx, name, imported
        self.requests: dict[str, OtherRequest] = {}

    def store(self, fresh: Sequence[NewPayout]) -> None:
        if not fresh:
            return
        tx = self.tx
        for new in fresh:
            if new.currency not in self.requests:
                self.requests[new.currency] = number_request(tx, "payout", self.name, new.currency)
            self.imported.totals[new.currency] += new.amount_cents
        self.imported.created += len(fresh)
        rows = [new._asdict() | {"request_number": self.requests[new.currency].number} for new in fresh]
        tx.execute(insert(payouts).values(created_at=tx.now), rows)
        seal_payouts(tx, among(tx.conn, payouts.c.id, [new.id for new in fresh]))
        tx.record("payout.created", {"text": f"Created {plural(len(rows), 'payout')}.", "payouts": rows})

    def finish(self) -> None:
        settings, imported = self.bridge.settings, self.imported
        for currency, request in self.requests.items():
            imported.held += guards.on_receipt(self.tx, settings, request.number)
            subject = subject_of(self.bridge, request)
            if settings.approvals and submitted(self.tx, settings, subject, imported.totals[currency]):
                imported.waiting.append(request.number)
