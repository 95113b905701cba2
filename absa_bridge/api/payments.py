"""`/v1/requests` and `/v1/payments`."""

import datetime as dt
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from absa_bridge.actors import Actor
from absa_bridge.api import responses
from absa_bridge.api.auth import Body, Reader, Submitter, TheBridge
from absa_bridge.api.group_commit import GroupCommitter
from absa_bridge.api.openapi import takes
from absa_bridge.bridge import Bridge
from absa_bridge.errors import NotFound
from absa_bridge.formats.common import Kind
from absa_bridge.intake.request_schema import PaymentRequest, parse_body
from absa_bridge.ledger.payment_queries import Filter
from absa_bridge.ledger.statuses import Status
from absa_bridge.operations import payments, requests
from absa_bridge.payments import fields
from absa_bridge.readers import cells
from absa_bridge.readers.problems import escaped, shown

LARGEST_PAGE = 1000

router = APIRouter(prefix="/v1", tags=["payments"])

# Writes take turns anyway. Waiting here, they hold no thread that a read could use during a long import.
_ONE_WRITER = CapacityLimiter(1)

Day = Annotated[dt.date, BeforeValidator(fields.day)]
Id = Annotated[str, BeforeValidator(fields.identifier)]


class Listing(BaseModel):
    # A misspelt filter would list everything, and its caller might act on that.
    model_config = ConfigDict(extra="forbid")

    status: Status | None = None
    kind: Kind | None = None
    request: Id | None = None
    account_number: Annotated[str, BeforeValidator(fields.account_number)] | None = None
    from_account: Id | None = None
    profile: Id | None = None
    first_day: Day | None = Field(None, alias="from", description="Of the action date, or the day it is due.")
    last_day: Day | None = Field(None, alias="to")
    limit: int = Field(100, ge=1, le=LARGEST_PAGE)
    cursor: str = Field("0", pattern=r"^[0-9]{1,18}$", description="The last page's `next_cursor`.")


class Cancellation(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: Annotated[str, BeforeValidator(lambda value: escaped(cells.text(value, "a reason")))] = Field(
        "Cancelled over REST", description="It goes into the audit trail."
    )


@router.post(
    "/requests",
    status_code=201,
    response_model=responses.RequestSummary,
    responses={
        200: {"model": responses.RequestSummary, "description": "The same request was stored before."}
    },
    openapi_extra=takes(PaymentRequest),
)
async def submit_request(request: Request, actor: Submitter, body: Body) -> JSONResponse:
    """Stores a request, all or none. It is safe to send again: 409 means the same id with other content."""
    committer: GroupCommitter = request.app.state.committer
    receipt = await committer.submit(actor, body)
    return JSONResponse(receipt.summary, 201 if receipt.created else 200)


@router.get("/requests/{id:path}", response_model=responses.RequestWithPayments)
def get_request(bridge: TheBridge, actor: Reader, id: str) -> JSONResponse:
    """A request with its first 1,000 payments. `/v1/payments?request=ID&cursor=…` has the rest."""
    return JSONResponse(requests.show_request(bridge, actor, _as_stored(id), limit=LARGEST_PAGE))


@router.get("/payments", response_model=responses.Page)
def list_payments(bridge: TheBridge, actor: Reader, listing: Annotated[Listing, Query()]) -> JSONResponse:
    """In the order received."""
    wanted = Filter(**listing.model_dump(exclude={"limit", "cursor"}))
    page = payments.page_of_payments(bridge, actor, wanted, after=int(listing.cursor), limit=listing.limit)
    return JSONResponse(page)


@router.get("/payments/{id:path}", response_model=responses.PaymentWithHistory)
def get_payment(bridge: TheBridge, actor: Reader, id: str) -> JSONResponse:
    return JSONResponse(payments.show_payment(bridge, actor, _as_stored(id)))


@router.post(
    "/payments/{id:path}/cancel",
    response_model=responses.Payment,
    openapi_extra=takes(Cancellation, required=False),
)
async def cancel_payment(bridge: TheBridge, actor: Submitter, body: Body, id: str) -> JSONResponse:
    """Cancels a pending or held payment. It is safe to send again; 409 means that it is too late."""
    return await to_thread.run_sync(_cancel, bridge, actor, body, _as_stored(id), limiter=_ONE_WRITER)


def _cancel(bridge: Bridge, actor: Actor, body: bytes, id: str) -> JSONResponse:
    reason = parse_body(Cancellation, body.strip() or b"{}").reason
    return JSONResponse(payments.cancel_payment(bridge, actor, id, reason))


def _as_stored(id: str) -> str:
    """Cleaned as it was when it came in, so that the caller's own spelling finds it."""
    try:
        return fields.identifier(id)
    except fields.BadValue:
        raise NotFound(f"Nothing can have the id {shown(id)}.", code="impossible_id") from None
