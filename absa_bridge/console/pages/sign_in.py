"""Signing in and out."""

import re
import secrets
from urllib.parse import urlsplit

from starlette.responses import Response

from absa_bridge.console.routing import Open, Router
from absa_bridge.console.tasks import remove_old_tasks
from absa_bridge.console.visit import COOKIE, Visit, redirect
from absa_bridge.errors import Forbidden
from absa_bridge.operations.sessions import end_session, has_users, start_session
from absa_bridge.operations.sign_in import sign_in

router = Router()


@router.page("/login", Open.SIGNED_OUT)
def form(visit: Visit, error: Forbidden | None = None) -> Response:
    # It ties the form's CSRF token to this browser. Signing in replaces it.
    is_new = not visit.cookie
    visit.cookie = visit.cookie or secrets.token_urlsafe(32)
    status = 200 if error is None else 429 if error.code == "too_many_tries" else 403
    page = visit.render("login.html", status, error=error, has_users=has_users(visit.bridge))
    return _with_cookie(visit, page, visit.cookie) if is_new else page


@router.post("/login", Open.SIGNED_OUT)
def log_in(visit: Visit) -> Response:
    try:
        actor = sign_in(
            visit.bridge, visit.arg("username"), visit.password("password"), code=visit.password("code")
        )
    except Forbidden as error:
        return form(visit, error)
    end_session(visit.bridge, visit.cookie)
    remove_old_tasks(visit.bridge.archive)
    wanted = visit.arg("next")
    is_ours = re.fullmatch(r"/(?!/)[!-\[\]-~]*", wanted)
    return _with_cookie(visit, redirect(wanted if is_ours else "/"), start_session(visit.bridge, actor))


@router.post("/logout", Open.OWN_ACCOUNT)
def log_out(visit: Visit) -> Response:
    end_session(visit.bridge, visit.cookie)
    response = redirect("/login")
    response.delete_cookie(COOKIE)
    return response


def _with_cookie(visit: Visit, response: Response, value: str) -> Response:
    request, public = visit.request, urlsplit(visit.bridge.settings.console_url or "")
    # Anyone may claim TLS, because the claim only makes the cookie stricter.
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto")) or (
        (public.scheme, public.netloc) == ("https", request.headers.get("host"))
    )
    # Lax, so that the link in an alert opens its page.
    response.set_cookie(COOKIE, value, httponly=True, samesite="lax", secure=secure)
    return response
