"""The console's areas, in the order of its navigation."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from absa_bridge.actors import Right
from absa_bridge.console.routing import Router
from absa_bridge.settings.model import Settings


class Area(NamedTuple):
    module: str
    """In `console/pages`. It has a `router`."""
    title: str = ""
    """Without one, it is not in the navigation."""
    path: str = ""
    group: str = ""
    right: Right = Right.READ
    is_set_up: Callable[[Settings], object] = lambda settings: True


AREAS = (
    Area("today", "Today", "/"),
    Area("attention", "Needs attention", "/attention"),
    Area("imports", "Import", "/import", "Pay and collect", Right.SUBMIT),
    Area("approvals", "Approvals", "/approvals", "Pay and collect"),
    Area("requests", "Requests", "/requests", "Pay and collect"),
    Area("payments", "Payments", "/payments", "Pay and collect"),
    Area("unpaids", "Unpaids", "/unpaids", "Pay and collect"),
    Area("stops", "Stop list", "/stops", "Pay and collect"),
    Area(
        "verification",
        "Verify accounts",
        "/verification",
        "Pay and collect",
        is_set_up=lambda given: given.guards.verifiers,
    ),
    Area("envelopes", "Envelopes", "/envelopes", "Pay and collect", is_set_up=lambda given: given.envelopes),
    Area("payouts", "Payouts", "/payouts", "Pay and collect", is_set_up=lambda given: given.payouts),
    Area("cash", "Cash", "/cash", "Bank and books"),
    Area("reconciliation", "Reconciliation", "/reconciliation", "Bank and books"),
    Area("bank_files", "Bank files", "/bank-files", "Bank and books"),
    Area("audit", "Audit", "/audit", "Control"),
    Area("admin", "Users and keys", "/admin", "Control", Right.ADMINISTER),
    Area("account"),
    Area("sign_in"),
    Area("work"),
)


def routers() -> dict[Area, Router]:
    names = {area: f"{__package__}.pages.{area.module}" for area in AREAS}
    return {area: import_module(name).router for area, name in names.items() if find_spec(name)}
