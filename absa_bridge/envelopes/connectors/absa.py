"""The `absa` connector. It reserves funds in the ledger, and disburses by queueing EFTs."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple, Self

from sqlalchemy import Connection, Select, bindparam, select, update

from absa_bridge.envelopes import tables
from absa_bridge.envelopes.approval import subject_of
from absa_bridge.envelopes.connector import Connector, Declined, Disbursement, Envelope
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.store import change_each, change_envelope, find_envelope, in_state, record
from absa_bridge.envelopes.tables import WAITING, disbursements, envelopes
from absa_bridge.ledger.columns import among, total
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import Request, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.payments import fields
from absa_bridge.payments.approval.changes import inherit
from absa_bridge.payments.approval.efts import subject_numbered
from absa_bridge.payments.batch import RequestTerms
from absa_bridge.payments.queue import Queue
from absa_bridge.payments.row import PaymentRow
from absa_bridge.reconciliation.balances import efts_awaiting_statement, latest_balance
from absa_bridge.settings.envelopes import BATCH_SIZE
from absa_bridge.settings.model import Settings
from absa_bridge.text import excerpt, mask, plural

_PARTS = {
    "branch_code": fields.branch_code,
    "account_number": fields.account_number,
    "account_type": fields.account_type,
}
_LINK = update(disbursements).where(disbursements.c.id == bindparam("named"))


def ledger_name(id: str) -> str:
    """A disbursement's payment id, or an envelope's request name. It is the same in every ledger."""
    plain = f"env:{id}"
    if len(plain) <= fields.ID_LENGTH:
        return plain
    return f"env~{id[:27]}~{hashlib.sha256(id.encode()).hexdigest()[:32]}"


def requests_of(envelope: tables.Envelope) -> Select[int, int]:
    """The key and size of each request that holds its EFTs."""
    ours = requests.c.origin.in_(["envelope", "adopted"])
    return select(requests.c.pk, requests.c.size).where(requests.c.name == ledger_name(envelope.id), ours)


class Funds(NamedTuple):
    """Of one account, in cents."""

    statement_date: date
    balance: int
    reserved: int
    committed: int

    @property
    def available(self) -> int:
        return self.balance - self.reserved - self.committed

    def describe(self) -> str:
        return (
            f"{rand(self.balance)} on the statement of {self.statement_date}, less {rand(self.reserved)} "
            f"reserved and {rand(self.committed)} of EFTs not yet on a statement"
        )


class AbsaConnector(Connector):
    """Works inside the transaction that records its outcome, so that is never in doubt."""

    batch_size = BATCH_SIZE
    tx: Transaction

    def __init__(self, settings: Settings, profile: str, account: str) -> None:
        self.settings = settings
        self.profile, self.account = profile, account
        self.account_number = settings.profiles[profile].accounts[account].account_number.lstrip("0")

    def within(self, tx: Transaction) -> Self:
        bound = copy.copy(self)
        bound.tx = tx
        return bound

    def unpayable(self, disbursements: Sequence[Disbursement]) -> Mapping[str, str]:
        faults = {one.id: fault for one in disbursements if (fault := _fault_of(one))}
        ids = {ledger_name(one.id): one.id for one in disbursements}
        taken = select(payments.c.id).where(among(self.tx.conn, payments.c.id, list(ids)))
        for id in self.tx.execute(taken).scalars():
            faults[ids[id]] = (
                f"Another payment has its id, {id}. Cancel it, and pay it in another way if need be."
            )
        return faults

    def funds(self) -> Funds | None:
        """None without a statement."""
        conn = self.tx.conn
        balance = latest_balance(conn, self.account_number)
        if balance is None:
            return None
        reservations = select(total(envelopes.c.reserved_cents)).where(
            envelopes.c.account == self.account_number
        )
        committed = efts_awaiting_statement(conn, self.account_number) + self._unsent_cents(conn)
        return Funds(balance.date, balance.closing_cents, conn.execute(reservations).scalar_one(), committed)

    def check_funds(self, envelope: Envelope, cents: int) -> None:
        funds, account = self.funds(), f"Account {mask(self.account_number)}"
        if funds is None:
            raise Declined("no_statement", f"{account} has no statement yet, so no funds are known.")
        if funds.available < cents:
            raise Declined(
                "insufficient_funds",
                f"{account} has {rand(funds.available)} of the {rand(cents)} needed: {funds.describe()}.",
            )

    def block_funds(self, envelope: Envelope, cents: int) -> str:
        self.check_funds(envelope, cents)
        key = find_envelope(self.tx.conn, envelope.id).pk
        change_envelope(self.tx, key, reserved_cents=cents)
        return f"reservation-{key}"

    def disburse(self, envelope: Envelope, disbursements: Sequence[Disbursement]) -> None:
        stored = find_envelope(self.tx.conn, envelope.id)
        beyond_reservation = sum(one.amount_cents for one in disbursements) - stored.reserved_cents
        if beyond_reservation > 0:
            # They were resolved late, after what was reserved for them had been released.
            self.check_funds(envelope, beyond_reservation)
        change_envelope(self.tx, stored.pk, reserved_cents=max(-beyond_reservation, 0))
        terms = RequestTerms(self.profile, "eft", self.account, None, ledger_name(envelope.id))
        queue = Queue(self.tx, self.settings, "envelope", _refuse)
        queue.add(terms, [_row(one) for one in disbursements])
        first, last = queue.request(terms).span
        queue.finish(f"Disbursed from envelope {envelope.id}")
        if self.settings.approvals:
            efts = subject_numbered(self.tx.conn, queue.request(terms).pk)
            inherit(self.tx, self.settings, efts, subject_of(self.settings, self.tx.conn, stored))
        keys = zip(disbursements, range(first, last + 1), strict=True)
        self.tx.execute(_LINK, [{"named": one.id, "payment_pk": key} for one, key in keys])

    def _unsent_cents(self, conn: Connection) -> int:
        """Pending and held EFTs from this account, in whichever profile."""
        unsent = select(total(payments.c.amount_cents)).where(
            payments.c.pk.between(bindparam("first"), bindparam("last")),
            payments.c.status.in_(["pending", "held"]),
        )
        waiting = select(requests).where(requests.c.kind == "eft")
        # A query for each status, so that each has its index.
        found = {
            request.pk: request_span(request.pk, request.size)
            for status in ("pending", "held")
            for request in all_rows(conn, Request, waiting.where(has_any(status)))
            if self._is_from_this_account(request)
        }
        return sum(
            conn.execute(unsent, {"first": first, "last": last}).scalar_one()
            for first, last in found.values()
        )

    def _is_from_this_account(self, request: Request) -> bool:
        profile = self.settings.profiles.get(request.profile)
        named = profile.accounts.get(request.account) if profile and request.account else None
        number: str = named.account_number if named else request.own_account or ""
        return number.lstrip("0") == self.account_number


def take_over_recovered(tx: Transaction, envelope: tables.Envelope) -> bool:
    """After a restore, `recover` brings back EFTs of disbursements that this ledger has still to pay."""
    recovered = requests_of(envelope).where(requests.c.origin == "adopted")
    request_keys = tx.execute(recovered).scalars().all()
    if not request_keys:
        return False
    names = select(disbursements.c.pk, disbursements.c.id, disbursements.c.amount_cents)
    unpaid = in_state(envelope.pk, [*WAITING, State.CANCELLED])
    waiting = tx.execute(names.where(unpaid)).all()
    count = 0
    for start in range(0, len(waiting), BATCH_SIZE):
        wanted = {ledger_name(row.id): row for row in waiting[start : start + BATCH_SIZE]}
        sent = select(payments).where(among(tx.conn, payments.c.id, list(wanted)))
        changes = [
            {"key": wanted[payment.id].pk, "state": State.DISBURSED, "note": None, "payment_pk": payment.pk}
            for payment in tx.execute(sent)
            if payment.request_pk in request_keys and payment.amount_cents == wanted[payment.id].amount_cents
        ]
        change_each(tx, changes)
        count += len(changes)
    if count:
        text = f"Envelope {envelope.id}: {plural(count, 'disbursement')} went to the bank before the restore"
        record(tx, envelope, "recovered", text, count=count)
    return count > 0


def _fault_of(one: Disbursement) -> str | None:
    kind = one.address.get("fa_type", "BANK_ACCOUNT")
    if kind.upper() != "BANK_ACCOUNT":
        return f"Its address is of type {excerpt(kind)}, and an EFT needs a bank account."
    for part, read in _PARTS.items():
        try:
            read(one.address.get(part))
        except fields.BadValue as error:
            return f"Its address's {part} {error}"
    try:
        fields.reference(one.narrative)
    except fields.BadValue as error:
        return f"Its narrative {error}"
    return None


def _row(one: Disbursement) -> PaymentRow:
    return PaymentRow(
        row=0,
        id=ledger_name(one.id),
        kind="eft",
        account_name=one.beneficiary_name,
        bank_name=fields.bank_name(one.beneficiary_name),
        branch_code=fields.branch_code(one.address["branch_code"]),
        account_number=fields.account_number(one.address["account_number"]),
        account_type=fields.account_type(one.address.get("account_type")),
        amount_cents=one.amount_cents,
        reference=fields.reference(one.narrative),
        date=None,
        request=None,
        from_account=None,
        profile=None,
    )


def _refuse(row: int, column: str, value: object, text: str) -> None:
    raise Declined("id_taken", f"The payment id {value} {text}")
