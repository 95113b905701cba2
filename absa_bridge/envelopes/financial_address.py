"""Reads a mapper's financial address into its parts, such as `account_number` and `branch_code`."""

import json
import re
from typing import Any

from absa_bridge.settings.envelopes import Mapper

# Values hold dots too, so a part ends at the last dot before the next colon.
_BETWEEN_PARTS = re.compile(r"\.(?=[^.:]*:)")
_ACCOUNTS = {"account_number", "mobile_number", "email_address"}


def address_of(settings: Mapper, fa: str) -> dict[str, str] | None:
    """The parts that are not empty. None if it cannot be read."""
    if settings.version == 2 and fa.startswith("{"):
        parts = _from_object(fa)
    elif settings.fa_pattern:
        found = settings.fa_pattern.fullmatch(fa)
        return {name: value for name, value in found.groupdict().items() if value} if found else None
    else:
        parts = _from_text(fa)
    parts |= {ours: parts.get(theirs.lower(), "") for ours, theirs in settings.fa_keys.items()}
    if not any(map(parts.get, _ACCOUNTS)):
        return None
    kind = parts.get("fa_type", "").upper()
    if kind == "BANK":
        parts["fa_type"] = "BANK_ACCOUNT"
    elif kind in ("MOBILE_WALLET", "EMAIL_WALLET"):
        provider = parts.get("wallet_provider_code") or parts.get("wallet_provider_name", "")
        parts.setdefault(f"{kind.lower()}_provider", provider)
    return {name: value for name, value in parts.items() if value}


def as_text(fa: dict[str, Any]) -> str:
    """SPAR 2's object as it is stored. Empty if the mapper could not read the address itself."""
    parts = {name: value for name, value in fa.items() if name != "strategy_id" and value not in (None, "")}
    return json.dumps(parts, sort_keys=True, ensure_ascii=False, default=str) if parts else ""


def _from_object(fa: str) -> dict[str, str]:
    try:
        # A number would have lost an account's leading zeros.
        return {name.lower(): value for name, value in json.loads(fa).items() if isinstance(value, str)}
    except ValueError:
        return {}


def _from_text(fa: str) -> dict[str, str]:
    """Empty if a value holds another key, or a key comes twice: either could name the wrong account."""
    pairs = [part.split(":") for part in _BETWEEN_PARTS.split(fa)]
    parts = {pair[0].strip().lower(): pair[1].strip() for pair in pairs if len(pair) == 2}
    return parts if len(parts) == len(pairs) else {}
