"""A small JSON server on 127.0.0.1 that can misbehave, for stand-ins of other people's APIs.

    with JsonServer(lambda request: Reply(201, {"id": request.json()["name"]})) as server:
        server.faults.extend([Drop(), Late(6)])    # the next two requests; later ones go well
        post(server.url + "/things", ...)

A stand-in passes its own method as the handler. Handlers run one at a time, so they need no lock.
"""

import json
import socket
import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass(frozen=True)
class Request:
    path: str
    headers: Mapping[str, str]
    """Their names are in lower case."""
    body: bytes

    def json(self, **options: Any) -> Any:
        return json.loads(self.body, **options)


@dataclass(frozen=True)
class Reply:
    status: int
    body: object = None
    """Bytes go as they are, and anything else as JSON."""
    headers: Mapping[str, str] = field(default_factory=dict)

    def encoded(self) -> tuple[bytes, bytes]:
        """The head and the body."""
        body = self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()
        if self.status == 204:
            body = b""
        headers = {"Content-Type": "application/json", "Content-Length": len(body), **self.headers}
        lines = [f"HTTP/1.1 {self.status} Simulated", *(f"{name}: {text}" for name, text in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode(), body


@dataclass(frozen=True)
class Late:
    """Acts at once, and answers after this long or at `release()`."""

    seconds: float


@dataclass(frozen=True)
class Trickle:
    """Acts, and answers a byte at a time: the body, or from the first byte with `head`."""

    pause: float = 0.2
    head: bool = False


@dataclass(frozen=True)
class Drop:
    """Closes the connection with no answer."""

    acted: bool = True


@dataclass(frozen=True)
class Garbage:
    """Acts, and answers with these bytes as the body. With no status they are the whole answer."""

    body: bytes = b"<html>Welcome</html>"
    status: int | None = 200


Fault = Late | Trickle | Drop | Garbage | Reply
"""A `Reply` is given in place of the handler's, so nothing is acted on."""


class JsonServer:
    """Listens while it is entered. Entered again, it has the same port, so a test can play an outage."""

    def __init__(self, handler: Callable[[Request], Reply], port: int = 0) -> None:
        self.handler = handler
        self.port = port
        self.faults: deque[Fault | None] = deque()
        """Each request takes the first, if there is one. None lets a request go well."""
        self.requests: list[Request] = []
        """All that arrived, acted on or not."""
        self._turn = threading.Lock()
        self._released = threading.Event()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self._listener = _Listener(self)
        self.port = self._listener.server_address[1]
        self._thread = threading.Thread(target=self._listener.serve_forever, args=(0.02,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown()
        self._thread.join()
        self._listener.server_close()
        self.release()

    def release(self) -> None:
        """Ends the waits of the answers that are late or trickling now."""
        with self._turn:
            self._released.set()
            self._released = threading.Event()

    def serve(self, request: Request, send: Callable[[bytes], object]) -> bool:
        """Returns whether the connection may stay open."""
        with self._turn:
            released = self._released
            fault = self.faults.popleft() if self.faults else None
            reply = self._act(request, fault)
            self.requests.append(request)
        head, body = reply.encoded()
        match fault:
            case Drop():
                return False
            case Garbage(garbage, None):
                send(garbage)
                return False
            case Garbage(garbage, int(status)):
                head, body = Reply(status, garbage).encoded()
            case Late(seconds):
                released.wait(seconds)
            case Trickle(pause, from_head):
                if not from_head:
                    send(head)
                for byte in head + body if from_head else body:
                    released.wait(pause)
                    send(bytes([byte]))
                return True
        send(head + body)
        return True

    def _act(self, request: Request, fault: Fault | None) -> Reply:
        if isinstance(fault, Reply):
            return fault
        if fault == Drop(acted=False):
            return Reply(500)
        return self.handler(request)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, owner: JsonServer) -> None:
        self.owner = owner
        self.connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", owner.port), _Connection)

    def process_request(self, request: Any, client_address: Any) -> None:
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self.connections.discard(request)
        super().close_request(request)

    def server_close(self) -> None:
        # Or a client that kept its connection would still be served by a server that has stopped.
        for connection in self.connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Listener

    def handle(self) -> None:
        # A client that gave up waiting is what the faults are for.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        request = Request(self.path, {name.lower(): text for name, text in self.headers.items()}, body)
        if len(body) < length or not self.server.owner.serve(request, self.wfile.write):
            self.close_connection = True

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps requests off standard error."""
