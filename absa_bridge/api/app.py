"""The REST API, and the server that runs it."""

import ipaddress
import logging
import signal
import socket
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from absa_bridge.access.api_keys import Keyring
from absa_bridge.api import envelopes, monitoring, partners, payments, payouts, verification
from absa_bridge.api.auth import authenticate
from absa_bridge.api.connections import LimitedHeaders, discarding_unread_bodies
from absa_bridge.api.errors import FAILURES, answer_failures
from absa_bridge.api.group_commit import GroupCommitter
from absa_bridge.bridge import Bridge
from absa_bridge.errors import BridgeError

SECONDS_TO_FINISH = 30

log = logging.getLogger(__name__)


def create_app(bridge: Bridge) -> FastAPI:
    # It serves the script and the style of /docs itself, where FastAPI would name another host.
    app = FastAPIOffline(
        static_url="/docs/static",
        title="absa-bridge",
        version=version("absa-bridge"),
        summary="Queue payments for Absa, and see what became of them.",
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.bridge = bridge
    app.state.keyring = Keyring(bridge)
    app.state.committer = GroupCommitter(bridge)
    answer_failures(app)
    for routes in (payments, envelopes, payouts, verification):
        # Here as well as in each route, so that none can be left open by mistake.
        app.include_router(routes.router, dependencies=[Depends(authenticate)], responses=FAILURES)
    app.include_router(monitoring.router)
    app.include_router(partners.router)
    return app


def serve(app: FastAPI, host: str, port: int) -> None:
    with listen(host, port) as listener:
        serve_on(app, listener)


def serve_on(app: FastAPI, listener: socket.socket) -> None:
    """Until SIGTERM or Ctrl-C, which let the calls under way finish."""
    # No access log, because URLs hold ids and account numbers.
    config = uvicorn.Config(
        discarding_unread_bodies(app),
        http=LimitedHeaders,
        log_level="warning",
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    for number in (signal.SIGTERM, signal.SIGINT):
        # Uvicorn sends the signal to this handler again when it has stopped. The default would kill us.
        signal.signal(number, server.handle_exit)
    address, port = listener.getsockname()[:2]
    if not ipaddress.ip_address(address).is_loopback:
        log.warning("This is plain HTTP beyond loopback. Put a proxy with TLS in front of it.")
    url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
    log.info("Serving on %s with the console at / and the API's docs at /docs. SIGTERM or Ctrl-C stops.", url)
    server.run([listener])
    log.info("Stopped.")


def listen(host: str, port: int) -> socket.socket:
    # An empty host, as from a variable that is not set, would mean every address.
    if not host:
        raise BridgeError(
            "--host is empty. Name an address, or leave it out for loopback.", code="empty_host"
        )
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BridgeError(
            f"Cannot listen on {host} port {port}: {error.strerror}. Choose another with --port.",
            code="cannot_listen",
        ) from None
