"""Users, their roles, and the changes that wait for a second admin."""

from collections.abc import Sequence

from starlette.responses import Response

from absa_bridge.access.passwords import SHORTEST
from absa_bridge.actors import Right, Role
from absa_bridge.console.changes import Confirmation, Field
from absa_bridge.console.routing import Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import moment
from absa_bridge.console.visit import Visit
from absa_bridge.errors import InvalidInput, NotFound, Refused
from absa_bridge.operations import users
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.remedies import Action

ROLES: dict[str, str] = {
    Role.VIEWER: "Viewer: reads, reports and verifies",
    Role.CLERK: "Clerk: imports, holds, cancels and corrects payments",
    Role.APPROVER: "Approver: approves requests, and releases what a guard holds",
    Role.OPERATOR: "Operator: runs, and deals with bank files and halts",
    Role.ADMIN: "Admin: manages users and keys",
}
_PASSWORD = [
    Field("password", "Password", "password", hint=f"At least {SHORTEST} characters."),
    Field("again", "The password again", "password"),
]
ALL = "*"
_SEE_USERS = [Action("See the users", "users list")]

router = Router()
router.link("users waiting", Right.ADMINISTER, lambda action: "/admin")


@router.page("/admin", Right.ADMINISTER, operation="users list")
def listing(visit: Visit) -> Response:
    asked = visit.bridge, visit.actor
    return visit.render(
        "admin/users.html", users=users.list_users(*asked), waiting=users.waiting_changes(*asked)
    )


@router.change("/admin/new-user", Right.ADMINISTER, operation="users add")
def add(visit: Visit) -> Confirmation:
    def act(task: Task) -> Done:
        given = visit.arg("user"), _roles(visit), chosen_profiles(visit), _password(visit)
        return _done(users.add_user(visit.bridge, visit.actor, *given))

    return Confirmation(
        title="Add a user",
        text="Give them the password yourself, and ask them to change it.",
        fields=[Field("user", "User name"), _roles_field(()), *profile_fields(visit, ()), *_PASSWORD],
        button="Add the user",
        back="/admin",
        act=act,
    )


@router.page("/admin/users/{name}", Right.ADMINISTER)
def one(visit: Visit, name: str) -> Response:
    return visit.render("admin/user.html", user=_user(visit, name), roles=ROLES)


@router.change("/admin/users/{name}/access", Right.ADMINISTER, operation="users change")
def change(visit: Visit, name: str) -> Confirmation:
    user = _user(visit, name)
    profiles = profile_fields(visit, user.profiles or [ALL])

    def act(task: Task) -> Done:
        given = chosen_profiles(visit) if profiles else None
        return _done(users.change_user(visit.bridge, visit.actor, name, _roles(visit), given))

    return Confirmation(
        title=f"Change what {name} may do",
        unseen=[user.roles, user.profiles],
        fields=[_roles_field(user.roles), *profiles],
        button="Save",
        back="/admin",
        act=act,
    )


@router.change("/admin/users/{name}/password", Right.ADMINISTER)
def password(visit: Visit, name: str) -> Confirmation:
    if _user(visit, name).name == visit.actor.user_name:
        # Here nobody is asked for the old one, so a browser left open would give the account away.
        raise Refused("Change your own password on your account's page.", code="own_password")
    return Confirmation(
        title=f"Set a new password for {name}",
        text="It signs them out. Give them the password yourself, and ask them to change it.",
        fields=_PASSWORD,
        button="Set the password",
        back="/admin",
        act=lambda task: _done(users.set_password(visit.bridge, visit.actor, name, _password(visit))),
    )


@router.change("/admin/users/{name}/remove", Right.ADMINISTER, operation="users remove")
def remove(visit: Visit, name: str) -> Confirmation:
    user = _user(visit, name)
    yourself = "This is you. If no other admin is left, only someone at the server can add one."
    return Confirmation(
        title=f"Remove {name}?",
        text="They are shut out at once. The audit trail keeps their name.",
        facts=[("Roles", ", ".join(user.roles)), ("Profiles", ", ".join(user.profiles or ["All"]))],
        warnings=[yourself] if name == visit.actor.user_name else [],
        fields=(),
        button=f"Remove {name}",
        danger=True,
        back="/admin",
        act=lambda task: _done(users.remove_user(visit.bridge, visit.actor, name)),
    )


@router.change("/admin/changes/{number:int}/confirm", Right.ADMINISTER, operation="users confirm")
def confirm(visit: Visit, number: int) -> Confirmation:
    return Confirmation(
        title="Confirm this change?",
        text="Check with the person themselves, and not only with the admin who asked.",
        facts=_change_facts(visit, number),
        fields=(),
        button="Confirm the change",
        back="/admin",
        act=lambda task: _done(users.confirm_change(visit.bridge, visit.actor, number)),
    )


@router.change("/admin/changes/{number:int}/decline", Right.ADMINISTER, operation="users decline")
def decline(visit: Visit, number: int) -> Confirmation:
    return Confirmation(
        title="Decline this change?",
        facts=_change_facts(visit, number),
        fields=(),
        button="Decline the change",
        danger=True,
        back="/admin",
        act=lambda task: _done(users.decline_change(visit.bridge, visit.actor, number)),
    )


def profile_fields(visit: Visit, ticked: Sequence[str]) -> list[Field]:
    """All profiles must be asked for, so that a forgotten tick gives nobody everything."""
    if not _has_choice(visit):
        return []
    options = {ALL: "All profiles, and any that are added later"} if visit.actor.sees(None) else {}
    options |= {name: name for name in visible_profiles(visit.bridge, visit.actor)}
    return [Field("profiles", "Profiles", "checkboxes", ticked, options=options)]


def chosen_profiles(visit: Visit) -> list[str]:
    """As the operations take them: none is all."""
    ticked = visit.args("profiles") if _has_choice(visit) else [ALL]
    if ALL in ticked and len(ticked) > 1:
        raise InvalidInput("Tick either all profiles or some of them, and not both.", code="bad_choice")
    return [name for name in ticked if name != ALL]


def _has_choice(visit: Visit) -> bool:
    return len(visit.bridge.settings.profiles) > 1 or not visit.actor.sees(None)


def _roles_field(ticked: Sequence[str]) -> Field:
    return Field("roles", "Roles", "checkboxes", ticked, options=ROLES)


def _roles(visit: Visit) -> list[Role]:
    return [role for role in Role if role in visit.args("roles")]


def _password(visit: Visit) -> str:
    if visit.password("password") != visit.password("again"):
        raise InvalidInput("The two passwords differ. Type them again.", code="passwords_differ")
    return visit.password("password")


def _user(visit: Visit, name: str) -> users.ListedUser:
    for user in users.list_users(visit.bridge, visit.actor):
        if user.name == name:
            return user
    raise NotFound(f"There is no user {name}.", code="no_such_user", actions=_SEE_USERS)


def _change_facts(visit: Visit, number: int) -> list[tuple[str, object]]:
    for one in users.waiting_changes(visit.bridge, visit.actor):
        if one.number == number:
            return [
                ("Change", one.text),
                ("Asked by", f"{one.proposed_by}, {moment(one.at)}"),
                ("Why it takes two", one.why),
                (f"Who could sign in as {one.name}", ", ".join(one.password_known_to)),
            ]
    raise NotFound("That change does not wait any more.", code="no_such_change", actions=_SEE_USERS)


def _done(changed: users.Changed) -> Done:
    warnings = ["Nothing changes until another admin confirms it on this page."] if changed.waiting else []
    return Done(f"{changed.text}.", "/admin", warnings)
