"""The one JSON shape of every error of the REST API."""

import json
import logging
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from absa_bridge.errors import BridgeError, Conflict, Forbidden, InvalidInput, NotFound, Refused, Unavailable
from absa_bridge.intake.request_schema import InvalidRequest
from absa_bridge.readers.problems import clipped, escaped

# The first that fits: a Conflict is an InvalidInput too.
STATUSES = ((Conflict, 409), (InvalidInput, 422), (Refused, 409), (NotFound, 404), (Forbidden, 403))
CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    422: "invalid",
    500: "internal",
    503: "unavailable",
}
RETRY_LATER = {"Retry-After": "5"}
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

log = logging.getLogger(__name__)


class BadField(BaseModel):
    field: str = Field(examples=["payments.0.amount"])
    text: str


class Failure(BaseModel):
    error: str = Field(examples=["invalid"], description=f"One of: {', '.join(CODES.values())}.")
    code: str = Field(examples=["invalid"], description="Which refusal it is, or else the same as `error`.")
    text: str = Field(description="For people.")
    fields: list[BadField]


FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "Refused. Nothing was stored."},
    503: {"model": Failure, "description": "It cannot be taken just now. Send the same again."},
}


def answer_failures(app: FastAPI) -> None:
    for family in (BridgeError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(family, _answer)


def forget_frames(error: Exception) -> None:
    """Coming from a thread, they form a cycle that keeps the body until the collector happens to run."""
    error.__traceback__ = error.__context__ = error.__cause__ = None


async def _answer(_request: Request, error: Exception) -> Response:
    if isinstance(error, BridgeError | HTTPException):
        forget_frames(error)
    if isinstance(error, HTTPException):
        return _failure(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, RequestValidationError):
        error = InvalidRequest([_parameter(fault) for fault in error.errors()])
    if isinstance(error, InvalidRequest):
        return _failure(422, str(error), error.fields, code=error.code)
    for family, status in STATUSES:
        if isinstance(error, family):
            return _failure(status, str(error), code=error.code)
    # The rest may name paths and addresses, which are for the operator and not for callers.
    if isinstance(error, BridgeError):
        log.error("%s", error)
    if isinstance(error, Unavailable):
        text = "The ledger cannot be used just now. Send the same again later."
        return _failure(503, text, headers=RETRY_LATER)
    return _failure(500, "The server failed. Its log says why.")


def _parameter(fault: Mapping[str, Any]) -> tuple[str, str]:
    place, *path = fault["loc"]
    if fault["type"] == "extra_forbidden":
        text = "is not a known parameter. Correct its name, or remove it."
    else:
        text = fault["msg"].removeprefix("Value error, ").removeprefix("Input ").removeprefix("String ")
    return clipped(".".join(map(str, path)) or place), escaped(text).rstrip(".") + "."


def _failure(
    status: int,
    text: str,
    fields: Iterable[tuple[str, str]] = (),
    headers: Mapping[str, str] | None = None,
    code: str | None = None,
) -> Response:
    family = CODES.get(status, CODES[400])
    body = BytesIO()
    body.write(_JSON({"error": family, "code": code or family, "text": text})[:-1].encode() + b',"fields":[')
    # One by one: as a single text, the longest list of faults would take over 100 MB.
    for index, (field, fault) in enumerate(fields):
        body.write(b"," * (index > 0) + _JSON({"field": field, "text": fault}).encode())
    body.write(b"]}")
    return Response(body.getvalue(), status, headers, "application/json")
