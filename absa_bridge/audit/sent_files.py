"""Compares the ledger's rows with the INPUT files that were sent."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from absa_bridge.exchange.manifests import SUFFIX, read_manifest
from absa_bridge.formats.charset import bank_text
from absa_bridge.formats.common import VERIFICATION, FormatError
from absa_bridge.formats.enquiries import EnquirySet, read_enquiries
from absa_bridge.formats.input import Contra, Entry, InputReader, SetEnd, SetStart
from absa_bridge.ledger import tables
from absa_bridge.ledger.archive import Archive
from absa_bridge.ledger.key_ranges import pieces
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import (
    Transmission,
    UserSet,
    contras,
    files,
    members,
    payments,
    requests,
    sets,
    transmissions,
)
from absa_bridge.ledger.user_sets import runs_of_contra, sets_of
from absa_bridge.verification.store import of_set


class _Sent(NamedTuple):
    id: str
    contra_pk: int | None
    amount_cents: int
    sequence: int | None
    branch_code: str
    account_number: str
    account_type: int
    reference: str
    bank_name: str
    account_name: str


_Stored = UserSet | tables.Contra | _Sent

_PAYMENTS = (
    select(*payments.c[_Sent._fields])
    .where(payments.c.pk.between(bindparam("first"), bindparam("last")))
    .order_by(payments.c.pk)
)
_CONTRAS = select(contras).where(contras.c.set_pk == bindparam("key")).order_by(contras.c.sequence)
_OTHER_KIND = (
    select(requests.c.name)
    .select_from(sets.join(contras).join(members))
    .join(payments, payments.c.pk == members.c.first_payment)
    .join(requests, requests.c.pk == payments.c.request_pk)
    .where(requests.c.kind != sets.c.kind)
    .distinct()
)


def check_inputs(conn: Connection, archive: Archive, damaged: set[str]) -> Iterator[str]:
    """`damaged` are the archive's paths that were reported already."""
    sent = select(transmissions, files.c.path).join(files, files.c.pk == transmissions.c.file_pk)
    placed = 0
    for *row, path in conn.execute(sent.order_by(transmissions.c.pk)).all():
        if path not in damaged:
            comparison = _Comparison(conn, archive, Transmission(*row), path, damaged)
            yield from comparison.differences()
            placed += comparison.placed
    claimed = conn.scalar(select(func.count()).where(payments.c.contra_pk.is_not(None)))
    if not damaged and claimed != placed:
        yield f"The ledger says that {claimed} payments were sent, and the INPUT files account for {placed}."
    for name in conn.scalars(_OTHER_KIND):
        yield f"Request {name} was sent as another kind of payment than the ledger says."


class _Comparison:
    def __init__(
        self, conn: Connection, archive: Archive, transmission: Transmission, name: str, damaged: set[str]
    ) -> None:
        self.conn = conn
        self.transmission, self.name = transmission, name
        self.path = archive.root / name
        self.placed = 0
        manifest = archive.root / f"{name}{SUFFIX}"
        usable = not transmission.adopted and manifest.exists() and f"{name}{SUFFIX}" not in damaged
        self.ids = read_manifest(manifest).ids() if usable else None

    def differences(self) -> Iterator[str]:
        sent, name = self.transmission, self.name
        with self.path.open("rb") as stream:
            try:
                reader = InputReader(stream)
                header = reader.header
                if (header.transmission, header.reference, header.date) != (
                    sent.number,
                    sent.reference,
                    sent.date,
                ):
                    yield f"Transmission {sent.number} disagrees with the header of {name}."
                if asked := [one for one in sets_of(self.conn, sent.pk) if one.kind == VERIFICATION]:
                    stream.seek(0)
                    if not self._has_same_enquiries(asked, read_enquiries(stream)[1]):
                        yield f"Transmission {sent.number} has other enquiries than {name}."
                    return
                for record, expected in zip_longest(reader, self._in_ledger()):
                    if record is None or expected is None or not isinstance(record, expected[0]):
                        yield f"Transmission {sent.number} has other sets or payments than {name}."
                        return
                    if what := self._differing(record, expected[1], expected[2]):
                        yield f"{what} disagrees with line {record.line} of {name}."
            except FormatError as error:
                yield f"{name} cannot be read: {error}"

    def _has_same_enquiries(self, asked: list[UserSet], in_file: list[EnquirySet]) -> bool:
        stored = [one for user_set in asked for one in of_set(self.conn, user_set.pk).values()]
        written = [one for user_set in in_file for one in user_set.enquiries]
        return len(stored) == len(written) and all(
            (ours.reference, ours.account_number, ours.id_number) == theirs[:3]
            and theirs.branch_code in (None, ours.branch_code)
            for ours, theirs in zip(stored, written, strict=True)
        )

    def _in_ledger(self) -> Iterator[tuple[type[SetStart | Entry | Contra | SetEnd], _Stored, int]]:
        """What the file should hold, in its order: the type of record, its row, and its contra's key."""
        for user_set in sets_of(self.conn, self.transmission.pk):
            yield SetStart, user_set, 0
            for contra in all_rows(self.conn, tables.Contra, _CONTRAS, {"key": user_set.pk}):
                key = contra.pk
                for run in runs_of_contra(self.conn, key):
                    for first, last in pieces(run.span):
                        for payment in all_rows(self.conn, _Sent, _PAYMENTS, {"first": first, "last": last}):
                            yield Entry, payment, key
                yield Contra, contra, key
            yield SetEnd, user_set, 0

    def _differing(
        self, record: SetStart | Entry | Contra | SetEnd, row: _Stored, contra_pk: int
    ) -> str | None:
        if isinstance(record, Entry) and isinstance(row, _Sent):
            return None if self._is_same_payment(record, row, contra_pk) else f"Payment {row.id}"
        if isinstance(record, SetStart):
            what, names = "A set", ["kind", "user_code", "generation", "first_sequence"]
        elif isinstance(record, SetEnd):
            what, names = "A set", ["last_sequence"]
        else:
            what = "A contra"
            names = ["sequence", "amount_cents", "own_branch", "own_account", "action_date", "reference"]
        return what if any(getattr(record, name) != getattr(row, name) for name in names) else None

    def _is_same_payment(self, entry: Entry, row: _Sent, contra_pk: int) -> bool:
        id, under, cents, sequence, branch, account, account_type, reference, bank_name, name = row
        same = (self.ids is None or next(self.ids, ("", ""))[1] == id) and cents == entry.amount_cents
        if under != contra_pk:
            # It was rolled back, and its details may have been corrected since.
            return bool(same)
        self.placed += 1
        return bool(
            same
            and (sequence, branch, account_type) == (entry.sequence, entry.branch_code, entry.account_type)
            and account.lstrip("0") == entry.account_number.lstrip("0")
            and (reference == entry.reference or reference == bank_text(entry.reference))
            and _is_same_name(entry.name, bank_name, name)
        )


def _is_same_name(sent: str, bank_name: str, account_name: str) -> bool:
    if sent == bank_name == account_name.upper():
        return True
    written = bank_text(sent)
    # Only ASCII is compared, because another version of the library may transliterate the rest otherwise.
    original_fits = not account_name.isascii() or bank_text(account_name)[:30].rstrip() == written
    return written == bank_name.rstrip() and original_fits
