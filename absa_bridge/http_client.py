"""HTTP calls under one total deadline, which tell "never arrived" from "may have been acted on".

    answer = post(url, body, {"Content-Type": "application/json"}, seconds=5)

Nothing is tried again and no redirect is followed. httpx's own timeouts start anew with every read, so a
server that trickles outlasts them. Calls therefore run on an event loop, which can end one at any point.
"""

import asyncio
import logging
import os
import re
import ssl
import threading
from collections.abc import Container, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx

from absa_bridge.errors import BridgeError, InvalidInput
from absa_bridge.settings.tls import Tls
from absa_bridge.settings.types import secret

MAX_ANSWER_BYTES = 1 << 20
# Shorter than servers keep an idle connection. One that is closed just as we use it would be `Unanswered`.
KEEP_ALIVE_SECONDS = 1
HEADER_VALUE = re.compile(r"([!-~]([ -~]*[!-~])?)?")

# They log whole URLs and answers' headers, which can hold secrets.
for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)


class NotSent(BridgeError):
    """The request certainly never reached the server."""


class Unanswered(BridgeError):
    """The server may have acted on the request, and we do not know."""


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    """Whole if `ok`. With any other status, as much as came within the limits."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class Outcome(StrEnum):
    DONE = "done"
    REFUSED = "refused"
    """The server certainly did not act."""
    UNKNOWN = "unknown"


def outcome_of(result: Answer | NotSent | Unanswered, refusals: Container[int]) -> Outcome:
    """Did the server act? `refusals` are the statuses by which its contract promises that it did not.

    No other status says so: a 303 can mean "created, see there". A caller whose contract puts the
    result in the body must still read it after `DONE`.
    """
    if not isinstance(result, Answer):
        return Outcome.REFUSED if isinstance(result, NotSent) else Outcome.UNKNOWN
    if result.ok:
        return Outcome.DONE
    return Outcome.REFUSED if result.status in refusals else Outcome.UNKNOWN


def post(
    url: str,
    body: bytes,
    headers: Mapping[str, str],
    *,
    seconds: float,
    max_bytes: int = MAX_ANSWER_BYTES,
    tls: Tls | None = None,
) -> Answer:
    """Gives the answer, whatever its status, or raises `NotSent` or `Unanswered`. Any thread may call it."""
    return _make(_Call("POST", _checked_url(url), body, _checked_headers(headers), seconds, max_bytes), tls)


def get(url: str, *, seconds: float) -> Answer:
    """As `post`."""
    return _make(_Call("GET", _checked_url(url), b"", _checked_headers({}), seconds, MAX_ANSWER_BYTES), None)


def _make(call: "_Call", tls: Tls | None) -> Answer:
    loop, client = _machinery(os.getpid(), tls)
    future = asyncio.run_coroutine_threadsafe(call.make(client), loop)
    try:
        return future.result()
    finally:
        # After Ctrl-C, the call must not go on behind its caller's back.
        future.cancel()


def _checked_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and 0 <= (parsed.port or 0) < 1 << 16:
            return parsed
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise NotSent("The URL is not valid. Check it in the settings.")


def _checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not HEADER_VALUE.fullmatch(value):
            raise NotSent(f"The header {name} has a line break or another character that cannot be sent.")
    # Uncompressed, so that the limit on an answer's size is a limit on memory too.
    return {"Accept-Encoding": "identity", "User-Agent": "absa-bridge", **headers}


def tls_context(tls: Tls) -> ssl.SSLContext:
    try:
        context = (
            ssl.create_default_context(cafile=tls.ca_file) if tls.ca_file else httpx.create_ssl_context()
        )
        if tls.cert_file:
            # Never None, or OpenSSL would wait for a passphrase from the terminal.
            passphrase = secret(tls.passphrase_env) if tls.passphrase_env else ""
            context.load_cert_chain(tls.cert_file, tls.key_file, passphrase)
    except InvalidInput as error:
        raise NotSent(str(error)) from None
    except OSError as error:
        files = ", ".join(str(path) for path in (tls.cert_file, tls.key_file, tls.ca_file) if path)
        raise NotSent(
            f"The files under `tls` cannot be used ({files}). Check that they can be read and are PEM, "
            f"that the key belongs to the certificate, and its passphrase. The system said: {error.strerror}."
        ) from None
    return context


@cache
def _machinery(_process: int, tls: Tls | None) -> tuple[asyncio.AbstractEventLoop, httpx.AsyncClient]:
    """One for each process, since a forked worker inherits no thread and must share no connection."""
    try:
        client = httpx.AsyncClient(
            verify=tls_context(tls) if tls else True,
            timeout=None,
            limits=httpx.Limits(max_connections=None, keepalive_expiry=KEEP_ALIVE_SECONDS),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )
    except (OSError, ValueError, ImportError, httpx.InvalidURL):
        raise NotSent(
            "No call can be made. Check the variables SSL_CERT_FILE, HTTP_PROXY, HTTPS_PROXY and ALL_PROXY."
        ) from None
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="calls", daemon=True).start()
    return loop, client


class _TooLarge(Exception):
    pass


@dataclass
class _Call:
    method: str
    url: httpx.URL
    body: bytes
    headers: dict[str, str]
    seconds: float
    max_bytes: int
    started_sending: bool = False
    status: int | None = None

    async def make(self, client: httpx.AsyncClient) -> Answer:
        received = bytearray()
        try:
            async with asyncio.timeout(self.seconds):
                return await self._exchange(client, received)
        except Exception as error:
            partial = Answer(self.status, bytes(received[: self.max_bytes])) if self.status else None
            if partial and not partial.ok:
                return partial
            failure = self._failure(error)
        # Raised out here, so that no traceback shows the library's error, which can quote a secret.
        raise failure

    async def _exchange(self, client: httpx.AsyncClient, received: bytearray) -> Answer:
        async with client.stream(
            self.method, self.url, content=self.body, headers=self.headers, extensions={"trace": self._trace}
        ) as response:
            self.status = response.status_code
            async for chunk in response.aiter_raw():
                received += chunk
                if len(received) > self.max_bytes:
                    raise _TooLarge
        return Answer(response.status_code, bytes(received))

    async def _trace(self, event: str, details: dict[str, Any]) -> None:
        # A proxy's CONNECT passes through here too.
        if event.endswith("send_request_headers.started") and details["request"].method != b"CONNECT":
            self.started_sending = True

    def _failure(self, error: Exception) -> BridgeError:
        server = self.url.netloc.decode("ascii")
        if not self.started_sending:
            return NotSent(f"Cannot connect to {server}: {self._obstacle(error)}.")
        if isinstance(error, TimeoutError):
            return Unanswered(f"{server} gave no whole answer within {self.seconds:g} s.")
        if isinstance(error, _TooLarge):
            return Unanswered(f"{server} answered with more than {self.max_bytes:,} bytes.")
        return Unanswered(f"{server} dropped the connection, or answered with something that is not HTTP.")

    def _obstacle(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"no connection within {self.seconds:g} s"
        if isinstance(error, httpx.ProxyError):
            return "the proxy refused"
        return _system_reason(error) or "the connection failed"


def _system_reason(error: BaseException | None) -> str | None:
    """The operating system's or OpenSSL's words, from beneath the libraries' wrappers."""
    if error is None:
        return None
    if isinstance(error, BaseExceptionGroup):
        return _system_reason(error.exceptions[0])
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({getattr(error, 'verify_message', None) or error.reason})"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno) if error.errno > 0 else error.strerror
    return _system_reason(error.__cause__ or error.__context__)
