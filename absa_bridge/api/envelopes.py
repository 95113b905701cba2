"""`/v1/envelopes`."""

import datetime as dt
from typing import Annotated, Any, cast

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, ValidationInfo, WithJsonSchema

from absa_bridge.actors import Actor
from absa_bridge.api.auth import Body, Reader, Submitter, TheBridge
from absa_bridge.api.openapi import takes
from absa_bridge.api.payments import LARGEST_PAGE, Cancellation
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import intake, queries
from absa_bridge.envelopes.statuses import Status
from absa_bridge.intake.request_schema import IN_PARTS, Identifier, parse_body
from absa_bridge.operations import envelopes
from absa_bridge.payments import fields
from absa_bridge.readers import limits
from absa_bridge.settings.model import Settings

router = APIRouter(prefix="/v1/envelopes", tags=["envelopes"])

# Writes take turns anyway. Waiting here, they hold no thread that a read could use.
_ONE_WRITER = CapacityLimiter(1)
_REPEATED: dict[int | str, dict[str, Any]] = {200: {"description": "The same was stored before."}}
_TEXT_OR_NUMBER = WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}]})


def _total(value: object, info: ValidationInfo) -> int:
    return intake.total_for(cast(Settings, info.context), info.data.get("program", ""), value)


def _amount(value: object, info: ValidationInfo) -> int:
    return cast(intake.Rules, info.context).amount(value)


def _narrative(value: object, info: ValidationInfo) -> str:
    return cast(intake.Rules, info.context).narrative(value)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewEnvelope(_Strict):
    id: Identifier = Field(examples=["GRANT-2027-02"])
    program: Identifier = Field(description="A name under `envelopes.programs`.", examples=["GRANT"])
    cycle: Identifier = Field(examples=["2027-02"])
    date: Annotated[dt.date, BeforeValidator(fields.day)] = Field(description="Not before this day.")
    count: StrictInt = Field(ge=1, le=intake.MAX_COUNT)
    total: Annotated[int, BeforeValidator(_total), _TEXT_OR_NUMBER] = Field(examples=["370.00"])


class NewDisbursement(_Strict):
    id: Identifier = Field(description="Unique among all envelopes.", examples=["D1"])
    beneficiary_id: Identifier = Field(examples=["B1"])
    beneficiary_name: Annotated[str, BeforeValidator(fields.account_name)] = Field(examples=["A Naidoo"])
    amount: Annotated[int, BeforeValidator(_amount), _TEXT_OR_NUMBER] = Field(examples=["370.00"])
    narrative: Annotated[str, BeforeValidator(_narrative)] = Field(
        description="With the absa connector, up to 20 characters.", examples=["GRANT FEB"]
    )


class NewBatch(_Strict):
    disbursements: Annotated[list[NewDisbursement], IN_PARTS] = Field(
        min_length=1, max_length=limits.REQUEST_PAYMENTS
    )


class EnvelopeCancellation(Cancellation):
    # Never empty or null, which a caller's mistake would turn into the whole envelope.
    disbursements: Annotated[list[Identifier], IN_PARTS] = Field(
        default_factory=list,
        min_length=1,
        max_length=limits.REQUEST_PAYMENTS,
        description="Only these. Left out, the whole envelope.",
    )


class Paging(_Strict):
    limit: int = Field(100, ge=1, le=LARGEST_PAGE)
    cursor: str = Field("0", pattern=r"^[0-9]{1,18}$", description="The last page's `next_cursor`.")


class DisbursementPaging(Paging):
    status: Status | None = None


@router.post("", status_code=201, responses=_REPEATED, openapi_extra=takes(NewEnvelope))
async def create_envelope(bridge: TheBridge, actor: Submitter, body: Body) -> JSONResponse:
    """Declares an envelope. It is safe to send again: 409 means the same id with other content."""
    return await to_thread.run_sync(_create, bridge, actor, body, limiter=_ONE_WRITER)


def _create(bridge: Bridge, actor: Actor, body: bytes) -> JSONResponse:
    new = parse_body(NewEnvelope, body, bridge.settings)
    wanted = intake.Declaration(new.id, new.program, new.cycle, new.date, new.count, new.total)
    is_new = envelopes.create(bridge, actor, wanted)
    return JSONResponse(envelopes.get_envelope(bridge, actor, new.id), 201 if is_new else 200)


@router.get("")
def list_envelopes(bridge: TheBridge, actor: Reader, paging: Annotated[Paging, Query()]) -> JSONResponse:
    """In the order of their creation."""
    page = envelopes.list_envelopes(bridge, actor, after=int(paging.cursor), limit=paging.limit)
    return _paged("envelopes", page)


@router.post("/{id:path}/disbursements", status_code=201, responses=_REPEATED, openapi_extra=takes(NewBatch))
async def add_disbursements(bridge: TheBridge, actor: Submitter, body: Body, id: str) -> JSONResponse:
    """Adds them, all or none. 409 means a known id with other content, or more than was declared."""
    return await to_thread.run_sync(_add, bridge, actor, body, id, limiter=_ONE_WRITER)


def _add(bridge: Bridge, actor: Actor, body: bytes, id: str) -> JSONResponse:
    rules = envelopes.reading_rules(bridge, actor, id)
    entries = [
        intake.Entry(index, one.id, one.beneficiary_id, one.beneficiary_name, one.amount, one.narrative)
        for index, one in enumerate(parse_body(NewBatch, body, rules).disbursements)
    ]
    added = envelopes.add(bridge, actor, id, entries)
    is_complete = added.envelope.completed_at is not None
    answer = {"added": added.count, "skipped": added.skipped, "complete": is_complete}
    return JSONResponse(answer, 201 if added.count else 200)


@router.get("/{id:path}/disbursements")
def list_disbursements(
    bridge: TheBridge, actor: Reader, id: str, paging: Annotated[DisbursementPaging, Query()]
) -> JSONResponse:
    """In the order in which they were added."""
    after = int(paging.cursor)
    page = envelopes.list_disbursements(bridge, actor, id, paging.status, after=after, limit=paging.limit)
    return _paged("disbursements", page)


@router.post("/{id:path}/cancel", openapi_extra=takes(EnvelopeCancellation, required=False))
async def cancel_envelope(bridge: TheBridge, actor: Submitter, body: Body, id: str) -> JSONResponse:
    """It is safe to send again. `not_stopped` has what had gone already; 409 means that all had."""
    return await to_thread.run_sync(_cancel, bridge, actor, body, id, limiter=_ONE_WRITER)


def _cancel(bridge: Bridge, actor: Actor, body: bytes, id: str) -> JSONResponse:
    wanted = parse_body(EnvelopeCancellation, body.strip() or b"{}")
    result = envelopes.cancel(bridge, actor, id, wanted.disbursements, wanted.reason)
    outcome = {"not_stopped": queries.totals_json(result.not_stopped), "warnings": result.warnings()}
    return JSONResponse(envelopes.get_envelope(bridge, actor, id) | outcome)


@router.get("/{id:path}")
def get_envelope(bridge: TheBridge, actor: Reader, id: str) -> JSONResponse:
    """With its jobs' statuses and its batches."""
    return JSONResponse(envelopes.get_envelope(bridge, actor, id))


def _paged(name: str, page: envelopes.Page) -> JSONResponse:
    return JSONResponse({name: page.listed, "next_cursor": page.next_after and str(page.next_after)})
