"""How one version of the settings differs from another, as each was written and without its secrets."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from absa_bridge.settings.approvals import ApprovalRule
from absa_bridge.settings.model import Guards

Written = Mapping[str, Any]
HIDDEN = "(not recorded)"

_URL = re.compile(r"([a-z][\w+.-]*://)(?:.*@)?([^/?#]*)(.*)", re.IGNORECASE | re.DOTALL)
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*")


class Change(NamedTuple):
    setting: str
    old: str | None
    new: str | None
    """None, like `old`, if the file does not set it."""

    def __str__(self) -> str:
        return f"{self.setting} was {self.old or 'not set'}, and is {self.new or 'not set'}"


def without_secrets(written: Written) -> dict[str, Any]:
    """`database` is left out: it may hold a password, and hosts reach one ledger by different names."""
    return {name: _cleaned(value, (name,)) for name, value in written.items() if name != "database"}


def _cleaned(value: Any, place: tuple[str, ...]) -> Any:
    if isinstance(value, dict):
        return {name: _cleaned(part, (*place, name)) for name, part in value.items()}
    if isinstance(value, list):
        return [_cleaned(part, place) for part in value]
    if not isinstance(value, str):
        return value
    if place[:2] == ("kafka", "options"):
        # Any of librdkafka's many options may be a secret.
        return HIDDEN
    if any(name.endswith("_env") for name in place[-2:]):
        # Someone may have put the secret where the name of its variable belongs.
        return value if _VARIABLE.fullmatch(value) else HIDDEN
    if url := _URL.fullmatch(value):
        # A path or query may hold a token. Six digits show that it changed, and too many texts share them.
        scheme, host, rest = url.groups()
        return scheme + host + (rest and f"/(hash {hashlib.sha256(rest.encode()).hexdigest()[:6]})")
    return value


def differences(old: Written, new: Written) -> list[Change]:
    before, after = dict(_flat(old, "")), dict(_flat(new, ""))
    changes = (Change(name, before.get(name), after.get(name)) for name in before | after)
    return [change for change in changes if change.old != change.new]


def _flat(value: Any, place: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _flat(part, f"{place}.{name}" if place else name)
    elif isinstance(value, list):
        for number, part in enumerate(value, 1):
            yield from _flat(part, f"{place}[{number}]")
    elif value is not None:
        yield place, str(value)


def loosened(old: Written, new: Written) -> list[Change]:
    """The changes that may let a payment go which the old settings would have stopped."""
    try:
        weaker = {f"guards.{name}" for name in _weaker_guards(old.get("guards", {}), new.get("guards", {}))}
        if not _rules_hold(old.get("approvals", []), new.get("approvals", [])):
            weaker.add("approvals")
    except ValidationError:
        # Another release wrote the old ones, so nothing is known of them.
        weaker = {"guards", "approvals"}
    return [change for change in differences(old, new) if change.setting.startswith(tuple(weaker))]


def _weaker_guards(old: Written, new: Written) -> Iterator[str]:
    before, after = Guards.model_validate(old), Guards.model_validate(new)
    for name in Guards.model_fields:
        was, now = getattr(before, name), getattr(after, name)
        if was != now and not _is_stricter(name, was, now):
            yield name


def _is_stricter(guard: str, was: Any, now: Any) -> bool:
    """Any change to a guard that is not named here counts as loosening it."""
    if isinstance(now, bool):
        return now
    if guard.endswith("_limit"):
        return now is not None and (was is None or now < was)
    if guard in ("stale_days", "payee_multiple"):
        return bool(now and (not was or now < was))
    return guard == "duplicate_days" and now > was


def _rules_hold(old: list[Written], new: list[Written]) -> bool:
    """Whether each old rule has a new one that fits all the same requests, and asks for no fewer people."""
    rules = [ApprovalRule.model_validate(rule) for rule in new]
    return all(
        any(
            now.above <= was.above
            and now.approvers >= was.approvers
            and now.kind in (None, was.kind)
            and now.profile in (None, was.profile)
            for now in rules
        )
        for was in map(ApprovalRule.model_validate, old)
    )
