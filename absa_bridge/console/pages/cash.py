"""Cash: what will move on each own account, day by day."""

import datetime as dt
from typing import NamedTuple

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.cash_chart import CashChart, cash_chart
from absa_bridge.console.inputs import profile_choices
from absa_bridge.console.routing import Router
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.operations.receipts import list_receipts
from absa_bridge.operations.treasury import OwnAccount, cash_forecast, own_accounts
from absa_bridge.reports.forecast import CashDay

router = Router()


class Account(NamedTuple):
    profile: str
    name: str
    settings: OwnAccount | None
    """None for an account that a request gave by its number."""
    days: list[CashDay]
    chart: CashChart | None


@router.page("/cash", Right.READ, operation="forecast")
def forecast(visit: Visit) -> Response:
    ahead, profile, today = visit.number("days") or 7, visit.arg("profile"), visit.bridge.clock().date()
    found = cash_forecast(visit.bridge, visit.actor, ahead, profile)
    known = {(one.profile, one.name): one for one in own_accounts(visit.bridge, visit.actor, profile)}
    by_account: dict[tuple[str, str], list[CashDay]] = {key: [] for key in known}
    for day in found:
        by_account.setdefault((day.profile, day.account), []).append(day)
    accounts = [
        Account(*key, known.get(key), days, cash_chart(days, today, today + dt.timedelta(ahead)))
        for key, days in by_account.items()
    ]
    accounts.sort(key=lambda one: not any(day.shortfall_cents for day in one.days))
    return visit.render("cash/forecast.html", accounts=accounts, ahead=ahead, profiles=profile_choices(visit))


@router.page("/cash/receipts", Right.READ, operation="receipts")
def receipts(visit: Visit) -> Response:
    page = list_receipts(
        visit.bridge,
        visit.actor,
        first_day=visit.date("from"),
        last_day=visit.date("to"),
        search=visit.arg("search") or None,
        after=visit.arg("after") or None,
        limit=PAGE_SIZE,
        newest_first=True,
    )
    return visit.render(
        "cash/receipts.html",
        receipts=page.listed,
        following=page.next_after and visit.here(after=page.next_after),
        first=visit.arg("after") and visit.here(after=None),
    )
