"""Records an INPUT that this ledger did not send as in flight, so that the bank's answers to it apply."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select, update

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, Refused
from absa_bridge.exchange.arrivals import owner_of
from absa_bridge.exchange.bank_files import INSPECT, identify_path
from absa_bridge.exchange.enquiry_adoption import adopt_enquiries
from absa_bridge.exchange.file_kinds import explain
from absa_bridge.exchange.manifests import (
    Manifest,
    manifest_for,
    record_manifest,
    unknown_manifests,
    write_manifest,
)
from absa_bridge.exchange.profile_lock import profile_lock
from absa_bridge.exchange.restored import end_if_level, halt_where_unsent, is_recovering, remember
from absa_bridge.exchange.transmissions import (
    NOT_LIVE,
    PlannedContra,
    PlannedSet,
    record_plan,
    submit_enquiries,
    submit_planned,
)
from absa_bridge.exchange.verified_payments import review_unsent
from absa_bridge.formats.charset import bank_text
from absa_bridge.formats.common import FormatError
from absa_bridge.formats.identification import FileIdentity
from absa_bridge.formats.input import Contra, Entry, InputHeader, InputReader, SetStart
from absa_bridge.ledger.archive import sha256_of
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.files import file_by_fingerprint, record_file
from absa_bridge.ledger.key_ranges import Span, joined, request_span, spans_of
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.profiles import halt, in_flight, lift_halt_for
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import Payment, Request, payments, requests, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.actions import correct, correct_unsealed
from absa_bridge.payments.batch import RequestTerms
from absa_bridge.payments.guards import GuardCheck
from absa_bridge.payments.queue import Queue
from absa_bridge.payments.row import PaymentRow
from absa_bridge.payments.seal import SealBroken
from absa_bridge.text import printable
from absa_bridge.verification.answers import apply_early_answers

BATCH = 5000
# Stored halts have an id that is made from this text, so it stays as it is.
BEHIND = "The archive holds more sent files that this ledger does not know: run `absa-bridge recover`."


class Adopted(NamedTuple):
    profile: str
    number: int
    payments: int
    """0 if the ledger knew the file already."""
    cents: int = 0
    held: int = 0
    """Unsent payments of ours that look like these."""
    enquiries: int = 0


def adopt(bridge: Bridge, actor: Actor, path: Path, profile: str | None = None) -> Adopted:
    found = identify_path(path)
    if found.type != "input":
        raise InvalidInput(f"{path} is not an INPUT file.", code="not_an_input", actions=[INSPECT])
    try:
        if found.client_code is None:
            with path.open("rb") as stream:
                raise FormatError(explain(stream).problems)
        return _adopt_for(bridge, actor, path, found, profile)
    except FormatError as error:
        raise InvalidInput(f"{path} {error}", code=error.code) from None


def _adopt_for(bridge: Bridge, actor: Actor, path: Path, found: FileIdentity, profile: str | None) -> Adopted:
    name = profile or owner_of(bridge.settings, found.client_code, found.mode)
    chosen = bridge.settings.profiles.get(name or "")
    if name is None or chosen is None or (chosen.client_code, chosen.mode) != (found.client_code, found.mode):
        raise Refused(
            f"{path} is a {found.mode} file of client {found.client_code}, and the profile is not.",
            code="other_client",
        )
    actor.require_profile(name)
    with profile_lock(bridge, name):
        with bridge.ledger.read() as conn:
            unknown = unknown_manifests(bridge, conn, name)
        adopted = adopt_copy(bridge, actor, name, path, unknown)
        if unknown:
            end_if_level(bridge)
        return adopted


def adopt_copy(bridge: Bridge, actor: Actor, name: str, path: Path, unknown: list[Manifest]) -> Adopted:
    """Needs the profile's lock, with the manifests that the ledger does not know yet."""
    with bridge.archive.scratch() as scratch:
        shutil.copyfile(path, scratch)
        found, sha256 = identify_path(scratch), sha256_of(scratch)
        # Apart from the fingerprint of the same file as a stray in the inbox.
        found = replace(found, fingerprint=f"adopted {found.fingerprint}")
        with scratch.open("rb") as stream, bridge.ledger.write(actor) as tx:
            reader = InputReader(stream)
            header = reader.header
            if file_by_fingerprint(tx.conn, found.fingerprint) or _is_ours(tx, name, header):
                return Adopted(name, header.transmission, 0)
            if flight := in_flight(tx.conn, name):
                raise Refused(
                    f"Transmission {flight.number} is in flight. Apply its REPLY first.", code="in_flight"
                )
            manifest = manifest_for(unknown, header, sha256)
            adopter = _Adopter(bridge, tx, name, f"adopted-{header.transmission}-{sha256[:6]}", manifest)
            planned = adopter.read(reader, f"Adopted from {printable(path.name)}")
            asked = [] if planned else adopt_enquiries(tx, name, adopter.tag, stream, adopter.names)
            label = manifest.input_path.name if manifest else f"INPUT.{sha256[:16]}"
            if manifest and manifest.input_path.exists():
                # The archive's own bytes stand, should the copy differ in its line ends.
                shutil.copyfile(manifest.input_path, scratch)
                sha256 = manifest.sha256
            kept = bridge.archive.keep(scratch, name, header.date, label)
            file = record_file(
                tx,
                found,
                profile=name,
                name=printable(path.name),
                path=kept,
                sha256=sha256,
                state=FileState.ADOPTED,
            )
            if asked:
                transmission = submit_enquiries(tx, file, header, asked, adopted=True)
                apply_early_answers(tx, name)
                review_unsent(tx, bridge.settings.guards)
            else:
                transmission = record_plan(tx, file, header, planned, adopted=True)
                submit_planned(tx, transmission, NOT_LIVE)
            held = adopter.hold_look_alikes()
            if any(other is not manifest for other in unknown):
                halt(tx, name, BEHIND)
            else:
                lift_halt_for(tx, name, BEHIND)
                if manifest and not is_recovering(bridge, tx.conn):
                    # In this write: without a journal, this lost file was the last sign of the restore.
                    halt_where_unsent(tx, set(bridge.settings.profiles))
            tx.record_action("adopt", "", f"Adopted transmission {header.transmission}", profile=name)
    if manifest:
        record_manifest(bridge, transmission, file)
    else:
        remember(bridge)
        write_manifest(bridge, transmission)
    contras = [contra for user_set in planned for contra in user_set.contras]
    cents = sum(contra.amount_cents for contra in contras)
    count = sum(contra.payments for contra in contras)
    return Adopted(name, header.transmission, count, cents, held, sum(len(found) for _, found in asked))


def _is_ours(tx: Transaction, name: str, header: InputHeader) -> bool:
    ours = select(transmissions).filter_by(
        profile=name, reference=header.reference, number=header.transmission, adopted=False
    )
    return tx.execute(ours).first() is not None


def _refuse_taken_id(row: int, column: str, value: object, text: str) -> None:
    raise InvalidInput(f"line {row}: the id {value!r} that this payment would get is taken.", code="id_taken")


class _Adopter:
    """Gives each entry a payment: the one that the manifest names, if the ledger has it, or a new one."""

    def __init__(
        self, bridge: Bridge, tx: Transaction, name: str, tag: str, manifest: Manifest | None
    ) -> None:
        self.settings = bridge.settings
        self.tx, self.name, self.tag = tx, name, tag
        self.names: Iterator[tuple[str, str]] | None = manifest and manifest.ids()
        self.queue = Queue(tx, bridge.settings, "adopted", _refuse_taken_id)

    def read(self, reader: InputReader, text: str) -> list[PlannedSet]:
        planned: list[PlannedSet] = []
        entries: list[Entry] = []
        spans: list[Span] = []
        for part in reader:
            if isinstance(part, SetStart):
                planned.append(
                    PlannedSet(part.kind, part.user_code, part.generation, part.first_sequence, part.line)
                )
            elif isinstance(part, Entry):
                entries.append(part)
            if entries and (len(entries) == BATCH or isinstance(part, Contra)):
                spans += self._place(planned[-1], entries)
                entries = []
            if isinstance(part, Contra):
                figures = (part.sequence, part.amount_cents, part.own_branch, part.own_account)
                planned[-1].contras.append(
                    PlannedContra(*figures, part.action_date, part.reference, part.line, joined(spans))
                )
                spans = []
        if len({(one.user_code, one.generation) for one in planned}) < len(planned):
            raise InvalidInput(
                "Two sets of the file have one generation, so a REPLY could not tell them apart.",
                code="generation_repeated",
            )
        self.queue.finish(text)
        return planned

    def hold_look_alikes(self) -> int:
        """Those that are held already meet the same check when they are released."""
        guard_check = GuardCheck(self.tx, self.settings.guards, self.name)
        waiting = select(requests).where(requests.c.profile == self.name, has_any("pending"))
        for request in all_rows(self.tx.conn, Request, waiting):
            guard_check.against_adopted(request.kind, request_span(request.pk, request.size))
        return guard_check.held

    def _place(self, user_set: PlannedSet, entries: list[Entry]) -> list[Span]:
        own_request = f"{self.tag}-{user_set.user_code}-{user_set.generation}"
        if user_set.contras:
            own_request += f"-{len(user_set.contras) + 1}"
        own_ids = [f"{self.tag}-{user_set.user_code}-{entry.sequence}" for entry in entries]
        named = [next(self.names) if self.names else (own_request, id) for id in own_ids]
        known = self._by_id([id for _, id in named])
        ids, rows = [], []
        for entry, (_, id), own_id in zip(entries, named, own_ids, strict=True):
            payment = known.get(id)
            if payment and payment.status in NOT_LIVE and payment.amount_cents == entry.amount_cents:
                self._take_over(payment, entry)
            else:
                # An id that is live already was sent twice, and the ledger must show both.
                id = own_id if payment else id
                rows.append(_row(id, user_set, entry))
            ids.append(id)
        if rows:
            # With its date, so that it does not go early if it is released into one of our files.
            day = max(entry.action_date for entry in entries)
            self._add(RequestTerms(self.name, user_set.kind, None, day, named[0][0]), rows, entries[0])
        keys = self._by_id(ids)
        return spans_of(keys[id].pk for id in ids)

    def _add(self, terms: RequestTerms, rows: list[PaymentRow], entry: Entry) -> None:
        self.queue.add(terms, rows)
        own = {"own_branch": entry.own_branch, "own_account": entry.own_account or "0"}
        self.tx.execute(update(requests).where(requests.c.pk == self.queue.request(terms).pk), own)

    def _take_over(self, payment: Payment, entry: Entry) -> None:
        """It may have been corrected and retried after the backup was made."""
        sent = {"branch_code": entry.branch_code, "account_type": entry.account_type}
        if payment.account_number.lstrip("0") != entry.account_number:
            sent["account_number"] = entry.account_number
        if any(getattr(payment, name) != value for name, value in sent.items()):
            try:
                correct(self.tx, payment.pk, sent, self.name)
            except SealBroken:
                # The ledger must still learn what the bank got. The seal stays broken.
                correct_unsealed(self.tx, payment.pk, sent, self.name)

    def _by_id(self, ids: list[str]) -> dict[str, Payment]:
        return {
            row.id: row
            for row in all_rows(
                self.tx.conn, Payment, select(payments).where(among(self.tx.conn, payments.c.id, ids))
            )
        }


def _row(id: str, user_set: PlannedSet, entry: Entry) -> PaymentRow:
    return PaymentRow(
        row=entry.line,
        id=id,
        kind=user_set.kind,
        account_name=entry.name,
        # In our character set, because an operator may release it into one of our files.
        bank_name=bank_text(entry.name)[:30],
        branch_code=entry.branch_code,
        account_number=entry.account_number or "0",
        account_type=entry.account_type,
        amount_cents=entry.amount_cents,
        reference=bank_text(entry.reference)[:20],
        date=None,
        request=None,
        from_account=None,
        profile=None,
    )
