"""Applies an MT940 file."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import IO

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select, update

from absa_bridge.envelopes.statements import gaps, matcher
from absa_bridge.envelopes.statements.naming import account_among, account_key
from absa_bridge.envelopes.statements.tables import Line, Page, facts, lines, pages
from absa_bridge.envelopes.tables import Envelope, disbursements, envelopes
from absa_bridge.errors import Refused
from absa_bridge.formats.mt940_file import Entry, Opening, read_mt940
from absa_bridge.ledger.columns import among, insert_many
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import File
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.settings.envelopes import OpenG2pProgram, OtherProgram
from absa_bridge.settings.model import Settings
from absa_bridge.text import NAMED, first_few, mask, plural


class _Reading:
    """Gives the lines of the programmes' accounts, and gathers their pages on the way."""

    def __init__(self, conn: Connection, settings: Settings, file: File) -> None:
        self.file = file
        programs = list(settings.envelopes.programs.values()) if settings.envelopes else []
        used = conn.scalars(
            select(envelopes.c.account).where(envelopes.c.connector != "absa").distinct()
        ).all()
        numbers = [*used, *(one.account_number for one in programs if isinstance(one, OpenG2pProgram))]
        self.accounts = {account_key(number) for number in numbers if number}
        self.takes_any = None in used or any(isinstance(one, OtherProgram) for one in programs)
        self.pages: dict[str, Page] = {}
        self.strangers: set[str] = set()

    def lines(self, stream: IO[bytes]) -> Iterator[Line]:
        for item in read_mt940(stream):
            if isinstance(item, Opening):
                opening, account, position = item, self._account_of(item), 0
                content = hashlib.sha256(repr((account, *item[2:])).encode())
                seen: Counter[int] = Counter()
            elif not account:
                self.strangers.add(mask(opening.account))
            elif isinstance(item, Entry):
                position += 1
                digest = _digest(account, item, seen)
                content.update(digest.encode())
                dates = item.value_date.isoformat(), item.entry_date.isoformat()
                place = opening.number, opening.page, position, self.file.pk, item.line
                texts = item.reference, item.bank_reference, item.supplement, item.details
                movement = (*dates, item.cents, item.balance_cents, *texts, *place)
                yield Line(digest, account, opening.currency, *movement)
            else:
                content.update(repr(item).encode())
                digest = content.hexdigest()[:32]
                heading = account, opening.currency, opening.number, opening.page, opening.date, opening.cents
                self.pages.setdefault(digest, Page(digest, *heading, *item, self.file.pk, opening.line))

    def _account_of(self, opening: Opening) -> str | None:
        ours = account_among(opening.account, opening.currency, self.accounts)
        return ours or (account_key(opening.account) if self.takes_any else None)


def _digest(account: str, entry: Entry, seen: Counter[int]) -> str:
    """The balance after it tells a second debit from the same one on an overlapping statement."""
    text = "".join(f"{entry.supplement}{entry.details}".split())
    movement = account, entry.value_date, entry.cents, entry.balance_cents
    digest = hashlib.sha256(repr((*movement, entry.reference, entry.bank_reference, text)).encode())
    # After a reversal, the balance can be the same again.
    key = int.from_bytes(digest.digest()[:8])
    seen[key] += 1
    return f"{digest.hexdigest()[:30]}-{seen[key]}"


def apply_mt940(tx: Transaction, settings: Settings, file: File, stream: IO[bytes]) -> tuple[FileState, str]:
    reading = _Reading(tx.conn, settings, file)
    found = reading.lines(stream)
    touched: set[int] = set()
    new = named = 0
    while batch := list(islice(found, matcher.BATCH)):
        unique = {line.digest: line for line in reversed(batch)}
        for digest in tx.conn.scalars(
            select(lines.c.digest).where(among(tx.conn, lines.c.digest, [*unique]))
        ):
            del unique[digest]
        matched, disbursed = matcher.match(tx, [*unique.values()])
        insert_many(tx.conn, lines, Line._fields, list(matched))
        matcher.judge(tx, disbursed)
        touched |= {one.envelope_pk for one in disbursed}
        new += len(matched)
        named += sum(line.disbursement_pk is not None for line in matched)
    gaps.report_missing_debits(tx, touched | _store_pages(tx, reading.pages))
    gaps.report_stopped_statements(tx)
    statements = plural(len(reading.pages), "statement")
    note = f"{statements} with {plural(new, 'new line')}, {named:,} of them for disbursements."
    if not reading.strangers:
        return FileState.APPLIED, note
    # It can be applied again once the settings have the account.
    left = f"No programme pays through another bank from account {first_few(sorted(reading.strangers))}."
    return FileState.STRAY, f"{left} The rest was applied: {note}" if reading.pages else left


def _store_pages(tx: Transaction, found: dict[str, Page]) -> set[int]:
    """Returns the keys of the envelopes whose debits are due with them."""
    known = set(tx.conn.scalars(select(pages.c.digest).where(among(tx.conn, pages.c.digest, [*found]))))
    by_account: dict[str, list[Page]] = {}
    for page in found.values():
        if page.digest not in known:
            by_account.setdefault(page.account, []).append(page)
    due: set[int] = set()
    for account, new in by_account.items():
        before = gaps.covered(tx.conn, account)
        tx.execute(insert(pages), [page._asdict() for page in new])
        days = [page.closing_date for page in new]
        gaps.report_gaps(tx, account, min(days), max(days))
        due |= gaps.newly_due(tx.conn, account, before)
    return due


def match_again(tx: Transaction, envelope: Envelope) -> None:
    """After a restore, a statement can be in the ledger before the disbursements that it shows."""
    if envelope.connector in (None, "absa"):
        return
    loose = select(lines).where(
        lines.c.disbursement_pk.is_(None), lines.c.entry_date >= envelope.date.isoformat()
    )
    if envelope.account:
        loose = loose.where(lines.c.account == account_key(envelope.account))
    digests = tx.conn.scalars(loose.with_only_columns(lines.c.digest)).all()
    for start in range(0, len(digests), matcher.BATCH):
        part = select(lines).where(among(tx.conn, lines.c.digest, digests[start : start + matcher.BATCH]))
        matched, disbursed = matcher.match(tx, all_rows(tx.conn, Line, part))
        if disbursed:
            links = [{"key": line.digest, "disbursement_pk": line.disbursement_pk} for line in matched]
            tx.execute(update(lines).where(lines.c.digest == bindparam("key")), links)
            matcher.judge(tx, disbursed)


def require_no_debit(conn: Connection, chosen: ColumnElement[bool]) -> None:
    """What an operator calls unpaid is sent again, so a statement must not say otherwise."""
    debited = (
        select(disbursements.c.id)
        .join(facts, facts.c.disbursement_pk == disbursements.c.pk)
        .where(chosen, facts.c.debit.is_not(None), facts.c.reversal.is_(None))
    )
    if ids := conn.scalars(debited.order_by(disbursements.c.pk).limit(NAMED + 1)).all():
        raise Refused(
            f"The bank's statement shows that it paid {first_few(ids)}. Record those as paid first. "
            "Nothing was changed.",
            code="paid_on_statement",
        )
