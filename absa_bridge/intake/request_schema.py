"""The JSON request that REST and Kafka take."""

import datetime as dt
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    WrapValidator,
)
from pydantic_core import PydanticKnownError

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.codes import ACCOUNT_TYPES
from absa_bridge.formats.common import Kind
from absa_bridge.payments import fields as values
from absa_bridge.payments.row import PaymentRow
from absa_bridge.readers import limits
from absa_bridge.readers.cells import Unusable, is_blank
from absa_bridge.readers.exact_json import BODY_DECODER, TOO_DEEP, excess
from absa_bridge.readers.problems import LISTED_ROWS, about, clipped

Model = TypeVar("Model", bound=BaseModel)

BODY = "body"
"""The path of a fault that is in no one field."""
# Enough for a misspelt name in every payment, which makes two. Wording faults is what takes the time.
MOST_FAULTS = 2 * limits.REQUEST_PAYMENTS
_MOST_FAULT_BYTES = 22 * limits.MB
_ITEMS_AT_ONCE = 10

_SHAPE_FAULTS = {
    "missing": "is missing. Add it.",
    "extra_forbidden": "is not a known field. Correct its name, or remove it.",
    "model_type": "is not an object. Give one.",
    "list_type": "is not a list. Give one.",
    "too_short": "is empty. Give at least one.",
    "too_long": "has more than the limit of {max_length:,}. Split it into several requests.",
    "string_unicode": "has a field whose name has a broken character. Remove it.",
}


class InvalidRequest(InvalidInput):
    """`fields` has the path and the fault of every bad field. The text has the first 50."""

    def __init__(self, fields: list[tuple[str, str]]) -> None:
        lines = [f"{path}: {text}" for path, text in fields[:LISTED_ROWS]]
        if len(fields) > LISTED_ROWS:
            lines.append(f"... and {len(fields) - LISTED_ROWS:,} more.")
        super().__init__("\n".join(lines))
        self.fields = fields


def _too_many_faults() -> InvalidRequest:
    fault = f"has more than {MOST_FAULTS:,} bad fields, which are too many to list. Send a part to see which."
    return InvalidRequest([(BODY, fault)])


class _BadItems(ValueError):
    """The faults of a list's items, in words. Each path starts at the item's place in the list."""

    def __init__(self, fields: list[tuple[str, str]]) -> None:
        self.fields = fields


def _in_parts(items: object, validate: Callable[[object], list[Any]]) -> list[Any]:
    """Or pydantic would keep every fault of a long list, at two kilobytes each."""
    if not isinstance(items, list) or len(items) <= _ITEMS_AT_ONCE:
        return validate(items)
    if len(items) > limits.REQUEST_PAYMENTS:
        lengths = {"max_length": limits.REQUEST_PAYMENTS, "actual_length": len(items)}
        raise PydanticKnownError("too_long", {"field_type": "List", **lengths})
    valid: list[Any] = []
    faults: list[tuple[str, str]] = []
    size = 0
    for start in range(0, len(items), _ITEMS_AT_ONCE):
        try:
            valid += validate(items[start : start + _ITEMS_AT_ONCE])
        except ValidationError as error:
            found = _faults_of_part(error, start)
            faults += found
            size += sum(sys.getsizeof(path) + sys.getsizeof(text) for path, text in found)
        if len(faults) > MOST_FAULTS:
            raise _too_many_faults()
        if size > _MOST_FAULT_BYTES:
            raise InvalidRequest(
                [(BODY, "has bad fields that are too many to list. Send a part to see which.")]
            )
        if faults:
            valid.clear()
    if faults:
        raise _BadItems(faults)
    return valid


def _faults_of_part(error: ValidationError, start: int) -> list[tuple[str, str]]:
    return [
        _field({**fault, "loc": (start + int(fault["loc"][0]), *fault["loc"][1:])})
        for fault in error.errors(include_url=False)
    ]


IN_PARTS = WrapValidator(_in_parts)
"""For a body's list of up to REQUEST_PAYMENTS items."""


def _optional(read: Callable[[object], object]) -> BeforeValidator:
    return BeforeValidator(lambda value: None if is_blank(value) else read(value))


Identifier = Annotated[
    str,
    BeforeValidator(values.identifier),
    WithJsonSchema({"type": "string", "minLength": 1, "maxLength": values.ID_LENGTH}),
]
Cents = Annotated[
    int, BeforeValidator(values.cents), WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "number"}]})
]
AccountType = Annotated[
    int, BeforeValidator(values.account_type), WithJsonSchema({"type": "string", "enum": list(ACCOUNT_TYPES)})
]


class RequestedPayment(BaseModel):
    """One EFT or debit order."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: Identifier = Field(description="Unique in the ledger.", examples=["P1"])
    account_name: Annotated[str, BeforeValidator(values.account_name)] = Field(
        description="The bank gets the first 30 characters.", examples=["A Naidoo"]
    )
    branch_code: Annotated[str, BeforeValidator(values.branch_code)] = Field(
        description="Six digits.", examples=["250655"]
    )
    account_number: Annotated[str, BeforeValidator(values.account_number)] = Field(
        description="Up to 20 digits.", examples=["62000000001"]
    )
    account_type: AccountType = Field(default="current", validate_default=True)
    amount_cents: Cents = Field(
        alias="amount", description="Rand, with at most two decimals. Never rounded.", examples=["19.99"]
    )
    reference: Annotated[str, BeforeValidator(values.reference)] = Field(
        description="Up to 20 characters as written to the bank.", examples=["INV 1"]
    )
    payee: Annotated[str | None, _optional(values.identifier)] = Field(
        default=None, description="Your own code for the person or firm.", examples=["E1001"]
    )
    ledger_code: Annotated[str | None, _optional(values.identifier)] = Field(
        default=None, description="The account in your books, for the journal.", examples=["4400"]
    )
    id_number: Annotated[str | None, _optional(values.id_number)] = Field(
        default=None,
        description="Or a company's number, for verifying the account.",
        examples=["2001/123456/07"],
    )


class PaymentRequest(BaseModel):
    """Payments of one kind, own account and date."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: Identifier = Field(description="The same request again adds nothing.", examples=["R1"])
    kind: Annotated[Kind, BeforeValidator(values.kind)]
    date: Annotated[dt.date | None, _optional(values.day)] = Field(
        default=None, description="Not before this day."
    )
    from_account: Annotated[str | None, _optional(values.identifier)] = Field(
        default=None, description="A name under `accounts` in the settings.", examples=["operating"]
    )
    profile: Annotated[str | None, _optional(values.identifier)] = Field(
        default=None, description="Needed where several profiles could be meant.", examples=["main"]
    )
    payments: Annotated[list[RequestedPayment], IN_PARTS] = Field(
        min_length=1, max_length=limits.REQUEST_PAYMENTS
    )

    def rows(self) -> list[PaymentRow]:
        return [
            PaymentRow(
                row=position,
                kind=self.kind,
                bank_name=values.bank_name(payment.account_name),
                date=self.date,
                request=self.id,
                from_account=self.from_account,
                profile=self.profile,
                **dict(payment),
            )
            for position, payment in enumerate(self.payments, 1)
        ]


def parse_request(body: bytes) -> PaymentRequest:
    return parse_body(PaymentRequest, body)


def parse_body(model: type[Model], body: bytes, context: object = None) -> Model:
    """Reads numbers exactly, which pydantic's and FastAPI's own JSON parsing do not."""
    try:
        return model.model_validate(_decoded(body), context=context)
    except ValidationError as error:
        faults = [field for fault in error.errors(include_url=False) for field in _fields(fault)]
    raise InvalidRequest(faults) if len(faults) <= MOST_FAULTS else _too_many_faults()


def _decoded(body: bytes) -> object:
    if len(body) > limits.JSON_VALUE_LENGTH:
        fault = f"is larger than the limit of {limits.JSON_VALUE_LENGTH:,} bytes. Split the request."
        raise InvalidRequest([(BODY, fault)])
    if too_much := excess(body):
        raise InvalidRequest([(BODY, f"{too_much}.")])
    try:
        return BODY_DECODER.decode(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        fault = "is not UTF-8 text. Encode it as UTF-8."
    except json.JSONDecodeError as error:
        fault = f"is not valid JSON: {error}. Correct it."
    except RecursionError:
        fault = f"{TOO_DEEP}."
    raise InvalidRequest([(BODY, fault)])


def _fields(fault: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if isinstance(cause := fault.get("ctx", {}).get("error"), _BadItems):
        # Emptied as it is read, so that the paths are not held twice.
        cause.fields.reverse()
        while cause.fields:
            path, text = cause.fields.pop()
            yield f"{fault['loc'][0]}.{path}", text
    else:
        yield _field(fault)


def _field(fault: Mapping[str, Any]) -> tuple[str, str]:
    path = ".".join(clipped(str(step)) for step in fault["loc"]) or BODY
    given, context = fault["input"], fault.get("ctx", {})
    if fault["type"] == "value_error":
        return path, about(given, str(context["error"]))
    if isinstance(given, Unusable) and fault["type"] != "extra_forbidden":
        return path, about(given, given.why)
    text = _SHAPE_FAULTS.get(fault["type"])
    return path, text.format(**context) if text else fault["msg"]
