"""Reads the bodies of calls, within a limit for each and a limit for all that are held at once."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import fail_after
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from absa_bridge.api.errors import RETRY_LATER
from absa_bridge.readers.limits import BODIES_AT_ONCE, BODY_SECONDS, SMALL_BODY


class Bodies:
    """Bytes count as they arrive, so a caller cannot take the room by merely announcing a length."""

    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def read(self, request: Request, limit: int) -> AsyncIterator[bytes]:
        """The body counts until the block ends, which may be long if it waits for a writer."""
        too_large = HTTPException(413, f"The body is larger than the limit of {limit:,} bytes. Split it.")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        chunks, size = [], 0
        try:
            try:
                with fail_after(BODY_SECONDS):
                    async for chunk in request.stream():
                        chunks.append(chunk)
                        size += len(chunk)
                        self._held += len(chunk)
                        if size > limit:
                            raise too_large
                        if size > SMALL_BODY and self._held > BODIES_AT_ONCE:
                            text = "Too many large bodies are waiting. Send the same again later."
                            raise HTTPException(503, text, RETRY_LATER)
                body = b"".join(chunks)
            except (ClientDisconnect, TimeoutError):
                raise HTTPException(400, "The body was cut short. Send it again.") from None
            finally:
                chunks.clear()
            yield body
        finally:
            self._held -= size


# Apart, so that callers who have shown nothing yet cannot keep out those with a key.
KEY_HOLDERS, STRANGERS = Bodies(), Bodies()
