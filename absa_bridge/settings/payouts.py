"""Settings of REST payouts."""

import re
from urllib.parse import urlsplit

from pydantic import field_validator

from absa_bridge.settings.tls import Tls
from absa_bridge.settings.types import Section, Url, is_loopback


class Payouts(Section):
    base_url: Url
    """The part of the bank's URL that comes before `/v1/payouts`."""
    api_key_env: str
    """The variable that holds the bank's API key."""
    tls: Tls | None = None
    """A client certificate, or a private authority, if the server needs one."""

    # Neither message repeats the value, which may be a secret in the wrong place.
    @field_validator("base_url")
    @classmethod
    def _is_bare(cls, value: str) -> str:
        if "@" in urlsplit(value).netloc or "?" in value or "#" in value:
            raise ValueError("give only what comes before /v1/payouts, with no user, password or query")
        return value.rstrip("/")

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, value: str) -> str:
        if not re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII):
            raise ValueError("give the name of the variable that holds the key, such as PAYOUTS_API_KEY")
        return value

    @property
    def on_loopback(self) -> bool:
        return is_loopback(urlsplit(self.base_url).hostname)
