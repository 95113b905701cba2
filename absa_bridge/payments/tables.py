"""The tables of approvals, and of the requests that are envelopes or payouts."""

import datetime as dt
from typing import Annotated, Literal, NamedTuple

from sqlalchemy import case, func, select

from absa_bridge.ledger.declarations import Big, column, table
from absa_bridge.ledger.tables import requests


class OtherRequest(NamedTuple):
    """An envelope, or the payouts of one currency that came in one file or call."""

    number: Annotated[Big, column(primary_key=True, autoincrement=False)]
    kind: Literal["envelope", "payout"]
    name: str
    currency: str
    envelope_pk: Annotated[Big | None, column(index=True, unique=True)]
    # Null for what came in before requests were numbered.
    submitted_by: str | None
    received_at: dt.datetime


other_requests = table("other_requests", OtherRequest)


class ApprovalRow(NamedTuple):
    """Without one that its keyed digest vouches for, a request is unapproved."""

    number: Annotated[Big, column(primary_key=True, autoincrement=False)]
    # JSON.
    content: str
    digest: str


approvals = table("approvals", ApprovalRow)

_LAST, _LAST_OTHER = (
    select(func.coalesce(func.max(key), 0)).correlate(None).scalar_subquery()
    for key in (requests.c.pk, other_requests.c.number)
)
NEXT_NUMBER = case((_LAST > _LAST_OTHER, _LAST), else_=_LAST_OTHER) + 1
"""All three ways to pay share one row of numbers. Writes take turns, so no two get the same."""
