"""What an OpenG2P partner can ask. It acts as a clerk, on the partners' envelopes of its programmes."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import insert, select, update

from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import signatures
from absa_bridge.envelopes.intake import rules_of
from absa_bridge.envelopes.partner import intake, payloads, queries
from absa_bridge.envelopes.partner.payloads import BadLines, Sender
from absa_bridge.envelopes.tables import PartnerCall, partner_calls
from absa_bridge.errors import BridgeError, Conflict, Forbidden, InvalidInput, NotFound, Refused
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import first_row
from absa_bridge.operations import envelopes
from absa_bridge.settings.envelopes import partner_name
from absa_bridge.text import excerpt

BAD_SIGNATURE = "rjct.jwt.invalid"


class Call(NamedTuple):
    sender: Sender
    sha256: str
    """Of what was signed."""


def authenticate(bridge: Bridge, mnemonic: str, signed: bytes, signature: str) -> Call:
    """The key is read for each call, so that a new one needs no restart."""
    partners = bridge.settings.envelopes.partners if bridge.settings.envelopes else {}
    for name, partner in partners.items():
        if partner_name(name) == partner_name(mnemonic):
            try:
                key = signatures.public_key(partner.key_file)
            except InvalidInput as error:
                # Our fault and not the caller's, who must not be shown the path.
                raise BridgeError(str(error), code=error.code) from None
            if signatures.is_signed(key, signed, signature):
                return Call(Sender(name, partner), hashlib.sha256(signed).hexdigest())
    text = f"The Signature header is missing, or {excerpt(mnemonic, 40)} is no partner with that key."
    raise Forbidden(text, code=BAD_SIGNATURE)


def create_envelopes(bridge: Bridge, call: Call, given: Sequence[Json]) -> list[Json]:
    """All or none."""
    _take(bridge, call, "create_envelopes")
    with bridge.ledger.write(call.sender.actor) as tx:
        created = [intake.create(tx, bridge.settings, call.sender, one) for one in given]
    return [one for one in created if one]


def create_disbursements(bridge: Bridge, call: Call, batch_id: object, lines: Sequence[Json]) -> None:
    """All or none."""
    _take(bridge, call, "create_disbursements")
    envelope_id = lines[0].get("disbursement_envelope_id")
    if any(line.get("disbursement_envelope_id") != envelope_id for line in lines):
        raise InvalidInput("The lines name more than one envelope.", code="MULTIPLE_ENVELOPES_FOUND")
    batch = None
    if batch_id is not None:
        key = "disbursement_batch_control_id"
        batch = payloads.read({key: batch_id}, key, "INVALID_DISBURSEMENT_PAYLOAD", payloads.identifier)
    with bridge.ledger.read() as conn:
        envelope, _ = intake.own_envelope(conn, call.sender, envelope_id)
    entries = payloads.entries(lines, by_eft=rules_of(bridge.settings, envelope).by_eft)
    try:
        with bridge.ledger.write(call.sender.actor) as tx:
            envelope, _ = intake.own_envelope(tx.conn, call.sender, envelope_id)
            intake.add(tx, bridge.settings, envelope, batch, entries)
    except Refused as error:
        # A cancellation can make room later, and a replay would then pay what PBMS shows as failed.
        with bridge.ledger.write(call.sender.actor) as tx:
            tx.execute(update(partner_calls).filter_by(sha256=call.sha256).values(refusal=error.code))
        raise


def cancel_envelope(bridge: Bridge, call: Call, id: object) -> None:
    """Stops all that can be stopped, and is refused unless that was all of it."""
    _take(bridge, call, "cancel_envelope")
    with bridge.ledger.read() as conn:
        envelope, _ = intake.own_envelope(conn, call.sender, id)
    intake.require_not_cancelled(envelope)
    _cancel(bridge, call, envelope.id, [])


def cancel_disbursements(bridge: Bridge, call: Call, ids: Sequence[object]) -> None:
    _take(bridge, call, "cancel_disbursements")
    named = [id if isinstance(id, str) else "" for id in ids]
    with bridge.ledger.read() as conn:
        found = queries.envelopes_of(conn, call.sender, named)
        if not found:
            raise NotFound("None of the disbursements is known.", code="INVALID_DISBURSEMENT_ID")
        if unknown := {row: ["INVALID_DISBURSEMENT_ID"] for row, id in enumerate(named) if id not in found}:
            raise BadLines("Some of the disbursements are not known.", unknown)
        envelope_id, *others = set(found.values())
        if others:
            raise InvalidInput("They are in more than one envelope.", code="MULTIPLE_ENVELOPES_FOUND")
        intake.require_not_cancelled(intake.own_envelope(conn, call.sender, envelope_id)[0])
    _cancel(bridge, call, envelope_id, list(found))


def _cancel(bridge: Bridge, call: Call, envelope_id: str, only: Sequence[str]) -> None:
    result = envelopes.cancel(bridge, call.sender.actor, envelope_id, only, f"Asked by {call.sender.name}")
    if result.not_stopped or result.warnings():
        # Success would tell the partner that it may pay these people in another way.
        raise Refused(" ".join(result.lines()), code="PARTLY_CANCELLED")


def envelope_status(bridge: Bridge, call: Call, id: str) -> Json:
    with bridge.ledger.read() as conn:
        return queries.envelope_status(conn, call.sender, id)


def batch_status(bridge: Bridge, call: Call, id: str) -> Json:
    with bridge.ledger.read() as conn:
        return queries.batch_status(conn, call.sender, id)


def disbursement_statuses(bridge: Bridge, call: Call, ids: Sequence[str]) -> list[Json]:
    with bridge.ledger.read() as conn:
        return queries.disbursement_statuses(conn, call.sender, ids)


def _take(bridge: Bridge, call: Call, route: str) -> None:
    """A signature does not cover the URL, and a body that creates has all that a cancellation needs.

    So a body is good for the first route that it came to, whether or not that call succeeds.
    """
    with bridge.ledger.write(call.sender.actor) as tx:
        known = first_row(tx.conn, PartnerCall, select(partner_calls).filter_by(sha256=call.sha256))
        if known is None:
            tx.execute(insert(partner_calls), {"sha256": call.sha256, "route": route})
        elif known.route != route:
            raise Conflict("This signed body was sent to another route before.", code="REPLAYED_REQUEST")
        elif known.refusal:
            raise Conflict("This very call was refused before. Sign a new one.", code=known.refusal)
