"""What routes depend on: the bridge, who is calling, and the body."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from absa_bridge.access.api_keys import Key, Keyring
from absa_bridge.actors import Actor
from absa_bridge.api.bodies import KEY_HOLDERS
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.readers.limits import JSON_VALUE_LENGTH

_BEARER = HTTPBearer(auto_error=False, description="A key from `absa-bridge keys create`.")


async def _bridge(request: Request) -> Bridge:
    # Async, like those below, because FastAPI would hand a plain function to a thread.
    bridge: Bridge = request.app.state.bridge
    return bridge


async def authenticate(
    request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Key:
    keyring: Keyring = request.app.state.keyring
    key = None
    if credentials:
        secret = credentials.credentials
        key = keyring.just_found(secret) or await run_in_threadpool(keyring.find, secret)
    if key is None:
        text = "Send a key that is in use, as `Authorization: Bearer KEY`."
        raise HTTPException(401, text, {"WWW-Authenticate": "Bearer"})
    # PostgreSQL fails on a NUL in any text, which would look like an outage.
    if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
        raise InvalidInput("The URL has a NUL character. Remove it.", code="nul_in_url")
    # Only the last would count, and a listing would lack what the others asked for.
    if request.scope["query_string"] and len(request.query_params.multi_items()) > len(request.query_params):
        raise InvalidInput(
            "The URL has a parameter more than once. Make one call for each value.", code="repeated_parameter"
        )
    return key


async def _reader(key: Annotated[Key, Depends(authenticate)]) -> Actor:
    return key.actor


async def _submitter(key: Annotated[Key, Depends(authenticate)]) -> Actor:
    if key.role != "submit":
        raise HTTPException(403, f"The key {key.name} may only read. Use one with the role submit.")
    return key.actor


async def submitter_of(request: Request) -> Actor:
    """For a route that words its own refusals."""
    return await _submitter(await authenticate(request, await _BEARER(request)))


async def _body(request: Request, _actor: Annotated[Actor, Depends(_submitter)]) -> AsyncIterator[bytes]:
    async with KEY_HOLDERS.read(request, JSON_VALUE_LENGTH) as body:
        yield body


TheBridge = Annotated[Bridge, Depends(_bridge)]
Reader = Annotated[Actor, Depends(_reader)]
"""The actor of any key."""
Submitter = Annotated[Actor, Depends(_submitter)]
"""The actor of a key that may write."""
Body = Annotated[bytes, Depends(_body)]
"""Raw, for `parse_body`. It is read only once the caller has shown a key that may write."""
