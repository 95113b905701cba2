"""Stores validated payments. Every way in ends here: files, REST, Kafka and envelopes."""

import datetime as dt
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, NamedTuple

from sqlalchemy import bindparam, insert, select, update

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.common import Kind
from absa_bridge.ledger.columns import among, insert_many
from absa_bridge.ledger.fingerprints import fingerprint
from absa_bridge.ledger.key_ranges import Span, request_span, spans_of
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import GRACE, STRIDE, Payment, events, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import record_status
from absa_bridge.payments.all_or_none import store_new
from absa_bridge.payments.approval.changes import submitted
from absa_bridge.payments.approval.efts import subject_numbered
from absa_bridge.payments.guards import Guard, GuardCheck
from absa_bridge.payments.row import PaymentRow
from absa_bridge.payments.seal import NewSeal
from absa_bridge.payments.tables import NEXT_NUMBER
from absa_bridge.readers import limits
from absa_bridge.settings.model import Settings

Origin = Literal["file", "rest", "kafka", "envelope", "adopted"]
Complain = Callable[[int, str, object, str], None]
"""Is told a row, a column, the value and what is wrong."""

RESCHEDULED = "request.rescheduled"
DETAILS = ("amount_cents", "branch_code", "account_number", "account_type", "account_name", "reference")
CODES = ("payee", "ledger_code", "id_number")
_COLUMNS = ("pk", "id", "request_pk", "status", *DETAILS, "bank_name", "fingerprint", "cleared", "source_row")
_PAYEE, _LEDGER_CODE, _ID_NUMBER = (itemgetter(PaymentRow._fields.index(name)) for name in CODES)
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
# Built once, because building a statement costs more than running it for a REST request's few ids.
FEW = 100
_KNOWN_OF_FEW = _KNOWN.where(payments.c.id.in_(bindparam("ids", expanding=True)))


class RequestTerms(NamedTuple):
    """What the payments of one request share. Without a name, the request gets one from its key."""

    profile: str
    kind: Kind
    account: str | None
    date: dt.date | None
    name: str | None


Batch = Mapping[RequestTerms, Sequence[tuple[Any, ...]]]
"""Some thousands of rows with the fields of `PaymentRow`, by request."""
_Given = tuple[RequestTerms, tuple[Any, ...]]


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
    """Call `add` for each batch and then `finish`. If `complain` was called, let the transaction fail.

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

    def add(self, batch: Batch) -> None:
        """Stores the rows whose ids are new. Known ones are skipped, or complained of."""
        rows = [(terms, row) for terms, rows in batch.items() for row in rows]
        store_new(rows, [row[1] for _, row in rows], self._find, self._store, self._skip_or_refuse)

    def request(self, terms: RequestTerms) -> NewRequest:
        return self._requests.get(terms) or self._open(terms)

    def finish(self, text: str, doubt: str | None = None) -> Queued:
        """Records the requests, with `text` as the first line of their history, and runs the guards.

        A `doubt` about them all is added to the reason of every hold. End with `hold_rest`.
        """
        self._doubt = doubt
        checks: dict[str, GuardCheck] = {}
        for request in self.queued.requests:
            profile = request.terms.profile
            sizes = {"key": request.pk, "name": request.name, "size": request.size, "pending": request.size}
            if self.layout:
                sizes |= {"layout": self.layout, "import_pk": self.queued.requests[0].pk}
            self.tx.execute(_CLOSE, sizes | {"pending_cents": request.cents})
            request.seal.store(self.tx, request.pk)
            self.tx.tally[profile, "pending"] += request.size
            self.tx.tally_cents[profile, "pending"] += request.cents
            data = {"from": {}, "count": request.size, "cents": request.cents, "text": text}
            record_status(self.tx, "pending", [request.span], data, profile)
            if self.origin != "adopted":
                guard_check = checks.setdefault(
                    profile, GuardCheck(self.tx, self.settings.guards, profile, doubt)
                )
                guard_check.on_receipt(request.terms.kind, request.span, may_have_payees=request.has_payees)
        self.queued.held = sum(guard_check.held for guard_check in checks.values())
        # An envelope was approved as a whole, and another system has sent what is adopted.
        if self.settings.approvals and self.origin not in ("envelope", "adopted"):
            for request in self.queued.requests:
                subject = subject_numbered(self.tx.conn, request.pk)
                request.needs_approval = submitted(self.tx, self.settings, subject, request.cents)
        return self.queued

    def hold_new(self, ids: list[str], why: str) -> None:
        """After `finish`: holds these payments, but for those that the ledger had before."""
        profiles = {request.pk: request.terms.profile for request in self.queued.requests}
        keys: dict[str, list[int]] = {}
        for start in range(0, len(ids), limits.BATCH_ROWS):
            these = among(self.tx.conn, payments.c.id, ids[start : start + limits.BATCH_ROWS])
            for key, request in self.tx.execute(select(payments.c.pk, payments.c.request_pk).where(these)):
                if request in profiles:
                    keys.setdefault(profiles[request], []).append(key)
        for profile, new in keys.items():
            self._hold(profile, spans_of(sorted(set(new))), why)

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

    def _store(self, new: Sequence[_Given]) -> None:
        # An envelope declared its count and total, so look-alikes in it are meant.
        cleared = Guard.DUPLICATE.value if self.origin == "envelope" else 0
        values: list[tuple[object, ...]] = []
        # Plain tuples, with the fields of `PaymentRow`: this runs for every row of a full day.
        for terms, group in groupby(new, itemgetter(0)):
            rows = [row for _, row in group]
            request = self.request(terms)
            pk = request.pk
            values += [
                (key, id, pk, "pending", cents, branch, account, type, name, reference, bank_name,
                 fingerprint(branch, account, cents, reference), cleared, number)
                for key, (number, id, _, name, bank_name, branch, account, type, cents, reference,
                          _, _, _, _, _, _, _)
                in enumerate(rows, pk * STRIDE + request.size + 1)
            ]  # fmt: skip
            request.seal.add([
                (key, branch, account, type, cents, reference, bank_name,
                 f"{id}\n{id_number}" if id_number else id, None)
                for key, (_, id, _, _, bank_name, branch, account, type, cents, reference,
                          _, _, _, _, _, _, id_number)
                in enumerate(rows, pk * STRIDE + request.size + 1)
            ])  # fmt: skip
            request.size += len(rows)
            request.cents += sum(row[8] for row in rows)
            request.has_payees = request.has_payees or any(map(_PAYEE, rows))
        given = [row for _, row in new]
        if any(map(_PAYEE, given)) or any(map(_LEDGER_CODE, given)) or any(map(_ID_NUMBER, given)):
            values = [value + row[-len(CODES) :] for value, row in zip(values, given, strict=True)]
            insert_many(self.tx.conn, payments, (*_COLUMNS, *CODES), values)
        else:
            insert_many(self.tx.conn, payments, _COLUMNS, values)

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

    def _find(self, ids: Sequence[str]) -> dict[str, _Known]:
        if len(ids) <= FEW:
            found = all_rows(self.tx.conn, _Known, _KNOWN_OF_FEW, {"ids": ids})
        else:
            found = all_rows(self.tx.conn, _Known, _KNOWN.where(among(self.tx.conn, payments.c.id, ids)))
        return {payment.id: payment for payment in found}

    def _skip_or_refuse(self, given: _Given, known: _Known) -> None:
        terms, row = given[0], PaymentRow(*given[1])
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
