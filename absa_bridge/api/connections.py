"""What uvicorn leaves to us: a limit on headers, and getting a refusal to a caller who is still sending."""

from anyio import move_on_after
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from absa_bridge.readers.limits import HEADER_BYTES

SECONDS_TO_DISCARD = 20


class LimitedHeaders(HttpToolsProtocol):
    _in_body = False
    _header_bytes = 0

    def data_received(self, data: bytes) -> None:
        if not self._in_body:
            self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(
                f"The URL and headers are larger than the limit of {HEADER_BYTES:,} bytes."
            )

    def on_headers_complete(self) -> None:
        self._in_body, self._header_bytes = True, 0
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_body = False
        super().on_message_complete()


def discarding_unread_bodies(app: ASGIApp) -> ASGIApp:
    """To close a connection with bytes unread resets it, and the caller never sees the answer.

    So the answer goes at once, but ends only when the rest of the body has been thrown away.
    """

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method", "GET") in ("GET", "HEAD"):
            return await app(scope, receive, send)
        unread = True

        async def receiving() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def sending(message: Message) -> None:
            if unread and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with move_on_after(SECONDS_TO_DISCARD):
                    while unread:
                        await receiving()
                message = {"type": "http.response.body"}
            await send(message)

        return await app(scope, receiving, sending)

    return call
