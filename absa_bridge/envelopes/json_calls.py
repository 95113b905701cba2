"""JSON over HTTP, as the mapper and the reference bank take it."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from absa_bridge.envelopes.connector import Declined
from absa_bridge.errors import InvalidInput
from absa_bridge.http_client import Answer, NotSent, post
from absa_bridge.settings.envelopes import Mapper, OpenG2pProgram
from absa_bridge.settings.types import secret
from absa_bridge.text import excerpt

MAX_ANSWER_BYTES = 32_000_000


def send(
    url: str, body: str, server: Mapper | OpenG2pProgram, more: Mapping[str, str] | None = None
) -> Answer:
    """Raises `Declined` if it certainly never arrived, and `Unanswered` if it may have."""
    headers = {"Content-Type": "application/json", **(more or {})}
    try:
        if server.token_env:
            headers["Authorization"] = f"Bearer {secret(server.token_env)}"
        seconds = server.timeout.total_seconds()
        return post(url, body.encode(), headers, seconds=seconds, max_bytes=MAX_ANSWER_BYTES, tls=server.tls)
    except InvalidInput as error:
        raise Declined("settings", str(error)) from None
    except NotSent as error:
        raise Declined("unreachable", str(error)) from None


def fields_of(answer: Answer) -> dict[str, Any]:
    """Empty unless the body is a JSON object."""
    try:
        value = json.loads(answer.body, parse_float=Decimal)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def server_text(value: object, token_env: str | None) -> str:
    """A server's own words, without the token that they may repeat."""
    return excerpt(str(value).replace(secret(token_env), "[token]") if token_env else value)
