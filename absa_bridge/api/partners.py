"""`/g2p/`: the G2P Bridge's partner API, with OpenG2P's wrapper and its ways of refusing."""

import logging
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import orjson
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.types import Message

from absa_bridge.actors import Actor
from absa_bridge.api.auth import submitter_of
from absa_bridge.api.bodies import KEY_HOLDERS, STRANGERS
from absa_bridge.api.errors import RETRY_LATER, STATUSES, forget_frames
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes.partner.payloads import BadLines
from absa_bridge.envelopes.signatures import canonical
from absa_bridge.errors import BridgeError, Forbidden, InvalidInput, NotFound, Refused, Unavailable, describe
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.operations import bank_files, partners
from absa_bridge.operations.partners import BAD_SIGNATURE, Call
from absa_bridge.readers.exact_json import excess
from absa_bridge.readers.limits import JSON_VALUE_LENGTH, REQUEST_PAYMENTS
from absa_bridge.text import excerpt

router = APIRouter(prefix="/g2p", include_in_schema=False)

MOST_ENVELOPES = 100
# OpenG2P's 10 MiB, and room for the form around it.
UPLOAD_BYTES = 10 * 2**20 + 10_000
REFUSALS = (InvalidInput, Refused, NotFound, Forbidden)
# Anyone can make us parse a body, so only a few are parsed at once, and never on the threads of /v1.
_PARSERS = CapacityLimiter(2)
_ONE_WRITER = CapacityLimiter(1)

log = logging.getLogger(__name__)


class _Header(BaseModel):
    sender_app_mnemonic: str
    request_id: str


class _Body(BaseModel):
    request_payload: Any
    disbursement_batch_control_id: Any = None


class _Wrapper(BaseModel):
    request_header: _Header
    request_body: _Body


def _create_envelopes(bridge: Bridge, call: Call, body: _Body) -> object:
    return partners.create_envelopes(bridge, call, body.request_payload)


def _create_disbursements(bridge: Bridge, call: Call, body: _Body) -> object:
    lines = body.request_payload
    batch = body.disbursement_batch_control_id or lines[0].get("disbursement_batch_control_id")
    partners.create_disbursements(bridge, call, batch, lines)
    return _echo(lines, {})


def _cancel_envelope(bridge: Bridge, call: Call, body: _Body) -> object:
    first = body.request_payload[0]
    partners.cancel_envelope(bridge, call, first.get("id"))
    return [first | {"cancellation_status": "Cancelled"}]


def _cancel_disbursements(bridge: Bridge, call: Call, body: _Body) -> object:
    lines = body.request_payload
    partners.cancel_disbursements(bridge, call, [line.get("disbursement_id") for line in lines])
    return [line | {"cancellation_status": "CANCELLED"} for line in _echo(lines, {})]


def _echo(lines: list[Json], codes: dict[int, list[str]]) -> list[Json]:
    return [line | {"response_error_codes": codes.get(row, [])} for row, line in enumerate(lines)]


class _Route(NamedTuple):
    payload: TypeAdapter[Any]
    answer: Callable[[Bridge, Call, _Body], object]
    limiter: CapacityLimiter | None = _ONE_WRITER


def _question(payload: TypeAdapter[Any], ask: Callable[[Bridge, Call, Any], object]) -> _Route:
    return _Route(payload, lambda bridge, call, body: ask(bridge, call, body.request_payload), None)


def _list_of(item: Any, most: int, *, least: int = 1) -> TypeAdapter[Any]:
    return TypeAdapter(Annotated[list[item], Field(min_length=least, max_length=most, fail_fast=True)])


_WRAPPER, _ID = TypeAdapter(_Wrapper), TypeAdapter(str)
_ENVELOPES, _LINES = _list_of(dict, MOST_ENVELOPES), _list_of(dict, REQUEST_PAYMENTS)
ROUTES = {
    "create_disbursement_envelopes": _Route(_ENVELOPES, _create_envelopes),
    "create_disbursements": _Route(_LINES, _create_disbursements),
    "cancel_disbursement_envelope": _Route(_ENVELOPES, _cancel_envelope),
    "cancel_disbursements": _Route(_LINES, _cancel_disbursements),
    "get_disbursement_envelope_status": _question(_ID, partners.envelope_status),
    "get_disbursement_batch_control": _question(_ID, partners.batch_status),
    "get_disbursement_status": _question(
        _list_of(str, REQUEST_PAYMENTS, least=0), partners.disbursement_statuses
    ),
}


@router.post("/{name:path}")
async def answer(request: Request, name: str) -> JSONResponse:
    try:
        if name == "upload_mt940":
            actor = await submitter_of(request)
            async with KEY_HOLDERS.read(request, UPLOAD_BYTES) as body:
                return await _upload(request, actor, body)
        if name not in ROUTES:
            raise HTTPException(404, f"There is no such route. There are: {', '.join(ROUTES)}, upload_mt940.")
        async with STRANGERS.read(request, JSON_VALUE_LENGTH) as body:
            return await _signed_call(request, name, body)
    except HTTPException as error:
        forget_frames(error)
        return _failure(
            error.status_code, "G2P-REQ-100" if error.status_code == 503 else "G2P-REQ-102", error.detail
        )
    except Exception as error:
        log.error("%s", describe(error), exc_info=not isinstance(error, BridgeError))
        if isinstance(error, Unavailable):
            return _failure(503, "G2P-REQ-100", "The ledger cannot be used just now. Try again later.")
        return _failure(500, "G2P-REQ-100", "The server failed. Its log says why.")


async def _signed_call(request: Request, name: str, raw: bytes) -> JSONResponse:
    bridge, route = request.app.state.bridge, ROUTES[name]
    wrapper, signed = await to_thread.run_sync(_parse, raw, limiter=_PARSERS)
    header, body = wrapper.request_header, wrapper.request_body
    try:
        claim = (header.sender_app_mnemonic, signed, request.headers.get("signature", ""))
        call = await to_thread.run_sync(partners.authenticate, bridge, *claim, limiter=_PARSERS)
        _check(route.payload, body.request_payload, "request_payload")
        payload = await to_thread.run_sync(route.answer, bridge, call, body, limiter=route.limiter)
    except REFUSALS as error:
        return _refusal(bridge, name, wrapper, error)
    return _wrapped(bridge, header.request_id, payload)


def _parse(raw: bytes) -> tuple[_Wrapper, bytes]:
    """We act on the very values from which the signed bytes are made."""
    if fault := excess(raw):
        raise HTTPException(413, f"The body {fault}.")
    try:
        parsed = orjson.loads(raw)
        signed = canonical(parsed)
    except orjson.JSONDecodeError as error:
        raise HTTPException(400, f"The body is not JSON that can be read: {error}.") from None
    except orjson.JSONEncodeError:
        raise HTTPException(400, "The body is nested too deeply.") from None
    return _check(_WRAPPER, parsed, "body"), signed


def _check(shape: TypeAdapter[Any], value: object, name: str) -> Any:
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        text = "Input should be an object" if fault["type"] == "model_type" else fault["msg"]
        raise HTTPException(400, f"{'.'.join(map(str, (name, *fault['loc'])))}: {text}.") from None


def _refusal(bridge: Bridge, name: str, wrapper: _Wrapper, error: BridgeError) -> JSONResponse:
    forget_frames(error)
    log.warning("Refused /g2p/%s (%s): %s", name, error.code, excerpt(error, 600))
    payload: object = [] if ROUTES[name].payload is not _ID else None
    if isinstance(error, BadLines):
        payload = _echo(wrapper.request_body.request_payload, error.codes)
    status = 200
    if name == "create_disbursement_envelopes":
        # Here PBMS reads only the HTTP status, and would record a refusal as success.
        usual = next(status for family, status in STATUSES if isinstance(error, family))
        status = 401 if error.code == BAD_SIGNATURE else usual
    return _wrapped(bridge, wrapper.request_header.request_id, payload, error, status)


async def _upload(request: Request, actor: Actor, body: bytes) -> JSONResponse:
    bridge = request.app.state.bridge
    try:
        async with Request(request.scope, _giving(body)).form(max_files=1, max_fields=10) as form:
            file = form.get("statement_file")
            if not isinstance(file, UploadFile):
                text = "Send the statement as the multipart file statement_file."
                raise InvalidInput(text, code="REQUEST_VALIDATION_ERROR")
            id = await to_thread.run_sync(_store_statement, bridge, actor, file, limiter=_ONE_WRITER)
    except REFUSALS as error:
        forget_frames(error)
        code = error.code if error.code.isupper() else "STATEMENT_UPLOAD_ERROR"
        return _wrapped(bridge, "", None, InvalidInput(str(error), code=code))
    return _wrapped(bridge, "", {"statement_id": id})


def _giving(body: bytes) -> Callable[[], Awaitable[Message]]:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    return receive


def _store_statement(bridge: Bridge, actor: Actor, file: UploadFile) -> str:
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(file.file, copy)
        copy.flush()
        return str(bank_files.upload_mt940(bridge, actor, Path(copy.name), file.filename or "upload").file)


def _wrapped(
    bridge: Bridge, request_id: str, payload: object, error: BridgeError | None = None, status: int = 200
) -> JSONResponse:
    code = error and (error.code if error.code == BAD_SIGNATURE else error.code.upper())
    header = {
        "request_id": request_id,
        "response_status": "ERROR" if error else "SUCCESS",
        "response_error_code": code,
        "response_error_message": error and str(error),
        "response_timestamp": bridge.clock().isoformat(timespec="seconds"),
    }
    body = {"pagination_response": None, "response_payload": payload}
    return JSONResponse({"response_header": header, "response_body": body}, status)


def _failure(status: int, code: str, message: str) -> JSONResponse:
    errors = [{"code": code, "message": message}]
    return JSONResponse({"errors": errors}, status, RETRY_LATER if status == 503 else None)
