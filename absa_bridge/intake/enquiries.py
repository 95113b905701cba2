"""New verification enquiries, from a file or a request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import Conflict
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments import fields
from absa_bridge.payments.all_or_none import all_or_none, differences, store_new
from absa_bridge.readers.table import Column, ReadOptions, Table
from absa_bridge.verification import store
from absa_bridge.verification.store import NewEnquiry
from absa_bridge.verification.tables import Enquiry

MOST_ROWS = 100_000
COLUMNS = {
    "id": Column(fields.identifier, in_capitals=True),
    "account_name": Column(fields.account_name, free_text=True),
    "branch_code": Column(fields.branch_code),
    "account_number": Column(fields.verifiable_account),
    "id_number": Column(fields.id_number),
    "initials": Column(fields.initials, required=False, default=""),
}

_Row = tuple[int, NewEnquiry]


@dataclass
class Added:
    profile: str
    created: int = 0
    skipped: int = 0
    """Known already, with the same values."""
    warnings: list[str] = field(default_factory=list)


def add_file(
    bridge: Bridge, actor: Actor, profile: str, path: Path, options: ReadOptions, *, check_only: bool
) -> Added:
    """All or none."""
    table = Table(path, COLUMNS, options)
    rows: list[_Row] = []
    for number, cells in table.rows():
        if len(rows) == MOST_ROWS:
            raise table.problems.refusal(f"it has more than the limit of {MOST_ROWS:,} enquiries. Split it.")
        rows.append((number, NewEnquiry(**cells)))
    with all_or_none(bridge, actor, [], table.problems, check_only=check_only) as (tx, _):
        added = _store(tx, profile, rows, lambda row, text: table.problems.add(row[0], "id", row[1].id, text))
    added.warnings = table.warnings
    return added


def add_some(bridge: Bridge, actor: Actor, profile: str, new: Sequence[NewEnquiry]) -> Added:
    """All or none."""

    def refuse(row: _Row, text: str) -> None:
        raise Conflict(f"The id {row[1].id!r} {text}", code="enquiry_differs")

    with bridge.ledger.write(actor) as tx:
        return _store(tx, profile, list(enumerate(new, 1)), refuse)


def _store(tx: Transaction, profile: str, rows: list[_Row], refuse: Callable[[_Row, str], None]) -> Added:
    added = Added(profile)

    def keep(fresh: Sequence[_Row]) -> None:
        store.add(tx, profile, [new for _, new in fresh])
        added.created += len(fresh)

    def skip_or_refuse(row: _Row, known: Enquiry) -> None:
        given = row[1]._replace(account_number=row[1].account_number.lstrip("0"))
        differing = differences(given, known, NewEnquiry._fields) if known.profile == profile else ["profile"]
        if differing:
            refuse(row, f"is taken by an enquiry with another {', '.join(differing)}. Give it a new id.")
        added.skipped += 1

    store_new(rows, [new.id for _, new in rows], partial(store.by_id, tx.conn), keep, skip_or_refuse)
    return added
