"""Applies STATEMENT files."""

import datetime as dt
import hashlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import IO, Any

from sqlalchemy import delete, exists, insert, or_, select, update

from absa_bridge.bridge import Bridge
from absa_bridge.formats.records import Payment
from absa_bridge.formats.statement import AccountStatement, StatementLine, StatementReader
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.tables import File, contras
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.reconciliation.bulk_rows import insert_all, likeness, next_key
from absa_bridge.reconciliation.contra_matcher import find_missing, match_contras
from absa_bridge.reconciliation.missing_unpaids import await_lines, find_missing_unpaids
from absa_bridge.reconciliation.statement_gaps import check_continuity
from absa_bridge.reconciliation.tables import LineSort, Statement, lines, returns, statements
from absa_bridge.reconciliation.unpaid_matcher import pair_unpaids
from absa_bridge.text import plural

UNPAID = "UNPAID"
_COLUMNS = (
    *("pk", "statement_pk", "line", "processing_date", "effective_date", "cents", "description"),
    *("reference", "sort", "ours", "likeness"),
)


def apply_statement(tx: Transaction, bridge: Bridge, profile: str, file: File, stream: IO[bytes]) -> str:
    """Returns what it did, in a sentence. A faulty file raises FormatError, which undoes the transaction."""
    assert file.mode
    openings = tuple(
        one.short_name.ljust(Payment.short_name.length) + "CONTRA"
        for one in bridge.settings.profiles.values()
    )
    copies = []
    changed: list[Statement] = []
    for header, found in by_account(StatementReader(stream)):
        copy = _Copy(tx, profile, file, header, openings)
        copy.store(found)
        changed += _choose_version(tx, file.mode, header)
        copies.append(copy)

    _match(tx, file.mode, changed)
    for copy in copies:
        check_continuity(tx, file.mode, copy.header.account, copy.header.date)
        find_missing(tx, bridge.calendar, file.mode, copy.header.account)
    find_missing_unpaids(tx, bridge.calendar)

    count = sum(copy.count for copy in copies)
    net = sum(copy.closing_cents - copy.header.opening_cents for copy in copies)
    repeated = sum(copy.repeated for copy in copies)
    note = f"{plural(len(copies), 'statement')} with {plural(count, 'line')}, net {rand(net)}."
    return f"{note} Known already: {plural(repeated, 'statement')}." if repeated else note


def by_account(reader: StatementReader) -> Iterator[tuple[AccountStatement, Iterator[StatementLine]]]:
    header = None

    def header_of(part: AccountStatement | StatementLine) -> AccountStatement | None:
        nonlocal header
        header = part if isinstance(part, AccountStatement) else header
        return header

    for account, parts in groupby(reader, header_of):
        assert account is not None
        yield account, (part for part in parts if isinstance(part, StatementLine) and not part.is_placeholder)


class _Copy:
    """One account's statement, as this file has it."""

    def __init__(
        self, tx: Transaction, profile: str, file: File, header: AccountStatement, openings: tuple[str, ...]
    ) -> None:
        self.tx, self.profile, self.file, self.header, self.openings = tx, profile, file, header, openings
        self.pk = next_key(tx.conn, statements)
        self.first_key = next_key(tx.conn, lines)
        self.closing_cents = header.opening_cents
        self.digest = hashlib.sha256(str(header.opening_cents).encode())
        self.count = 0
        self.repeated = False

    def store(self, found: Iterable[StatementLine]) -> None:
        tx, header, file = self.tx, self.header, self.file
        assert file.mode
        assert file.date
        self.count = insert_all(tx.conn, lines, _COLUMNS, self._rows(found))
        version = _identity(file.mode, header) | {"digest": self.digest.hexdigest()}
        known = first_row(tx.conn, Statement, select(statements).filter_by(**version))
        if known:
            self.repeated = True
            tx.execute(delete(lines).where(lines.c.pk >= self.first_key))
            tx.execute(update(statements).filter_by(pk=known.pk), {"issued": min(known.issued, file.date)})
            return
        source = {"profile": self.profile, "file_pk": file.pk, "line": header.line, "issued": file.date}
        keys = {"pk": self.pk, "first_key": self.first_key, "last_key": self.first_key + self.count - 1}
        balances = {"opening_cents": header.opening_cents, "closing_cents": self.closing_cents}
        tx.execute(insert(statements), version | source | keys | balances | {"counted": False})

    def _rows(self, found: Iterable[StatementLine]) -> Iterator[tuple[Any, ...]]:
        mode, account = self.file.mode, self.header.account
        assert mode
        for key, line in enumerate(found, self.first_key):
            cents, reference = line.amount_cents, line.reference
            days = (line.processing_date.isoformat(), line.effective_date.isoformat())
            content = (*days, cents, line.description, reference)
            self.digest.update(repr(content).encode())
            self.closing_cents += cents
            ours = reference.startswith(self.openings)
            acb = line.description.startswith("ACB")
            sort, like = LineSort.OTHER, None
            # A customer's own deposit may well say UNPAID.
            if acb and not ours and reference.partition(" ")[0] == UNPAID:
                sort, like = LineSort.UNPAID, likeness(mode, account, cents, reference.removeprefix(UNPAID))
            elif acb or "CONTRA" in reference:
                sort = LineSort.ENTRY
            yield (key, self.pk, line.line, *content, sort, int(ours), like)


def _identity(mode: str, header: AccountStatement) -> dict[str, object]:
    return {"mode": mode, "account": header.account, "number": header.number, "date": header.date}


def _choose_version(tx: Transaction, mode: str, header: AccountStatement) -> list[Statement]:
    """The bank's latest word counts, whenever it arrived. Returns the versions that began or ceased to."""
    versions = all_rows(tx.conn, Statement, select(statements).filter_by(**_identity(mode, header)))
    latest = max(versions, key=lambda one: (one.issued, one.last_key - one.first_key, one.digest))
    changed = [one for one in versions if one.counted != (one is latest)]
    for one in changed:
        tx.execute(update(statements).filter_by(pk=one.pk), {"counted": one is latest})
    return changed


def _match(tx: Transaction, mode: str, changed: list[Statement]) -> None:
    references: set[str] = set()
    days: set[dt.date] = set()
    named = or_(lines.c.ours == 1, exists().where(contras.c.reference == lines.c.reference))
    for statement in changed:
        within = lines.c.pk.between(statement.first_key, statement.last_key)
        entries = within & (lines.c.sort == LineSort.ENTRY)
        references.update(tx.execute(select(lines.c.reference).where(entries, named)).scalars())
        for dates in tx.execute(
            select(lines.c.processing_date, lines.c.effective_date).where(entries).distinct()
        ):
            days.update(dates)
        likenesses = select(lines.c.likeness).where(within).correlate(None)
        pair_unpaids(tx, likenesses, statement.date)
        await_lines(tx, returns.c.likeness.in_(likenesses))
    if days:
        match_contras(tx, mode, references, days)
