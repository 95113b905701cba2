"""The requests that a person means by a name. An import makes one for each kind, own account and date."""

import datetime as dt

from sqlalchemy import Connection, select

from absa_bridge.errors import NotFound, Refused
from absa_bridge.ledger.payment_queries import Profiles, of_profiles
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import Request, requests


def requests_named(
    conn: Connection,
    name: str,
    profiles: Profiles,
    received: dt.date | None,
    *,
    unsent: bool = False,
    number: int | None = None,
) -> list[Request]:
    """Last month's may have the same name, so they must all have come on one day."""
    named = select(requests).where(requests.c.name == name, *of_profiles(profiles)).order_by(requests.c.pk)
    if number is not None:
        named = named.where(requests.c.pk == number)
    found = [one for one in all_rows(conn, Request, named) if received in (None, one.received_at.date())]
    if not found:
        raise NotFound(
            f"There is no request {name!r}{f' of {received}' if received else ''}.", code="no_request"
        )
    if unsent and not (found := [one for one in found if one.pending or one.held]):
        raise Refused(f"Request {name} has no pending or held payments.", code="already_sent")
    if len(days := sorted({one.received_at.date() for one in found})) > 1:
        raise Refused(
            f"Requests named {name} were received on {', '.join(map(str, days))}. Say on which day the one "
            "that you mean was received.",
            code="several_requests",
        )
    return found
