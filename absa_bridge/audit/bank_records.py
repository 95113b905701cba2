"""Compares set states, returns and statement lines with the bank's files in the archive."""

import datetime as dt
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, exists, func, select

from absa_bridge.audit.other_statements import Opened, check_mt940, check_receipts
from absa_bridge.exchange.file_kinds import identify
from absa_bridge.formats.common import VERIFICATION, FormatError
from absa_bridge.formats.enquiries import has_enquiries, read_answers
from absa_bridge.formats.output import OutputReader, Unpaid
from absa_bridge.formats.records import Payment
from absa_bridge.formats.reply import read_reply
from absa_bridge.formats.statement import StatementReader
from absa_bridge.formats.verification_results import outcome
from absa_bridge.ledger.archive import Archive
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.statuses import FileState, SetState
from absa_bridge.ledger.tables import File, contras, events, files, members, sets, transmissions
from absa_bridge.reconciliation.statement_handler import by_account
from absa_bridge.reconciliation.tables import ReturnOutcome, Statement, lines, returns, statements
from absa_bridge.verification.tables import enquiries

_NUMBERS = ("kind", "user_code", "transmission_date", "sequence")
_AS_READ = (*_NUMBERS, "own_account", "branch_code", "account_number", "amount_cents")
_DERIVED = ("type", "reference", "reason", "qualifier", "new_branch_code", "new_account_number")
_LINE = ("processing_date", "effective_date", "cents", "description", "reference")
_HAS_ITS_NUMBERS = exists().where(
    members.c.contra_pk == returns.c.contra_pk,
    returns.c.payment_pk.between(members.c.first_payment, members.c.last_payment),
    members.c.first_payment + returns.c.sequence - members.c.first_sequence == returns.c.payment_pk,
)


def check_bank_records(conn: Connection, archive: Archive, damaged: set[str]) -> Iterator[str]:
    """`damaged` are the archive's paths that were reported already. Their kinds of file are left out."""
    applied = {data.get("file") for data in details_of(conn, "file.applied")}
    found = all_rows(conn, File, select(files).order_by(files.c.pk))
    found = [
        file
        for file in found
        # The known accounts of a stray MT940 file are applied.
        if file.pk in applied
        or file.state == FileState.APPLIED
        or (file.type, file.state) == ("mt940", FileState.STRAY)
    ]
    checks = (
        ("reply", _sets),
        ("output", _returns),
        ("output", _answers),
        ("statement", _statements),
        ("notify_me", check_receipts),
        ("mt940", check_mt940),
    )
    for file, stream in _opened(archive, [file for file in found if file.path not in damaged]):
        if identify(stream).type != file.type:
            yield f"{file.name} is another kind of file than the ledger says."
    for type, check in checks:
        chosen = [file for file in found if file.type == type]
        if damaged.isdisjoint(file.path for file in chosen):
            try:
                yield from check(conn, _opened(archive, chosen))
            except FormatError as error:
                yield f"A file that the ledger has as an applied {type.upper()} is none: {error}"


def details_of(conn: Connection, kind: str) -> Iterator[dict[str, Any]]:
    for text in conn.scalars(select(events.c.data).filter_by(kind=kind).execution_options(yield_per=1000)):
        # The check of the chain names an edited event.
        with suppress(ValueError, TypeError):
            yield dict(json.loads(text))


def _opened(archive: Archive, chosen: list[File]) -> Opened:
    for file in chosen:
        with (archive.root / file.path).open("rb") as stream:
            yield file, stream


def _sets(conn: Connection, opened: Opened) -> Iterator[str]:
    accepted_in: dict[tuple[object, ...], str] = {}
    for file, stream in opened:
        reply = read_reply(stream)
        for one in reply.sets:
            if reply.accepted and one.accepted:
                name = (file.profile, reply.reference, reply.transmission, one.user_code, one.generation)
                accepted_in[name] = file.name
    # An operator may have taken a file as accepted.
    in_trail = {data.get("contra") for data in details_of(conn, "payment.accepted")}
    by_word = {row.set_pk for row in conn.execute(select(*contras.c["pk", "set_pk"])) if row.pk in in_trail}
    names = (*transmissions.c["profile", "reference", "number"], sets.c.user_code, sets.c.generation)
    stored = select(*names, sets.c.pk, sets.c.state).join_from(sets, transmissions).order_by(*names)
    # An accepted enquiry decides nothing. Its answer does, and is checked below.
    stored = stored.where(sets.c.kind != VERIFICATION)
    # Another system may have used one reference and number twice.
    for name, group in groupby(conn.execute(stored).all(), lambda row: tuple(row[: len(names)])):
        alike = list(group)
        accepted = {row.pk for row in alike if row.state == SetState.ACCEPTED}
        title = "Transmission {2}, {3} generation {4},".format(*name)
        if name in accepted_in and not accepted:
            yield f"{title} is {alike[-1].state} in the ledger, but {accepted_in[name]} accepts it."
        elif name not in accepted_in and accepted != {row.pk for row in alike if row.pk in by_word}:
            yield f"{title} is {alike[-1].state} in the ledger, but by no REPLY or operator's word."


def _returns(conn: Connection, opened: Opened) -> Iterator[str]:
    # Of a return that several files repeat, the ledger keeps the earliest file's date.
    said: dict[bytes, tuple[dt.date, str, int]] = {}
    for file, stream in opened:
        reader = OutputReader(stream)
        for item in reader:
            reference = item.reference[Payment.short_name.length :]
            own = (
                ("unpaid", reference, item.reason, item.qualifier, None, None)
                if isinstance(item, Unpaid)
                else ("redirect", reference, None, None, item.new_branch_code, item.new_account_number)
            )
            mark = _digest([[file.profile, *(getattr(item, name) for name in _AS_READ), *own]])
            place = (reader.header.date, file.name, item.line)
            said[mark] = min(place, said.get(mark, place))
    stored = select(returns.c.date, *returns.c[("profile", *_AS_READ, *_DERIVED)])
    for day, *content in conn.execute(stored.execution_options(yield_per=5000)):
        if said.pop(_digest([content]), (None,))[0] != day:
            _, _, user_code, sent, sequence, *_ = content
            yield f"The ledger's return of {user_code} sequence {sequence}, sent on {sent}, is in no OUTPUT."
    for _, name, line in said.values():
        yield f"The ledger lacks the return on line {line} of {name}."
    wrong = select(returns).where(returns.c.outcome == ReturnOutcome.MATCHED, ~_HAS_ITS_NUMBERS)
    for row in conn.execute(wrong).all():
        yield f"The return of {row.user_code} sequence {row.sequence} is matched to another payment."


def _answers(conn: Connection, opened: Opened) -> Iterator[str]:
    said = {
        (file.profile, one.reference, one.account_number, one.id_number, one.codes)
        for file, stream in opened
        for user_set in (read_answers(stream) if has_enquiries(stream) else [])
        for one in user_set.enquiries
    }
    stored = select(
        *enquiries.c["id", "status", "profile", "reference", "account_number", "id_number", "codes"]
    )
    answered = enquiries.c.codes.is_not(None) | enquiries.c.status.in_(["passed", "failed", "unknown"])
    for id, status, *answer in conn.execute(stored.where(answered)):
        if tuple(answer) not in said or status != outcome(answer[-1]):
            yield f"The ledger's result of enquiry {id} is in no OUTPUT."


def _statements(conn: Connection, opened: Opened) -> Iterator[str]:
    said: dict[tuple[object, ...], tuple[dt.date, str, int]] = {}
    for file, stream in opened:
        reader = StatementReader(stream)
        for header, found in by_account(reader):
            digest = _digest(
                (one.processing_date, one.effective_date, one.amount_cents, one.description, one.reference)
                for one in found
            )
            version = (file.mode, header.account, header.number, header.date, header.opening_cents, digest)
            place = (reader.header.date, file.name, header.line)
            said[version] = min(place, said.get(version, place))
    identity = statements.c["mode", "account", "number", "date"]
    stored = all_rows(conn, Statement, select(statements).order_by(*identity))
    for name, group in groupby(stored, lambda one: (one.mode, one.account, one.number, one.date)):
        versions = list(group)
        latest = max(versions, key=lambda one: (one.issued, one.last_key - one.first_key, one.digest))
        for one in versions:
            its = lines.c.pk.between(one.first_key, one.last_key) & (lines.c.statement_pk == one.pk)
            rows = select(*lines.c[_LINE]).where(its).order_by(lines.c.pk).execution_options(yield_per=5000)
            issued = said.pop((*name, one.opening_cents, _digest(conn.execute(rows))), (None,))[0]
            net = conn.scalar(select(func.sum(lines.c.cents)).where(its)) or 0
            expected = (issued, one.opening_cents + net, one is latest)
            if (one.issued, one.closing_cents, one.counted) != expected:
                yield f"The ledger's statement {one.number} of {one.date} is not as any STATEMENT has it."
    for _, file_name, line in said.values():
        yield f"The ledger lacks the statement on line {line} of {file_name}, or some of its lines."
    listed = sum(one.last_key - one.first_key + 1 for one in stored)
    if (count := conn.scalar(select(func.count()).select_from(lines))) != listed:
        yield f"The ledger has {count} statement lines, and its statements account for {listed}."


def _digest(rows: Iterable[Iterable[object]]) -> bytes:
    digest = hashlib.sha256()
    for row in rows:
        digest.update(repr([str(value) for value in row]).encode())
    return digest.digest()
