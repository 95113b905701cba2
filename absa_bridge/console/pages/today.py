"""Today: what needs this user, and how the day's payments stand."""

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.pages.attention import critical_first
from absa_bridge.console.routing import Router
from absa_bridge.console.visit import Visit
from absa_bridge.ledger.attention import Item
from absa_bridge.operations.status import overview

SHOWN_ITEMS = 5

router = Router()


@router.page("/", Right.READ)
def today(visit: Visit) -> Response:
    state = overview(visit.bridge, visit.actor)
    services = [
        (name, kind, service)
        for name, profile in state.profiles.items()
        for kind, service in profile.services.items()
    ]
    items = critical_first(sorted(state.attention, key=lambda item: not _is_for(visit, item)))
    return visit.render("today.html", state=state, services=services, items=items[:SHOWN_ITEMS])


def _is_for(visit: Visit, item: Item) -> bool:
    """Whether this user can do more about it than look."""
    links = visit.request.app.state.links
    rights = [links[action.operation].right for action in item.actions if action.operation in links]
    return any(right != Right.READ and visit.may(right) for right in rights)
