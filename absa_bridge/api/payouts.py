"""`/v1/payouts`."""

import datetime as dt
from typing import Annotated, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from absa_bridge.actors import Actor
from absa_bridge.api.auth import Body, Reader, Submitter, TheBridge
from absa_bridge.api.openapi import takes
from absa_bridge.api.payments import Cancellation
from absa_bridge.bridge import Bridge
from absa_bridge.intake.request_schema import Identifier, parse_body
from absa_bridge.operations import payouts
from absa_bridge.payouts import fields, intake, tables

router = APIRouter(prefix="/v1/payouts", tags=["payouts"])

# So that calls which wait for a long import do not take all the threads.
_ONE_WRITER = CapacityLimiter(1)


class PayoutRequest(BaseModel):
    """One payout to an IBAN."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: Identifier = Field(description="Unique among payouts.", examples=["PO-1"])
    iban: Annotated[str, BeforeValidator(fields.iban)] = Field(examples=["DE89370400440532013000"])
    amount_cents: Annotated[int, BeforeValidator(fields.amount_cents)] = Field(
        description=f"1 to {fields.MOST_CENTS:,}, in the currency's minor unit.", examples=[1999]
    )
    currency: Annotated[str, BeforeValidator(fields.currency)] = Field(examples=["EUR"])
    reference: Annotated[str, BeforeValidator(fields.reference)] = Field(
        description=f"Up to {fields.REFERENCE_LENGTH} characters.", examples=["Invoice 17"]
    )


class Payout(BaseModel):
    id: str
    iban: str
    amount_cents: int
    currency: str
    reference: str
    status: Literal["pending", "sent"]
    bank_ref: str | None
    created_at: dt.datetime
    sent_at: dt.datetime | None
    attempts: int
    unanswered: bool = Field(description="An attempt went unanswered, so the bank may have paid it.")
    last_error: str | None
    recorded: Literal["paid", "not_paid"] | None = Field(description="An operator's word on the outcome.")
    request: int | None = Field(description="The number of its request, by which it is approved.")
    approval: Literal["waiting", "approved", "declined"] | None = Field(description="Null if it needs none.")
    held: str | None = Field(description="Why it is held.")
    cancelled: str | None = Field(description="Why it was cancelled. It is then also recorded as not paid.")
    released_at: dt.datetime | None = Field(description="Its approval or release, which starts its 24 hours.")


@router.post(
    "",
    status_code=201,
    response_model=Payout,
    responses={200: {"model": Payout, "description": "The same payout was stored before."}},
    openapi_extra=takes(PayoutRequest),
)
async def create_payout(bridge: TheBridge, actor: Submitter, body: Body) -> JSONResponse:
    """Queues a payout for the next run. It is safe to send again: 409 means the same id with other values."""
    return await to_thread.run_sync(_create, bridge, actor, body, limiter=_ONE_WRITER)


def _create(bridge: Bridge, actor: Actor, body: bytes) -> JSONResponse:
    new = intake.NewPayout(**dict(parse_body(PayoutRequest, body)))
    payout, created = payouts.create(bridge, actor, new)
    return _answer(bridge, actor, payout, 201 if created else 200)


def _answer(bridge: Bridge, actor: Actor, payout: tables.Payout, status: int = 200) -> JSONResponse:
    ((_, shown),) = payouts.described(bridge, actor, [payout])
    return JSONResponse(shown, status)


@router.get("/{id:path}", response_model=Payout)
def get_payout(bridge: TheBridge, actor: Reader, id: str) -> JSONResponse:
    return _answer(bridge, actor, payouts.get_payout(bridge, actor, id))


@router.post("/{id:path}/cancel", response_model=Payout, openapi_extra=takes(Cancellation, required=False))
async def cancel_payout(bridge: TheBridge, actor: Submitter, body: Body, id: str) -> JSONResponse:
    """It is safe to send again; 409 means that it was sent, or that the bank may have paid it."""
    return await to_thread.run_sync(_cancel, bridge, actor, body, id, limiter=_ONE_WRITER)


def _cancel(bridge: Bridge, actor: Actor, body: bytes, id: str) -> JSONResponse:
    reason = parse_body(Cancellation, body.strip() or b"{}").reason
    return _answer(bridge, actor, payouts.cancel_payout(bridge, actor, id, reason))
