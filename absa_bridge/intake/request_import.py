"""Stores a JSON request, whether it came over REST or Kafka."""

from contextlib import suppress
from typing import NamedTuple

from pydantic import ConfigDict, Field
from sqlalchemy import Connection, bindparam, func, select

from absa_bridge.errors import Conflict
from absa_bridge.intake.request_schema import InvalidRequest, PaymentRequest, parse_body, parse_request
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import Request, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.batch import RequestTerms
from absa_bridge.payments.queue import BadTerm, Origin, Queue, Queued, terms_for
from absa_bridge.payments.row import PaymentRow
from absa_bridge.readers.limits import MB
from absa_bridge.readers.problems import LISTED_ROWS, about, shown
from absa_bridge.settings.model import Settings

ORIGINS: dict[Origin, str] = {"rest": "Received over REST", "kafka": "Received from Kafka"}
# What may share a commit. They bound how long others wait, and PostgreSQL slows down beyond 64 savepoints.
GROUP_REQUESTS = 50
GROUP_BYTES = MB

_ONLY_NEW = (
    "Nothing was stored. Send only the payments that the ledger lacks, in a request with a new id: "
    "a known payment under a new id would be paid twice."
)
_NAMED = select(requests).where(requests.c.name == bindparam("name")).order_by(requests.c.pk)


class Submission(NamedTuple):
    id: str
    terms: RequestTerms
    rows: list[PaymentRow]


class _Head(PaymentRequest):
    """A request but for its payments, so that a fault in those hides none in its terms."""

    model_config = ConfigDict(extra="ignore")

    id: object = None  # type: ignore[assignment]
    date: object = None  # type: ignore[assignment]
    payments: object = Field(default=None)  # type: ignore[assignment]


def read_submission(settings: Settings, body: bytes, profile: str | None = None) -> Submission:
    """Raises `InvalidRequest` with every bad field. `profile` is for a request that names none."""
    try:
        request = parse_request(body)
    except InvalidRequest as error:
        faults = error.fields
        error.__traceback__ = error.__context__ = None  # They hold the parsed body.
        with suppress(InvalidRequest):
            faults = _bad_terms(settings, parse_body(_Head, body), profile) + faults
        raise InvalidRequest(faults) from None
    if faults := _bad_terms(settings, request, profile) + _repeated_ids(request):
        raise InvalidRequest(faults)
    return Submission(request.id, _terms(settings, request, profile), request.rows())


def _terms(settings: Settings, request: PaymentRequest, profile: str | None) -> RequestTerms:
    profile = request.profile or profile
    return terms_for(settings, profile, request.kind, request.from_account, request.date, request.id)


def _bad_terms(settings: Settings, request: PaymentRequest, profile: str | None) -> list[tuple[str, str]]:
    try:
        _terms(settings, request, profile)
    except BadTerm as fault:
        return [(fault.column, about(getattr(request, fault.column), str(fault)))]
    return []


def _repeated_ids(request: PaymentRequest) -> list[tuple[str, str]]:
    seen = set()
    faults = []
    for index, payment in enumerate(request.payments):
        if payment.id in seen:
            text = about(payment.id, "is in this request already. Give each payment its own id.")
            faults.append((f"payments.{index}.id", text))
        seen.add(payment.id)
    return faults


def store(tx: Transaction, settings: Settings, submission: Submission, origin: Origin) -> Queued:
    """A `Conflict` leaves the transaction as it was, so that requests can share one."""
    namesakes = requests_named(tx.conn, submission.id)
    taken: list[str] = []

    def complain(row: int, column: str, value: object, text: str) -> None:
        taken.append(f"payments.{row - 1}.{column}: {about(value, text)}")

    queue = Queue(tx, settings, origin, complain)
    tx.conn.exec_driver_sql("SAVEPOINT request")
    try:
        queue.add(submission.terms, submission.rows)
        if taken:
            raise Conflict("\n".join([*taken[:LISTED_ROWS], "Nothing was stored."]), code="payment_id_taken")
        if namesakes or queue.queued.skipped:
            _check_repeat(tx.conn, submission, namesakes, new=queue.queued.count)
    except Conflict:
        tx.conn.exec_driver_sql("ROLLBACK TO SAVEPOINT request")
        raise
    return queue.finish(ORIGINS[origin])


def requests_named(conn: Connection, name: str) -> list[Request]:
    """Oldest first. Files may use a name again, and a restore may leave one request in several parts."""
    return all_rows(conn, Request, _NAMED, {"name": name})


def _check_repeat(conn: Connection, submission: Submission, namesakes: list[Request], *, new: int) -> None:
    """Each known payment is as it was. This checks that together they are the whole of the known request."""
    ids = among(conn, payments.c.id, [row.id for row in submission.rows])
    counting = select(payments.c.request_pk, func.count()).where(ids).group_by(payments.c.request_pk)
    shares = {row[0]: row[1] for row in conn.execute(counting)}
    parts = [one for one in namesakes if one.pk in shares or one.origin in ORIGINS]
    if sum(shares.get(part.pk, 0) for part in parts) + new < len(submission.rows):
        raise Conflict(f"A payment's id is taken by another request. {_ONLY_NEW}", code="payment_id_taken")
    # A request that was recovered from its INPUT files lacks the payments that had not gone yet.
    may_grow = all(part.origin == "adopted" for part in parts)
    if not parts or any(shares.get(part.pk) != part.size for part in parts) or (new and not may_grow):
        raise Conflict(
            f"The id {shown(submission.id)} is taken by a request with other payments. {_ONLY_NEW}",
            code="request_id_taken",
        )
