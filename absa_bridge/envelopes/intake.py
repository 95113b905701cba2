"""Creates envelopes and adds their disbursements. Repeating either changes nothing."""

import datetime as dt
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import insert, select

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.approval import subject_of
from absa_bridge.envelopes.attention import report_incomplete
from absa_bridge.envelopes.connectors.registry import program_named
from absa_bridge.envelopes.seal import seal_disbursements
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.steps import attempts
from absa_bridge.envelopes.store import added_so_far, change_envelope, find_envelope, record, rows_where
from absa_bridge.envelopes.tables import Disbursement, Envelope, disbursements, envelopes
from absa_bridge.errors import Conflict, InvalidInput, Refused
from absa_bridge.ledger.columns import among, insert_many
from absa_bridge.ledger.rows import first_row, one_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import money
from absa_bridge.payments import bulk_fields, fields
from absa_bridge.payments.all_or_none import ControlTotals, all_or_none, differences, store_new
from absa_bridge.payments.approval import changes
from absa_bridge.payments.approval.subject import number_request
from absa_bridge.payments.queue import Complain
from absa_bridge.readers import limits
from absa_bridge.readers.cells import exact_text
from absa_bridge.readers.problems import LISTED_ROWS, about, shown
from absa_bridge.readers.table import Column, Nesting, ReadOptions, Table
from absa_bridge.settings.envelopes import BATCH_SIZE, AbsaProgram, Program
from absa_bridge.settings.model import Settings
from absa_bridge.text import plural, printable

MAX_COUNT = limits.ROWS
NARRATIVE_LENGTH = 140


class Declaration(NamedTuple):
    id: str
    program: str
    cycle: str
    date: dt.date
    declared_count: int
    declared_cents: int


class Entry(NamedTuple):
    """A disbursement as it was given."""

    row: int
    id: str
    beneficiary_id: str
    beneficiary_name: str
    amount_cents: int
    narrative: str


@dataclass
class Added:
    envelope: Envelope
    """As it stands afterwards."""
    count: int = 0
    cents: int = 0
    skipped: int = 0
    cancelled: int = 0
    """Of those that were skipped."""
    warnings: list[str] = field(default_factory=list)


def create(bridge: Bridge, wanted: Declaration, actor: Actor) -> bool:
    """False if it is there already."""
    with bridge.ledger.write(actor) as tx:
        return create_in(tx, bridge.settings, wanted)


def create_in(tx: Transaction, settings: Settings, wanted: Declaration) -> bool:
    if not 1 <= wanted.declared_count <= min(MAX_COUNT, wanted.declared_cents):
        raise InvalidInput(
            f"The count must be from 1 to {MAX_COUNT:,}, and leave each at least a cent.", code="bad_count"
        )
    currency = program_named(settings, wanted.program).currency
    if known := first_row(tx.conn, Envelope, select(envelopes).filter_by(id=wanted.id)):
        names = {"program": "programme", "declared_count": "count", "declared_cents": "total"}
        other = [names.get(name, name) for name in differences(wanted, known, Declaration._fields)]
        if other:
            raise Conflict(
                f"Envelope {wanted.id} exists with another {', '.join(other)}. Use a new id.",
                code="envelope_differs",
            )
        return False
    row = wanted._asdict() | {"currency": currency, "created_at": tx.now}
    row["profile"] = profile_of_program(settings, wanted.program)
    envelope = one_row(tx.conn, Envelope, insert(envelopes).returning(envelopes), row)
    attempts.open_steps(tx, envelope.pk, attempts.WHOLE)
    figures = f"{plural(wanted.declared_count, 'disbursement')} ({money(wanted.declared_cents, currency)})"
    record(tx, envelope, "created", f"Created envelope {wanted.id} for {figures}", **wanted._asdict())
    number_request(tx, "envelope", envelope.id, currency, envelope.pk)
    if settings.approvals:
        subject = subject_of(settings, tx.conn, envelope)
        changes.submitted(tx, settings, subject, envelope.declared_cents)
    return True


class Rules(NamedTuple):
    """How the values that depend on the envelope are read."""

    currency: str
    by_eft: bool

    def amount(self, value: object) -> int:
        return fields.cents(_without_currency(value, self.currency))

    def narrative(self, value: object) -> str:
        """Kept as it was given, once it is known to fit."""
        if self.by_eft:
            fields.reference(value)
        text = exact_text(value, "a narrative that the beneficiary will recognise")
        if not text.isprintable():
            text = " ".join(text.split())
        if not text.isprintable():
            raise fields.BadValue("has a character that cannot be printed. Remove it.")
        if len(text) > NARRATIVE_LENGTH:
            raise fields.BadValue(f"has {len(text)} characters. Shorten it to {NARRATIVE_LENGTH}.")
        return text


def rules_of(settings: Settings, envelope: Envelope) -> Rules:
    return Rules(envelope.currency, isinstance(program_settings(settings, envelope.program), AbsaProgram))


def total_for(settings: Settings, program: str, value: object) -> int:
    # `create` refuses a programme that the settings lack.
    known = program_settings(settings, program)
    return total_in(known.currency if known else "ZAR", value)


def total_in(currency: str, value: object) -> int:
    return fields.total_cents(_without_currency(value, currency))


def program_settings(settings: Settings, name: str) -> Program | None:
    return settings.envelopes.programs.get(name) if settings.envelopes else None


def profile_of_program(settings: Settings, name: str) -> str | None:
    program = program_settings(settings, name)
    if isinstance(program, AbsaProgram):
        with suppress(ValueError):
            return program.own_account(settings.profiles)[0]
    return None


def _without_currency(value: object, currency: str) -> object:
    """An amount may name its envelope's currency, and no other."""
    if currency == "ZAR" or not isinstance(value, str):
        return value
    figure = re.sub(rf"(?i)^{currency}|{currency}$", "", value.strip(), count=1)
    if any(char.isalpha() or unicodedata.category(char) == "Sc" for char in figure):
        raise fields.BadValue(f"is not an amount in {currency}. Give one such as 1234.56.")
    return figure


def add_entries(bridge: Bridge, actor: Actor, envelope_id: str, entries: Sequence[Entry]) -> Added:
    """A request's, all or none."""
    conflicts: list[str] = []

    def complain(index: int, column: str, value: object, text: str) -> None:
        conflicts.append(f"disbursements.{index}.{column}: {about(value, text)}")

    with bridge.ledger.write(actor) as tx:
        writer = DisbursementWriter(tx, bridge.settings, envelope_id, complain)
        writer.add(entries)
        if conflicts:
            raise Conflict("\n".join(conflicts[:LISTED_ROWS]), code="disbursement_differs")
        return writer.finish("REST")


def add_file(
    bridge: Bridge,
    actor: Actor,
    envelope: Envelope,
    path: Path,
    options: ReadOptions,
    expected: ControlTotals,
    *,
    check_only: bool,
) -> Added:
    """All or none."""
    rules = rules_of(bridge.settings, envelope)
    columns = {
        "id": Column(fields.identifier, shortcut=bulk_fields.identifier),
        "beneficiary_id": Column(fields.identifier, shortcut=bulk_fields.identifier),
        "beneficiary_name": Column(fields.account_name, shortcut=bulk_fields.account_name),
        "amount": Column(rules.amount, money=True, currency=rules.currency, shortcut=bulk_fields.cents),
        "narrative": Column(rules.narrative),
    }
    table = Table(path, columns, options, nesting=Nesting("disbursements", {}))
    read = Counter[str]()

    def batches() -> Iterator[list[Entry]]:
        for batch in table.batches():
            entries = list(map(Entry, batch.rows, *(batch.values[name] for name in columns)))
            if rules.by_eft:
                _warn_of_changed_narratives(table, entries)
            read.update(count=len(entries), cents=sum(batch.values["amount"]))
            yield entries

    def check_totals() -> None:
        amount = partial(money, currency=envelope.currency)
        expected.check(path, read["count"], read["cents"], "disbursement", amount)

    storing = all_or_none(
        bridge,
        actor,
        batches(),
        table.problems,
        source=path,
        numbers=lambda: [subject_of(bridge.settings, tx.conn, envelope).number] if added.count else [],
        check_totals=check_totals,
        check_only=check_only,
    )
    with storing as (tx, spooled):
        writer = DisbursementWriter(tx, bridge.settings, envelope.id, table.problems.add)
        for entries in spooled:
            writer.add(entries)
        added = writer.finish(printable(path.name))
    added.warnings = table.warnings
    return added


def _warn_of_changed_narratives(table: Table, entries: Sequence[Entry]) -> None:
    written = {text: fields.reference(text) for text in {entry.narrative for entry in entries}}
    for entry in entries:
        if written[entry.narrative] != entry.narrative.upper():
            given, reference = shown(entry.narrative), shown(written[entry.narrative])
            note = f"narrative {given} is written to the bank as {reference}."
            table.warn("narratives that have to change", note, entry.row)


class DisbursementWriter:
    """Call `add` and then `finish`. If `complain` was called, let the transaction fail."""

    def __init__(self, tx: Transaction, settings: Settings, envelope_id: str, complain: Complain) -> None:
        self.tx = tx
        self.settings = settings
        self.envelope = find_envelope(tx.conn, envelope_id)
        self.complain = complain
        self.added = Added(self.envelope)
        self._batch = 0

    def add(self, entries: Sequence[Entry]) -> None:
        store_new(entries, [entry.id for entry in entries], self._find, self._store, self._skip)

    def finish(self, source: str) -> Added:
        added, envelope = self.added, self.envelope
        if not added.count:
            return added
        self._require_room()
        sums = {
            "added_count": envelope.added_count + added.count,
            "added_cents": envelope.added_cents + added.cents,
        }
        figures = f"{plural(added.count, 'disbursement')} ({money(added.cents, envelope.currency)})"
        text = f"Added {figures} to envelope {envelope.id} from {source}"
        record(self.tx, envelope, "added", text, count=added.count, cents=added.cents)
        update_completeness(self.tx, change_envelope(self.tx, envelope.pk, **sums))
        if self.settings.approvals:
            changes.add_maker(self.tx, self.settings, subject_of(self.settings, self.tx.conn, envelope))
        added.envelope = find_envelope(self.tx.conn, envelope.id)
        return added

    def _require_room(self) -> None:
        added, envelope = self.added, self.envelope
        if envelope.cancelled_at:
            raise Refused(
                f"Envelope {envelope.id} is cancelled. Nothing was stored.", code="envelope_cancelled"
            )
        held = added_so_far(envelope)
        count, cents = envelope.declared_count - held.number, envelope.declared_cents - held.cents
        if envelope.completed_at:
            count = cents = 0
        if added.count > count or added.cents > cents:
            raise Refused(
                f"Adding {plural(added.count, 'disbursement')} ({money(added.cents, envelope.currency)}) "
                f"would go beyond what envelope {envelope.id} declared. It has room for {count:,} "
                f"({money(cents, envelope.currency)}). Nothing was stored.",
                code="beyond_declared",
            )

    def _find(self, ids: Sequence[str]) -> dict[str, Disbursement]:
        return {row.id: row for row in rows_where(self.tx.conn, among(self.tx.conn, disbursements.c.id, ids))}

    def _skip(self, entry: Entry, known: Disbursement) -> None:
        other = [name.removesuffix("_cents") for name in differences(entry, known, Entry._fields[1:])]
        if known.envelope_pk != self.envelope.pk:
            self.complain(entry.row, "id", entry.id, "is taken in another envelope. Use a new id.")
        elif other:
            text = f"is taken by a disbursement with another {', '.join(other)}. Use a new id."
            self.complain(entry.row, "id", entry.id, text)
        else:
            self.added.skipped += 1
            self.added.cancelled += known.state == State.CANCELLED

    def _store(self, entries: Sequence[Entry]) -> None:
        rows = []
        for entry in entries:
            if self.added.count % BATCH_SIZE == 0:
                self._batch = attempts.open_batch(self.tx, self.envelope.pk)
            rows.append((self.envelope.pk, self._batch, State.UNRESOLVED, *entry[1:]))
            self.added.count += 1
            self.added.cents += entry.amount_cents
        insert_many(self.tx.conn, disbursements, ("envelope_pk", "batch", "state", *Entry._fields[1:]), rows)
        seal_disbursements(self.tx, self.envelope, list(self._find([entry.id for entry in entries]).values()))


def update_completeness(tx: Transaction, envelope: Envelope) -> None:
    """It is complete with its cancelled disbursements or without them, and then it stays so."""
    with_cancelled = (envelope.added_count, envelope.added_cents)
    if (envelope.declared_count, envelope.declared_cents) in (with_cancelled, added_so_far(envelope)):
        envelope = change_envelope(tx, envelope.pk, completed_at=tx.now)
    report_incomplete(tx, envelope)
