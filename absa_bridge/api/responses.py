"""The shapes of the API's answers. FastAPI writes OpenAPI from them."""

import datetime as dt
from typing import Literal

from pydantic import BaseModel, Field

from absa_bridge.formats.common import Kind
from absa_bridge.ledger.statuses import Status


class Reason(BaseModel):
    source: Literal["reply", "output", "operator", "guard"]
    code: str | None
    text: str


class Payment(BaseModel):
    id: str
    request: str
    kind: Kind
    status: Status
    amount_cents: int
    branch_code: str
    account_number: str
    account_name: str
    reference: str
    action_date: dt.date | None = Field(description="Null, like the three numbers, until it is sent.")
    transmission: int | None
    generation: int | None
    sequence: int | None
    profile: str
    date: dt.date | None = Field(description="The day that its request asked for.")
    payee: str | None
    ledger_code: str | None
    id_number: str | None
    reason: Reason | None


class PaymentWithHistory(Payment):
    history: list[dict[str, object]]


class Page(BaseModel):
    payments: list[Payment]
    next_cursor: str | None = Field(description="Null on the last page.")


class RequestSummary(BaseModel):
    id: str
    kind: Kind
    profile: str
    from_account: str | None
    date: dt.date | None
    received_at: dt.datetime
    action_date: dt.date | None = Field(description="The one to expect or, once all is sent, the latest.")
    count: int
    amount_cents: int
    statuses: dict[Status, int]
    number: int = Field(description="By which it is approved.")
    approval: Literal["waiting", "approved", "declined"] | None = Field(description="Null if it needs none.")


class RequestWithPayments(Page, RequestSummary):
    pass
