"""What every section of the settings is made of. All values arrive as the text that was typed."""

import codecs
import os
import re
from datetime import timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo

from absa_bridge.errors import InvalidInput

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


class Section(BaseModel):
    # Deferred, so that a section that the file does not have costs no start-up time.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def matching(pattern: str, expected: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{value!r} is not {expected}")
        return value

    return AfterValidator(check)


def _duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    found = re.fullmatch(r"(\d{1,6}) ?([smhd])", str(value).lower(), re.ASCII)
    if not found:
        raise ValueError(f"{value!r} is not a length of time such as 30s, 15m, 1h or 2d")
    if not int(found[1]):
        raise ValueError(f"{value!r} is too short. The least is 1s")
    return timedelta(**{UNITS[found[2]]: int(found[1])})


def _cents(value: object) -> int:
    found = re.fullmatch(r"(\d{1,15})(?:\.(\d{1,2}))?", str(value), re.ASCII)
    if not found:
        raise ValueError(f"{value!r} is not an amount in rand such as 250000 or 250000.00")
    return int(found[1]) * 100 + int((found[2] or "").ljust(2, "0"))


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    return folder_of(info) / path.expanduser()


def _url(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("this is not a whole URL that starts with https:// or http://")
    return value


def _encoding(value: str) -> str:
    try:
        codecs.lookup(value)
    except LookupError:
        raise ValueError(f"{value!r} is not an encoding. Excel on Windows saves cp1252") from None
    return value


def folder_of(info: ValidationInfo) -> Path:
    """The settings file's folder, where relative paths start."""
    assert info.context is not None
    return Path(info.context["folder"])


def is_loopback(host: str | None) -> bool:
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return (host or "").lower() == "localhost"


def secret(variable: str, code: str | None = None) -> str:
    """The value of an environment variable that the settings name."""
    value = os.environ.get(variable)
    if not value:
        raise InvalidInput(
            f"The settings take a secret from the variable {variable}, which is not set.", code=code
        )
    return value


Duration = Annotated[timedelta, BeforeValidator(_duration)]
Cents = Annotated[int, BeforeValidator(_cents)]
LocalPath = Annotated[Path, AfterValidator(_beside_settings)]
Encoding = Annotated[str, AfterValidator(_encoding)]
Url = Annotated[str, AfterValidator(_url)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Name = Annotated[str, matching(r"\w[\w.-]{0,39}", "a name of up to 40 letters, digits, '_', '-' and '.'")]
