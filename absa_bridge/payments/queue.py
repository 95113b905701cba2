"""Stores validated payments. Every way in ends here: files, REST, Kafka and envelopes."""

import datetime as dt
import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import Select, bindparam, func, insert, select, update

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.common import Kind
from absa_bridge.ledger.columns import among, among_keys, insert_columns
from absa_bridge.ledger.key_ranges import Span, request_of, request_span, spans_of
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import GRACE, STRIDE, Payment, events, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import record_status
from absa_bridge.payments.all_or_none import store_new
from absa_bridge.payments.approval.changes import submitted
from absa_bridge.payments.approval.efts import subject_numbered
from absa_bridge.payments.batch import Batch, Given, RequestTerms
from absa_bridge.payments.guards import Guard, GuardCheck
from absa_bridge.payments.look_alikes import requests_with_twins
from absa_bridge.payments.row import PaymentRow
from absa_bridge.payments.seal import NewSeal, store_new_seals
from absa_bridge.payments.tables import NEXT_NUMBER
from absa_bridge.settings.model import Settings

Origin = Literal["file", "rest", "kafka", "envelope", "adopted"]
Complain = Callable[[int, str, object, str], None]
"""Is told a row, a column, the value and what is wrong."""

RESCHEDULED = "request.rescheduled"
DETAILS = ("amount_cents", "branch_code", "account_number", "account_type", "account_name", "reference")
CODES = ("payee", "ledger_code", "id_number")
_OPEN = insert(requests).values(pk=NEXT_NUMBER).returning(requests.c.pk)
_CLOSE = update(requests).where(requests.c.pk == bindparam("key"))


class _Known(NamedTuple):
    """A stored payment, with its request's terms."""

    pk: int
    id: str
    request_pk: int
    status: str
    contra_pk: int | None
    amount_cents: int
    branch_code: str
    account_number: str
    account_type: int
    account_name: str
    reference: str
    bank_name: str
    payee: str | None
    ledger_code: str | None
    id_number: str | None
    profile: str
    kind: str
    account: str | None
    date: dt.date | None
    origin: str
    layout: str | None
    request: str


_KNOWN = select(
    *((payments if name in Payment._fields else requests).c[name] for name in _Known._fields[:-1]),
    requests.c.name,
).join_from(payments, requests, requests.c.pk == payments.c.request_pk)
_ID_BETWEEN = (
    select(payments.c.pk).where(payments.c.id.between(bindparam("first"), bindparam("last"))).limit(1)
)


@cache
def _count_of_ids(dialect: str) -> Select[int]:
    """Built once, because building a statement costs more than running it for a REST request's few ids."""
    return select(func.count()).where(among_keys(dialect, payments.c.id))


class BadTerm(InvalidInput):
    """A request names something that the settings do not have. Its text follows the value."""

    def __init__(self, column: str, text: str) -> None:
        super().__init__(text, code="bad_term")
        self.column = column


def terms_for(
    settings: Settings,
    profile: str | None,
    kind: Kind,
    from_account: str | None,
    date: dt.date | None,
    name: str | None,
) -> RequestTerms:
    try:
        profile = settings.pick_profile(profile)
    except InvalidInput:
        fault = "is not a profile" if profile else "is missing"
        raise BadTerm("profile", f"{fault}. Use one of: {', '.join(settings.profiles)}.") from None
    chosen = settings.profiles[profile]
    if kind not in chosen.services:
        raise BadTerm("kind", f"is not a service of profile {profile}. Add it to the settings.")
    account = from_account or chosen.services[kind].account
    if account not in chosen.accounts:
        alike = [known for known in chosen.accounts if known.casefold() == account.casefold()]
        if len(alike) != 1:
            names = ", ".join(chosen.accounts)
            raise BadTerm("from_account", f"is not an account of profile {profile}. Use one of: {names}.")
        account = alike[0]
    return RequestTerms(profile, kind, account, date, name)


@dataclass
class NewRequest:
    pk: int
    name: str
    terms: RequestTerms
    size: int = 0
    cents: int = 0
    needs_approval: bool = False
    has_payees: bool = False
    seal: NewSeal = field(default_factory=NewSeal, compare=False, repr=False)

    @property
    def span(self) -> Span:
        """Its payments' keys, in the order given."""
        return request_span(self.pk, self.size)


@dataclass
class Queued:
    requests: list[NewRequest] = field(default_factory=list)
    skipped: int = 0
    skipped_cents: int = 0
    sent_rows: Counter[int] = field(default_factory=Counter)
    """How many skipped rows went to the bank under each contra, by its key."""
    sent_cents: Counter[int] = field(default_factory=Counter)
    held: int = 0
    ended: list[tuple[str, str]] = field(default_factory=list)
    """Ids and statuses of skipped payments that are rejected or cancelled: the first 50."""
    ended_count: int = 0

    @property
    def count(self) -> int:
        return sum(request.size for request in self.requests)

    @property
    def cents(self) -> int:
        return sum(request.cents for request in self.requests)


class Queue:
    """Add the payments, and then `finish`. If `complain` was called, let the transaction fail.

    Only `finish` writes to the audit trail, so a savepoint can undo `add`.
    """

    def __init__(
        self,
        tx: Transaction,
        settings: Settings,
        origin: Origin,
        complain: Complain,
        layout: str | None = None,
    ) -> None:
        self.tx = tx
        self.settings = settings
        self.origin = origin
        self.complain = complain
        self.layout = layout
        self.queued = Queued()
        self._requests: dict[RequestTerms, NewRequest] = {}
        self._doubt: str | None = None
        self._earlier_dates = cache(self._find_earlier_dates)

    def add(self, terms: RequestTerms, rows: Sequence[PaymentRow]) -> None:
        self.add_batch(Batch.of([(terms, row) for row in rows]))

    def add_batch(self, batch: Batch) -> None:
        """Stores the rows whose ids are new. Known ones are skipped, or complained of."""
        ids = batch.payments.id
        if ids and len(set(ids)) == len(ids) and not self._knows_any(ids):
            self._store(batch)
        else:
            store_new(batch.given(), ids, self._find, self._store_rows, self._skip_or_refuse)

    def request(self, terms: RequestTerms) -> NewRequest:
        return self._requests.get(terms) or self._open(terms)

    def finish(self, text: str, doubt: str | None = None) -> Queued:
        """Records the requests, with `text` as the first line of their history, and runs the guards.

        A `doubt` about them all is added to the reason of every hold. End with `hold_rest`.
        """
        self._doubt = doubt
        checks: dict[str, GuardCheck] = {}
        with_twins = requests_with_twins(self.tx.conn, [request.span for request in self.queued.requests])
        for request in self.queued.requests:
            profile = request.terms.profile
            sizes = {"key": request.pk, "name": request.name, "size": request.size, "pending": request.size}
            if self.layout:
                sizes |= {"layout": self.layout, "import_pk": self.queued.requests[0].pk}
            self.tx.execute(_CLOSE, sizes | {"pending_cents": request.cents})
            self.tx.tally[profile, "pending"] += request.size
            self.tx.tally_cents[profile, "pending"] += request.cents
            data = {"from": {}, "count": request.size, "cents": request.cents, "text": text}
            record_status(self.tx, "pending", [request.span], data, profile)
            if self.origin != "adopted":
                guard_check = checks.setdefault(
                    profile, GuardCheck(self.tx, self.settings.guards, profile, doubt)
                )
                guard_check.on_receipt(
                    request.terms.kind,
                    request.span,
                    may_have_twins=with_twins is None or request.pk in with_twins,
                    may_have_payees=request.has_payees,
                )
        store_new_seals(self.tx, {request.pk: request.seal for request in self.queued.requests})
        self.queued.held = sum(guard_check.held for guard_check in checks.values())
        # An envelope was approved as a whole, and another system has sent what is adopted.
        if self.settings.approvals and self.origin not in ("envelope", "adopted"):
            for request in self.queued.requests:
                subject = subject_numbered(self.tx.conn, request.pk)
                request.needs_approval = submitted(self.tx, self.settings, subject, request.cents)
        return self.queued

    def hold_new(self, column: Literal["id", "source_row"], values: Sequence[object], why: str) -> None:
        """After `finish`: holds the new payments that have one of these values."""
        if not (values and self.queued.requests):
            return
        profiles = {request.pk: request.terms.profile for request in self.queued.requests}
        is_new = payments.c.pk >= self.queued.requests[0].span[0]
        these = select(payments.c.pk).where(is_new, among(self.tx.conn, payments.c[column], values))
        keys: dict[str, list[int]] = {}
        for key in self.tx.conn.scalars(these).all():
            keys.setdefault(profiles[request_of(key)], []).append(key)
        for profile, new in keys.items():
            self._hold(profile, spans_of(sorted(new)), why)

    def hold_rest(self, why: str) -> None:
        """Holds every new payment that is still pending. Last, so that it hides no other reason."""
        spans: dict[str, list[Span]] = {}
        for request in self.queued.requests:
            spans.setdefault(request.terms.profile, []).append(request.span)
        for profile, new in spans.items():
            self._hold(profile, new, why)

    def _hold(self, profile: str, spans: list[Span], why: str) -> None:
        guard_check = GuardCheck(self.tx, self.settings.guards, profile, self._doubt)
        guard_check.hold(spans, why, Guard.DOUBTFUL_FILE.value)
        self.queued.held += guard_check.held

    def _store_rows(self, new: Sequence[Given]) -> None:
        self._store(Batch.of(new))

    def _store(self, batch: Batch) -> None:
        new = batch.payments
        keys: list[int] = []
        request_pks: list[int] = []
        for terms, part in batch.parts():
            request, size = self.request(terms), part.stop - part.start
            first = request.pk * STRIDE + request.size + 1
            keys += range(first, first + size)
            request_pks += [request.pk] * size
            request.seal.add(batch.seal_lines[part])
            request.size += size
            request.cents += sum(new.amount_cents[part])
            request.has_payees = request.has_payees or any(new.payee[part])
        columns: dict[str, Sequence[object]] = {
            "pk": keys,
            "request_pk": request_pks,
            "status": ["pending"] * len(keys),
            "fingerprint": batch.fingerprints,
            "source_row": new.row,
        }
        columns |= {name: getattr(new, name) for name in ("id", "bank_name", *DETAILS)}
        columns |= {name: getattr(new, name) for name in CODES if any(getattr(new, name))}
        if self.origin == "envelope":
            # It declared its count and total, so look-alikes in it are meant.
            columns["cleared"] = [Guard.DUPLICATE.value] * len(keys)
        insert_columns(self.tx.conn, payments, columns)

    def _open(self, terms: RequestTerms) -> NewRequest:
        values = terms._asdict() | {
            "name": terms.name or "",
            "origin": self.origin,
            "received_at": self.tx.now,
            "expected_at": self.tx.now + GRACE,
            "waiting_since": max(self.tx.now.date(), terms.date or dt.date.min),
        }
        pk = self.tx.execute(_OPEN, values).scalar_one()
        request = self._requests[terms] = NewRequest(pk, terms.name or f"request-{pk}", terms)
        self.queued.requests.append(request)
        return request

    def _knows_any(self, ids: Sequence[str]) -> bool:
        conn = self.tx.conn
        # Most files number their ids on from the last. Only SQLite is sure to sort them as Python does.
        if conn.dialect.name == "sqlite" and not conn.scalar(
            _ID_BETWEEN, {"first": min(ids), "last": max(ids)}
        ):
            return False
        return bool(conn.scalar(_count_of_ids(conn.dialect.name), {"keys": list(ids)}))

    def _find(self, ids: Sequence[str]) -> dict[str, _Known]:
        found = all_rows(self.tx.conn, _Known, _KNOWN.where(among(self.tx.conn, payments.c.id, ids)))
        return {payment.id: payment for payment in found}

    def _skip_or_refuse(self, given: Given, known: _Known) -> None:
        terms, row = given
        if not self.tx.actor.sees(known.profile):
            # Naming what differs would confirm a guess at its account or amount.
            self.complain(row.row, "id", row.id, "is taken by another profile's payment. Give it a new id.")
            return
        if self.layout and self.queued.requests and known.request_pk >= self.queued.requests[0].pk:
            # The export means two payments, even if they are the same, and skipping one would lose it.
            text = "is made from an earlier row too. Add a column that tells them apart to the layout's id."
            self.complain(row.row, "id", row.id, text)
            return
        if self.layout:
            # The request is named after the file, and the next export may have another name.
            terms = terms._replace(name=None)
        if terms.date != known.date and terms.date in self._earlier_dates(known.request_pk):
            terms = terms._replace(date=known.date)
        differences = _differences(terms, row, known._asdict())
        if differences and not any(
            not _differences(terms, row, old) for old in self._before_corrections(known)
        ):
            text = (
                f"is taken by a payment with another {', '.join(differences)}. "
                "If this is that payment, leave it out. If it is another, give it a new id."
            )
            if self.layout and known.status in ("pending", "held"):
                # A layout's ids change only all together, which would queue every row again.
                text = (
                    f"is taken by an unsent payment with another {', '.join(differences)}. If the export was "
                    "revised, correct or reschedule that payment, or cancel its whole request and import "
                    "with another value. If it is another period's, check the value that you set."
                )
            self.complain(row.row, "id", row.id, text)
            return
        self.queued.skipped += 1
        self.queued.skipped_cents += row.amount_cents
        if known.contra_pk is not None:
            self.queued.sent_rows[known.contra_pk] += 1
            self.queued.sent_cents[known.contra_pk] += row.amount_cents
        if known.status in ("rejected", "cancelled"):
            self.queued.ended_count += 1
            if len(self.queued.ended) < 50:
                self.queued.ended.append((row.id, known.status))

    def _before_corrections(self, known: _Known) -> list[dict[str, Any]]:
        """The caller's own file still has the details that were corrected since."""
        corrections = select(events.c.data).where(
            events.c.request_pk == known.request_pk,
            events.c.payment_pk == known.pk,
            events.c.kind == "payment.corrected",
        )
        versions = [known._asdict()]
        for data in self.tx.execute(corrections.order_by(events.c.pk.desc())).scalars():
            versions.append(versions[-1] | json.loads(data)["before"])
        return versions[1:]

    def _find_earlier_dates(self, request_pk: int) -> list[dt.date | None]:
        """It also still has the date from before the request was given another."""
        moves = select(events.c.data).filter_by(request_pk=request_pk, payment_pk=None, kind=RESCHEDULED)
        days = (json.loads(data)["before"] for data in self.tx.execute(moves).scalars())
        return [day and dt.date.fromisoformat(day) for day in days]


def _differences(terms: RequestTerms, row: PaymentRow, known: dict[str, Any]) -> list[str]:
    given: dict[str, object] = {name: getattr(row, name) for name in DETAILS}
    given |= {"profile": terms.profile, "kind": terms.kind}
    if known["origin"] == "adopted":
        # It was recovered from an INPUT file, which keeps no more than the bank needs.
        given |= {"account_name": row.bank_name.rstrip(), "account_number": row.account_number.lstrip("0")}
    else:
        given |= {"account": terms.account, "date": terms.date, "request": terms.name or known["request"]}
    if known["layout"] and row.bank_name == known["bank_name"]:
        # An export may spell a name in capitals one day, and the bank gets the same.
        del given["account_name"]
    # No code changes what is paid, so one that only one side has is no difference.
    given |= {name: getattr(row, name) for name in CODES if getattr(row, name) and known[name]}
    if row.id_number and known["status"] in ("pending", "held") and known["origin"] != "adopted":
        # Skipping the row would let its sender believe that the account will be verified.
        given["id_number"] = row.id_number
    columns = {"amount_cents": "amount", "account": "from_account"}
    return [columns.get(name, name) for name, value in given.items() if known[name] != value]
