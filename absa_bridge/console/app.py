"""The console's application: the checks that every route passes, and its place beside the REST API."""

import hmac
import logging
from collections.abc import Awaitable, Callable
from functools import partial

from fastapi import FastAPI
from starlette import routing
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from absa_bridge.actors import Right
from absa_bridge.api import app as rest
from absa_bridge.api.errors import STATUSES
from absa_bridge.bridge import Bridge
from absa_bridge.console import assets, changes
from absa_bridge.console.areas import Area, routers
from absa_bridge.console.routing import Open, Route, url
from absa_bridge.console.tasks import UNEXPECTED
from absa_bridge.console.visit import NOBODY, Visit, redirect
from absa_bridge.errors import (
    BridgeError,
    Forbidden,
    InvalidInput,
    NotFound,
    Unavailable,
    describe,
    naming_a_full_disk,
)
from absa_bridge.operations.sessions import needs_codes, resume_session

REST_PATHS = ("/v1/", "/g2p/", "/docs/", "/healthz/", "/metrics/", "/openapi.json/")
FORM_BYTES = 1_000_000
# For the fields of an upload, of which Starlette holds up to 1,000 in memory. The file goes to disk.
FIELD_BYTES = 10_000
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

log = logging.getLogger(__name__)


def create_app(bridge: Bridge) -> FastAPI:
    """The REST API, with the console at every address that is not the API's."""
    app, console = rest.create_app(bridge), create_console(bridge)
    not_found = app.router.default

    async def elsewhere(scope: Scope, receive: Receive, send: Send) -> None:
        await (not_found if f"{scope['path']}/".startswith(REST_PATHS) else console)(scope, receive, send)

    app.router.default = elsewhere
    return app


def create_console(bridge: Bridge) -> Starlette:
    found = routers()
    declared = [(area, route) for area, router in found.items() for route in router.routes]
    declared += [(Area("assets"), route) for route in assets.router.routes]
    declared += [(Area(""), Route(method, "/{_:path}", Right.READ, _no_page)) for method in ("GET", "POST")]
    console = Starlette(
        routes=[routing.Route(one.path, _endpoint(area, one), methods=[one.method]) for area, one in declared]
    )
    console.state.bridge = bridge
    console.state.areas = list(found)
    console.state.links = {name: link for router in found.values() for name, link in router.links.items()}
    return console


def _endpoint(area: Area, route: Route) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        visit = Visit(request, area)
        try:
            # Before the body is read, so that only those who may upload can fill the disk.
            response = await run_in_threadpool(_turn_away, visit, route)
            if response is None:
                if route.method == "POST":
                    await _read_form(visit, route)
                response = await run_in_threadpool(_answer, visit, route)
        except Exception as error:
            response = _error_page(visit, error)
        finally:
            await request.close()
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    vars(endpoint)["declared"] = route
    return endpoint


def _turn_away(visit: Visit, route: Route) -> Response | None:
    if route.right is Open.SIGNED_OUT:
        return None
    visit.actor = resume_session(visit.bridge, visit.cookie) or NOBODY
    if visit.actor is NOBODY:
        wanted = visit.here() if route.method == "GET" or route.is_change else "/"
        return redirect(url("/login", next=None if wanted == "/" else wanted))
    if isinstance(route.right, Open):
        return None
    if needs_codes(visit.bridge, visit.actor):
        return redirect("/account")
    if not visit.may(route.right):
        visit.actor.require(route.right if isinstance(route.right, Right) else route.right[0])
    return None


async def _read_form(visit: Visit, route: Route) -> None:
    request, limit = visit.request, FORM_BYTES
    if route.takes_upload:
        limit *= visit.bridge.settings.console.upload_megabytes
    # A browser always gives the length, and the server reads no more than it says.
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > limit:
        text = f"That is larger than the limit of {limit // FORM_BYTES:,} MB. Split it, and send each part."
        raise InvalidInput(text, code="too_large")
    field_bytes = FIELD_BYTES if route.takes_upload else FORM_BYTES
    try:
        visit.form = await request.form(max_files=int(route.takes_upload), max_part_size=field_bytes)
    except HTTPException as error:
        raise InvalidInput(f"The form cannot be read. {error.detail}", code="bad_form") from None
    except ClientDisconnect:
        raise InvalidInput("The form did not arrive whole. Send it again.", code="bad_form") from None
    from_here = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    token = visit.password("csrf_token").encode()
    if not (from_here and visit.cookie and hmac.compare_digest(token, visit.csrf_token.encode())):
        text = "This form is out of date, so nothing was done. Open its page again."
        raise Forbidden(text, code="csrf")


def _answer(visit: Visit, route: Route) -> Response:
    request = visit.request
    # PostgreSQL fails on a NUL in any text, which would look like an outage.
    sent = [*request.path_params.items(), *request.query_params.multi_items(), *visit.form.multi_items()]
    if any(isinstance(value, str) and "\0" in value for _, value in sent):
        raise InvalidInput("That has a NUL character in it. Type it again.", code="nul_in_form")
    if any(isinstance(value, int) and value >= 2**63 for _, value in sent):
        _no_page(visit, "")
    handler = partial(route.handler, visit, **request.path_params)
    if route.is_change:
        return changes.carry_out(visit, handler) if route.method == "POST" else changes.show(visit, handler())
    response: Response = handler()
    return response


def _no_page(visit: Visit, _: str) -> Response:
    raise NotFound("There is no page at this address.", code="no_such_page")


def _error_page(visit: Visit, error: Exception) -> Response:
    error = naming_a_full_disk(error)
    families = (*STATUSES, (Unavailable, 503), (BridgeError, 409))
    status = next((status for family, status in families if isinstance(error, family)), 500)
    if status >= 500:
        log.error("%s", describe(error), exc_info=error if status == 500 else None)
        # The cause may name paths and addresses, which are not for strangers.
        if status == 500 or visit.actor is NOBODY:
            error = BridgeError(UNEXPECTED, code="internal")
    return visit.render("error.html", status, error=error, status=status)
