"""Keys for the REST API."""

from starlette.responses import Response

from absa_bridge.access.api_keys import KeyRole
from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation, Field
from absa_bridge.console.pages.admin.users import chosen_profiles, profile_fields
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import moment
from absa_bridge.console.visit import Visit
from absa_bridge.errors import NotFound
from absa_bridge.operations.keys import create_key, list_keys, revoke_key

PAGE = "/admin/keys"
ROLES = {"read": "Only read", "submit": "Read, and submit payments"}

router = Router()


@router.page(PAGE, Right.ADMINISTER, operation="keys list")
def listing(visit: Visit) -> Response:
    found = sorted(list_keys(visit.bridge, visit.actor), key=lambda key: bool(key.revoked_at))
    return visit.render("admin/keys.html", keys=found, roles=ROLES)


@router.change("/admin/new-key", Right.ADMINISTER, operation="keys create")
def create(visit: Visit) -> Confirmation:
    def act(task: Task) -> Done:
        name = visit.arg("key")
        role: KeyRole = "submit" if visit.arg("role") == "submit" else "read"
        secret = create_key(visit.bridge, visit.actor, name, role, chosen_profiles(visit))
        once = "Its secret is shown only once. If you do not have it, revoke the key and make another."
        return Done(f"Made the key {name}.", PAGE, [once], secret=secret)

    return Confirmation(
        title="Make a key",
        text="A program signs its calls to the REST API with it. Make one for each program.",
        fields=[
            Field("key", "Name", hint="Such as payroll. The audit trail shows it."),
            Field("role", "It may", "radios", "read", options=ROLES),
            *profile_fields(visit, ()),
        ],
        button="Make the key",
        back=PAGE,
        act=act,
    )


@router.change("/admin/revoke-key", Right.ADMINISTER, operation="keys revoke")
def revoke(visit: Visit) -> Confirmation:
    name = visit.arg("name")
    live = [key for key in list_keys(visit.bridge, visit.actor) if key.name == name and not key.revoked_at]
    if not live:
        raise NotFound(f"No key {name} is in use.", code="no_such_key")

    def act(task: Task) -> Done:
        revoke_key(visit.bridge, visit.actor, name)
        return Done(f"Revoked the key {name}.", PAGE)

    return Confirmation(
        title=f"Revoke the key {name}?",
        text="The program that uses it is refused from then on. What it has submitted still goes.",
        facts=[("It may", ROLES.get(live[0].role)), ("Made", moment(live[0].created_at))],
        unseen=live[0].created_at,
        fields=(),
        button="Revoke the key",
        danger=True,
        back=PAGE,
        act=act,
    )
