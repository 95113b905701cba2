"""A user's own password and one-time codes, and an admin's answer to a lost phone."""

import hashlib

import segno
from markupsafe import Markup
from starlette.responses import Response

from absa_bridge.actors import Right
from absa_bridge.console.changes import Confirmation, Field
from absa_bridge.console.routing import Open, Router
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.visit import Visit
from absa_bridge.errors import InvalidInput, NotFound, Refused
from absa_bridge.operations import users
from absa_bridge.operations.sessions import keep_session, needs_codes
from absa_bridge.operations.sign_in import sign_in

PASSWORD = Field("password", "Your password", "password")
CODE = Field("code", "The code that the app shows")

router = Router()


@router.page("/account", Open.OWN_ACCOUNT)
def account(visit: Visit) -> Response:
    return visit.render("account/account.html", needs_codes=needs_codes(visit.bridge, visit.actor))


@router.change("/account/password", Open.OWN_ACCOUNT)
def password(visit: Visit) -> Confirmation:
    def act(task: Task) -> Done:
        if visit.password("new") != visit.password("again"):
            raise InvalidInput("The two new passwords differ. Type them again.", code="passwords_differ")
        name = _check_password(visit)
        users.set_password(visit.bridge, visit.actor, name, visit.password("new"))
        return Done("Your password is changed.", "/account")

    return Confirmation(
        title="Change your password",
        text="This signs you out everywhere. You then sign in with the new one.",
        fields=[
            PASSWORD,
            Field("new", "New password", "password"),
            Field("again", "The same again", "password"),
        ],
        button="Change the password",
        back="/account",
        act=act,
    )


@router.change("/account/codes", Open.OWN_ACCOUNT)
def set_up_codes(visit: Visit) -> Confirmation:
    # The same on a reload, so that what was scanned stays good, and another in every other session.
    salt = hashlib.sha256(f"codes {visit.cookie} {visit.actor.password_stamp}".encode()).hexdigest()[:32]
    offer = users.offer_codes(visit.bridge, visit.actor, salt)
    picture = segno.make(offer.address).svg_inline(omitsize=True, light="#fff", title="QR code")

    def act(task: Task) -> Done:
        _check_password(visit)
        actor = users.set_up_codes(visit.bridge, visit.actor, salt, visit.arg("code"))
        keep_session(visit.bridge, visit.cookie, actor)
        return Done("One-time codes are set up. You need one each time you sign in.", "/account")

    return Confirmation(
        title="Set up one-time codes",
        text="Scan this with an authenticator app, such as Microsoft Authenticator or Google Authenticator.",
        html=visit.fragment("account/qr_code.html", picture=Markup(picture), secret=offer.secret),
        fields=[CODE, PASSWORD],
        button="Set up the codes",
        back="/account",
        act=act,
    )


@router.change("/account/codes/remove", Open.OWN_ACCOUNT)
def remove_codes(visit: Visit) -> Confirmation:
    if not visit.actor.has_codes:
        raise Refused("You have no one-time codes.", code="no_codes")

    def act(task: Task) -> Done:
        users.remove_codes(visit.bridge, visit.actor, _check_password(visit, visit.arg("code")))
        return Done("Your one-time codes are removed.", "/account")

    return Confirmation(
        title="Remove your one-time codes?",
        text="This signs you out everywhere. Sign in with your password, and set them up on your new phone.",
        fields=[CODE, PASSWORD],
        button="Remove the codes",
        back="/account",
        act=act,
    )


@router.change("/account/lost-phone", Right.ADMINISTER)
def lost_phone(visit: Visit) -> Confirmation:
    name = visit.arg("name")
    if name == visit.actor.user_name:
        raise Refused("Ask another admin, or remove them on your account's page.", code="own_codes")
    if not any(user.name == name and user.has_codes for user in users.list_users(visit.bridge, visit.actor)):
        raise NotFound("No user of that name has one-time codes.", code="no_codes")

    def act(task: Task) -> Done:
        changed = users.remove_codes(visit.bridge, visit.actor, name)
        waits = [f"Nothing has changed yet, because {changed.waiting.why}."] if changed.waiting else []
        return Done(f"{changed.text}.", "/admin", waits)

    return Confirmation(
        title=f"Remove the one-time codes of {name}?",
        text=f"The password alone then signs in as {name}. Make sure that it is really {name} who asks.",
        fields=[],
        button="Remove the codes",
        danger=True,
        back="/admin",
        act=act,
    )


def _check_password(visit: Visit, code: str | None = None) -> str:
    """An open session is not enough to change how a user signs in. Gives the user's name."""
    name = visit.actor.user_name or ""
    sign_in(visit.bridge, name, visit.password("password"), code=code)
    return name
