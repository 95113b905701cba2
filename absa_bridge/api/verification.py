"""`/v1/verifications`."""

import datetime as dt
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from absa_bridge.actors import Actor
from absa_bridge.api.auth import Body, Reader, Submitter, TheBridge
from absa_bridge.api.openapi import takes
from absa_bridge.bridge import Bridge
from absa_bridge.intake.request_schema import Identifier, parse_body
from absa_bridge.operations import verification
from absa_bridge.payments import fields
from absa_bridge.verification.rules import EnquiryStatus
from absa_bridge.verification.store import NewEnquiry, as_json

router = APIRouter(prefix="/v1/verifications", tags=["verification"])

# So that calls which wait for a long import do not take all the threads.
_ONE_WRITER = CapacityLimiter(1)


class EnquiryRequest(BaseModel):
    """Asks whether an account belongs to the holder of an ID number."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: Identifier = Field(description="Unique among enquiries.", examples=["V1"])
    account_name: Annotated[str, BeforeValidator(fields.account_name)] = Field(
        description="The surname, or the company's name.", examples=["Naidoo"]
    )
    branch_code: Annotated[str, BeforeValidator(fields.branch_code)] = Field(examples=["250655"])
    account_number: Annotated[str, BeforeValidator(fields.verifiable_account)] = Field(
        description="Up to 18 digits.", examples=["62000000001"]
    )
    id_number: Annotated[str, BeforeValidator(fields.id_number)] = Field(
        description="Or a company's registration number.", examples=["2001/123456/07"]
    )
    initials: Annotated[str, BeforeValidator(fields.initials)] = Field(default="", examples=["A"])
    profile: Identifier | None = Field(default=None, description="Needed where several could be meant.")


class Enquiry(BaseModel):
    id: str
    status: EnquiryStatus
    results: dict[str, bool | None] = Field(description="Null where the bank has not said.")
    answer: str | None = Field(description="The results in words, or why it was rejected.")
    profile: str
    account_name: str
    branch_code: str
    account_number: str
    id_number: str
    initials: str
    codes: str | None = Field(description="The bank's result codes, two characters each.")
    created_at: dt.datetime
    changed_at: dt.datetime


class EnquiryPage(BaseModel):
    verifications: list[Enquiry]
    next: int | None = Field(description="The `after` of the next page.")


@router.post(
    "",
    status_code=201,
    response_model=Enquiry,
    responses={200: {"model": Enquiry, "description": "The same enquiry was stored before."}},
    openapi_extra=takes(EnquiryRequest),
)
async def create_enquiry(bridge: TheBridge, actor: Submitter, body: Body) -> JSONResponse:
    """Queues an enquiry. It is safe to send again: 409 means the same id with other values."""
    return await to_thread.run_sync(_create, bridge, actor, body, limiter=_ONE_WRITER)


def _create(bridge: Bridge, actor: Actor, body: bytes) -> JSONResponse:
    given = dict(parse_body(EnquiryRequest, body))
    profile = given.pop("profile")
    added = verification.add_enquiries(bridge, actor, [NewEnquiry(**given)], profile)
    stored = verification.get_enquiry(bridge, actor, given["id"])
    return JSONResponse(as_json(stored), 201 if added.created else 200)


@router.get("", response_model=EnquiryPage)
def list_enquiries(
    bridge: TheBridge,
    actor: Reader,
    status: EnquiryStatus | None = None,
    profile: str | None = None,
    after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
    limit: Annotated[int, Query(ge=1, le=verification.PAGE_SIZE)] = 100,
) -> JSONResponse:
    """Oldest first."""
    page = verification.list_enquiries(bridge, actor, profile=profile, status=status, after=after, size=limit)
    return JSONResponse({"verifications": list(map(as_json, page.enquiries)), "next": page.next})


@router.get("/{id:path}", response_model=Enquiry)
def get_enquiry(bridge: TheBridge, actor: Reader, id: str) -> JSONResponse:
    return JSONResponse(as_json(verification.get_enquiry(bridge, actor, id)))
