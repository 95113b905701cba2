"""Asks an OpenG2P mapper for beneficiaries' financial addresses."""

import json
import uuid
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from absa_bridge.envelopes import json_calls, oauth, signatures
from absa_bridge.envelopes.connector import Declined
from absa_bridge.envelopes.financial_address import address_of, as_text
from absa_bridge.errors import InvalidInput
from absa_bridge.http_client import Answer, Unanswered
from absa_bridge.readers.limits import FIELD_LENGTH
from absa_bridge.settings.envelopes import Mapper

TOO_MANY = "rjct.total_count.limit_exceeded"
BAD_SIGNATURE = ("rjct.jwt.invalid", "rjct.request.validation")
# SPAR 1.0 and 1.1 give no code for an id that they know.
FOUND = (None, "", "succ.id.active", "succ.fa.active")


class Resolution(NamedTuple):
    """An address with what came with it, or else the `fault`."""

    fault: str | None = None
    fa: str | None = None
    name: str | None = None
    phone: str | None = None
    email: str | None = None


def ask(settings: Mapper, wanted: Mapping[str, str], now: datetime) -> dict[str, Resolution]:
    """`wanted` has beneficiary ids by reference id. One without a clear answer is left out."""
    entries = _entries(settings, _request(settings, wanted, now.isoformat(timespec="seconds")))
    answers: dict[str, set[Resolution | None]] = {}
    for entry in entries:
        reference = entry.get("reference_id") if isinstance(entry, dict) else None
        if isinstance(reference, str) and reference in wanted:
            answers.setdefault(reference, set()).add(_resolution(settings, entry, wanted[reference]))
    # Of two answers that differ, either could be someone else's account.
    return {reference: one for reference, (one, *others) in answers.items() if one and not others}


def _request(settings: Mapper, wanted: Mapping[str, str], moment: str) -> str:
    """Written as the mapper writes it again to check the signature, which differs between versions."""
    same = {"timestamp": moment, "fa": "", "scope": "details", "locale": "en"}
    entries = [{"reference_id": reference, "id": id, **same} for reference, id in wanted.items()]
    message = {"transaction_id": uuid.uuid4().hex, "resolve_request": entries}
    if settings.version == 2:
        caller = {
            "sender_app_mnemonic": settings.sender_id,
            "sender_app_url": "",
            "request_id": uuid.uuid4().hex,
            "request_timestamp": moment,
            "instance_id": None,
        }
        body = {"pagination_request": None, "request_payload": message}
        return signatures.canonical({"request_header": caller, "request_body": body}).decode()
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
    whole = {"signature": "", "header": header, "message": message}
    return json.dumps(whole, sort_keys=True, separators=(",", ":"))


def _send(settings: Mapper, body: str) -> Answer:
    headers = {}
    if settings.signing_key_file:
        headers["Signature"] = signatures.sign(
            signatures.private_key(settings.signing_key_file), body.encode()
        )

    def send(token: str | None) -> Answer:
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        return json_calls.send(settings.url, body, settings, headers | bearer)

    if not settings.oauth:
        return send(None)
    # Gateways refuse an expired token in many ways, and asking twice does no harm.
    if (token := oauth.kept.get(settings.oauth)) and (answer := send(token)).ok:
        return answer
    return send(oauth.new_token(settings.oauth, settings))


def _entries(settings: Mapper, body: str) -> list[Any]:
    try:
        answer = _send(settings, body)
    except Unanswered as error:
        raise Declined("no_answer", str(error)) from None
    except InvalidInput as error:
        raise Declined("settings", str(error)) from None
    header, message = _unwrapped(settings, json_calls.fields_of(answer))
    hint = "" if settings.signing_key_file else " SPAR 1.1 and 2 need mapper.signing_key_file."
    if header.get("status") not in (None, "succ"):
        code = _code(settings, header)
        hint = hint if code in BAD_SIGNATURE else ""
        raise Declined(code, f"The mapper answered {_reason(settings, header)}.{hint}")
    if not answer.ok:
        code = TOO_MANY if answer.status == 413 else f"http_{answer.status}"
        said = _quoted(settings, " ".join(answer.body.decode(errors="replace").split())) or "nothing more"
        hint = hint if answer.status == 500 else ""
        raise Declined(code, f"The mapper answered with HTTP status {answer.status}: {said}.{hint}")
    entries = message.get("resolve_response")
    if not isinstance(entries, list):
        text = "The mapper's answer has no resolve_response. Check mapper.url and mapper.version."
        raise Declined("unreadable", text)
    return entries


def _unwrapped(settings: Mapper, fields: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header, in version 1's words, and the message."""
    if settings.version == 1:
        return _object(fields.get("header")), _object(fields.get("message"))
    given = _object(fields.get("response_header"))
    header = {
        "status": "succ" if given.get("response_status") == "SUCCESS" else given.get("response_status"),
        "status_reason_code": given.get("response_error_code"),
        "status_reason_message": given.get("response_error_message"),
    }
    return header, _object(_object(fields.get("response_body")).get("response_payload"))


def _resolution(settings: Mapper, entry: dict[str, Any], beneficiary_id: str) -> Resolution | None:
    if entry.get("status") not in ("succ", "rjct") or entry.get("id") not in (None, "", beneficiary_id):
        return None
    given = entry.get("fa")
    if settings.version == 2 and isinstance(given, dict):
        given = as_text(given)
    if entry["status"] == "rjct" or entry.get("status_reason_code") not in FOUND or not given:
        return Resolution(f"The mapper has no address for it: {_reason(settings, entry)}.")
    fa = _text(given)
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


def _quoted(settings: Mapper, said: object) -> str:
    if settings.oauth and (token := oauth.kept.get(settings.oauth)):
        said = str(said).replace(token, "[token]")
    return json_calls.server_text(said, settings.token_env)


def _code(settings: Mapper, part: dict[str, Any]) -> str:
    return _quoted(settings, part.get("status_reason_code") or part["status"])


def _reason(settings: Mapper, part: dict[str, Any]) -> str:
    code, message = _code(settings, part), part.get("status_reason_message")
    return f"{code} ({_quoted(settings, message)})" if message and message != code else code


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return (
        value if isinstance(value, str) and 0 < len(value) <= FIELD_LENGTH and value.isprintable() else None
    )
