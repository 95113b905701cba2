"""What needs a person: the list, each item, and closing one."""

from collections.abc import Iterable

from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import PAGE_SIZE, Visit
from absa_bridge.errors import NotFound
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.money import rand
from absa_bridge.operations.attention import open_items, resolve_items
from absa_bridge.remedies import Action

router = Router()


def critical_first(items: Iterable[Item]) -> list[Item]:
    return sorted(items, key=lambda item: item.severity != Severity.CRITICAL)


@router.page("/attention", Right.READ, operation="status")
def listing(visit: Visit) -> Response:
    items, start = critical_first(open_items(visit.bridge, visit.actor)), visit.number("start") or 0
    end = start + PAGE_SIZE
    following = visit.here(start=end) if end < len(items) else None
    first = visit.here(start=None) if start else None
    return visit.render("attention/list.html", items=items[start:end], following=following, first=first)


@router.change("/attention/resolve", Right.OPERATE, operation="resolve")
def resolve(visit: Visit) -> Confirmation:
    item = _open_item(visit, visit.arg("id"))

    def act(task: Task) -> Done:
        resolve_items(visit.bridge, visit.actor, [item.id], visit.arg("reason"))
        return Done(f"Closed: {item.title}.", "/attention")

    return Confirmation(
        title="Write these payments off?" if item.kind == "owed" else "Close this item?",
        text="It stays in the report, with your reason. No money moves.",
        facts=[("Item", item.title), ("What happened", item.text)],
        count=item.count if item.kind == "owed" else None,
        total=rand(item.amount_cents) if item.amount_cents else "",
        button="Write them off" if item.kind == "owed" else "Close the item",
        back="/attention",
        act=act,
    )


@router.page("/attention/{id:path}", Right.READ)
def one(visit: Visit, id: str) -> Response:
    return visit.render("attention/item.html", item=_open_item(visit, id))


def _open_item(visit: Visit, id: str) -> Item:
    for item in open_items(visit.bridge, visit.actor):
        if item.id == id:
            return item
    text = "No such item is open. It may have been dealt with, or its cause may have gone."
    raise NotFound(text, code="no_such_item", actions=[Action("See what is open", "status")])
