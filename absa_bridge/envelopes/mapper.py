"""Asks an OpenG2P mapper for beneficiaries' financial addresses."""

import json
import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from absa_bridge.envelopes import json_calls
from absa_bridge.envelopes.connector import Declined
from absa_bridge.http_client import Unanswered
from absa_bridge.readers.limits import FIELD_LENGTH
from absa_bridge.settings.envelopes import Mapper

TOO_MANY = "rjct.total_count.limit_exceeded"
FOUND = ("succ.id.active", "succ.fa.active")


class Resolution(NamedTuple):
    """An address with what came with it, or else the `fault`."""

    fault: str | None = None
    fa: str | None = None
    name: str | None = None
    phone: str | None = None
    email: str | None = None


def ask(settings: Mapper, wanted: Mapping[str, str], now: datetime) -> dict[str, Resolution]:
    """`wanted` has beneficiary ids by reference id. One without a clear answer is left out."""
    entries = _entries(settings, json.dumps(_request(settings, wanted, now.isoformat(timespec="seconds"))))
    answers: dict[str, set[Resolution | None]] = {}
    for entry in entries:
        reference = entry.get("reference_id") if isinstance(entry, dict) else None
        if isinstance(reference, str) and reference in wanted:
            answers.setdefault(reference, set()).add(_resolution(settings, entry, wanted[reference]))
    # Of two answers that differ, either could be someone else's account.
    return {reference: one for reference, (one, *others) in answers.items() if one and not others}


def address_of(settings: Mapper, fa: str) -> dict[str, str] | None:
    found = settings.fa_pattern.fullmatch(fa)
    return {name: value for name, value in found.groupdict().items() if value} if found else None


def _request(settings: Mapper, wanted: Mapping[str, str], moment: str) -> dict[str, object]:
    header = {
        "version": "1.0.0",
        "message_id": uuid.uuid4().hex,
        "message_ts": moment,
        "action": "resolve",
        "sender_id": settings.sender_id,
        "sender_uri": "",
        "receiver_id": "",
        "total_count": len(wanted),
        "is_msg_encrypted": False,
    }
    same = {"timestamp": moment, "fa": "", "scope": "details", "locale": "en"}
    entries = [{"reference_id": reference, "id": id, **same} for reference, id in wanted.items()]
    message = {"transaction_id": uuid.uuid4().hex, "resolve_request": entries}
    return {"signature": "", "header": header, "message": message}


def _entries(settings: Mapper, body: str) -> list[Any]:
    try:
        answer = json_calls.send(settings.url, body, settings)
    except Unanswered as error:
        raise Declined("no_answer", str(error)) from None
    fields = json_calls.fields_of(answer)
    header = _object(fields.get("header"))
    if header.get("status") not in (None, "succ"):
        raise Declined(_code(settings, header), f"The mapper answered {_reason(settings, header)}.")
    if not answer.ok:
        code = TOO_MANY if answer.status == 413 else f"http_{answer.status}"
        raise Declined(code, f"The mapper answered with HTTP status {answer.status}.")
    entries = _object(fields.get("message")).get("resolve_response")
    if not isinstance(entries, list):
        raise Declined("unreadable", "The mapper's answer has no resolve_response. Check mapper.url.")
    return entries


def _resolution(settings: Mapper, entry: dict[str, Any], beneficiary_id: str) -> Resolution | None:
    if entry.get("status") not in ("succ", "rjct") or entry.get("id") not in (None, "", beneficiary_id):
        return None
    if entry["status"] == "rjct" or entry.get("status_reason_code") not in FOUND or not entry.get("fa"):
        return Resolution(f"The mapper has no address for it: {_reason(settings, entry)}.")
    fa = _text(entry["fa"])
    if fa is None:
        return Resolution("The mapper's address for it is too long, or is not plain text.")
    known = _additional(entry.get("additional_info")) | (address_of(settings, fa) or {})
    name = known.get("name") or _object(entry.get("account_provider_info")).get("name")
    phone = known.get("mobile_number") or known.get("phone")
    email = known.get("email_address") or known.get("email")
    return Resolution(None, fa, _text(name), _text(phone), _text(email))


def _additional(info: object) -> dict[str, Any]:
    """Deployments give an object, or a list of objects or of names with values."""
    known: dict[str, Any] = {}
    for part in map(_object, info if isinstance(info, list) else [info]):
        known |= {str(part.get("name")): part["value"]} if "value" in part else part
    return known


def _code(settings: Mapper, part: dict[str, Any]) -> str:
    return json_calls.server_text(part.get("status_reason_code") or part["status"], settings.token_env)


def _reason(settings: Mapper, part: dict[str, Any]) -> str:
    code, message = _code(settings, part), part.get("status_reason_message")
    return f"{code} ({json_calls.server_text(message, settings.token_env)})" if message else code


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return (
        value if isinstance(value, str) and 0 < len(value) <= FIELD_LENGTH and value.isprintable() else None
    )
