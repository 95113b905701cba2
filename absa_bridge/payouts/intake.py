"""New payouts, from a file or from our own API."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import insert, select

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Conflict
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.fields import identifier
from absa_bridge.payouts import fields
from absa_bridge.payouts.jobs import payout_settings
from absa_bridge.payouts.queries import VALUES, Stored, find, will_go
from absa_bridge.payouts.tables import payouts
from absa_bridge.readers.table import Column, ReadOptions, Table
from absa_bridge.text import plural

# They go one at a time, and all within 24 hours.
MOST_ROWS = 100_000
BATCH = 1000
COLUMNS = {
    "id": Column(identifier),
    "iban": Column(fields.iban),
    "amount_cents": Column(fields.amount_cents, money=True),
    "currency": Column(fields.currency),
    "reference": Column(fields.reference),
}


class NewPayout(NamedTuple):
    id: str
    iban: str
    amount_cents: int
    currency: str
    reference: str


@dataclass
class Imported:
    created: int = 0
    totals: Counter[str] = field(default_factory=Counter)
    """Of those created, by currency."""
    skipped: int = 0
    warnings: list[str] = field(default_factory=list)


def create(bridge: Bridge, new: NewPayout, actor: Actor) -> tuple[Stored, bool]:
    """The payout, and whether it is new."""
    payout_settings(bridge)
    with bridge.ledger.write(actor) as tx:
        known = _known(tx, [new.id]).get(new.id)
        if known is None:
            _store(tx, [new])
        elif differing := _differences(new, known):
            raise Conflict(f"Payout {new.id!r} exists already, with another {differing}. Use a new id.")
        return find(tx.conn, new.id), known is None


def import_file(bridge: Bridge, path: Path, options: ReadOptions) -> Imported:
    """All or none."""
    payout_settings(bridge)
    table = Table(path, COLUMNS, options)
    # Read before the write begins, so that a slow file keeps no payment waiting.
    rows, repeats = _read(table)
    imported = Imported(skipped=repeats)
    with bridge.ledger.write() as tx:
        for start in range(0, len(rows), BATCH):
            fresh = _unknown(tx, table, rows[start : start + BATCH])
            _store(tx, fresh)
            imported.created += len(fresh)
            for new in fresh:
                imported.totals[new.currency] += new.amount_cents
        table.problems.check()
    imported.skipped += len(rows) - imported.created
    imported.warnings = table.warnings
    return imported


def _read(table: Table) -> tuple[list[tuple[int, NewPayout]], int]:
    """Each id's first row, and how many rows repeated one."""
    firsts: dict[str, tuple[int, NewPayout]] = {}
    count = 0
    for count, (number, cells) in enumerate(table.rows(), 1):
        if count > MOST_ROWS:
            raise table.problems.refusal(
                f"it has more than the limit of {MOST_ROWS:,} payouts. Split it into several files."
            )
        new = NewPayout(**cells)
        first_number, first = firsts.setdefault(new.id, (number, new))
        if differing := _differences(new, first):
            fault = f"is in row {first_number} too, with another {differing}. Give each payout its own id."
            table.problems.add(number, "id", new.id, fault)
        elif first_number != number:
            table.warn("repeated rows", f"it repeats row {first_number}, and is paid once.", number)
    return list(firsts.values()), count - len(firsts)


def _unknown(tx: Transaction, table: Table, rows: Sequence[tuple[int, NewPayout]]) -> list[NewPayout]:
    """Those that the ledger lacks. Of the others, the table hears what is wrong or surprising."""
    stored = _known(tx, [new.id for _, new in rows])
    for number, new in rows:
        known = stored.get(new.id)
        if known is None:
            continue
        if differing := _differences(new, known):
            fault = f"is in the ledger already, with another {differing}. Give a new payout a new id."
            table.problems.add(number, "id", new.id, fault)
        elif known.status == "pending" and not will_go(known, tx.now):
            advice = "Give it a new id to pay it." if known.recorded else "See `absa-bridge status`."
            table.warn("that are no longer sent", f"{new.id} is known and no longer sent. {advice}", number)
    return [new for _, new in rows if new.id not in stored]


def _known(tx: Transaction, ids: Sequence[str]) -> dict[str, Stored]:
    return {row.id: row for row in tx.execute(select(payouts).where(among(tx.conn, payouts.c.id, ids)))}


def _differences(new: NewPayout, known: NewPayout | Stored) -> str:
    return " and ".join(name for name in VALUES if getattr(new, name) != getattr(known, name))


def _store(tx: Transaction, fresh: Sequence[NewPayout]) -> None:
    if fresh:
        rows = [new._asdict() for new in fresh]
        tx.execute(insert(payouts).values(created_at=tx.now), rows)
        tx.record("payout.created", {"text": f"Created {plural(len(rows), 'payout')}.", "payouts": rows})
