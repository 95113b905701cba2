"""Stores a partner's envelopes and batches, through the ordinary intake."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection, func, insert, select

from absa_bridge.envelopes import intake
from absa_bridge.envelopes.partner import payloads
from absa_bridge.envelopes.partner.payloads import CASH, GOODS, BadLines, Sender
from absa_bridge.envelopes.store import added_so_far, change_envelope, find_envelope, record
from absa_bridge.envelopes.tables import (
    Envelope,
    PartnerBatch,
    disbursements,
    envelopes,
    partner_batches,
    partner_envelopes,
)
from absa_bridge.errors import Conflict, InvalidInput, NotFound, Refused
from absa_bridge.ledger import attention
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import first_row
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import money
from absa_bridge.settings.model import Settings
from absa_bridge.text import excerpt

LEFT_OUT = "envelope_left_out"
_KEPT = (
    "benefit_code_id",
    "benefit_code_mnemonic",
    "disbursement_cycle_id",
    "number_of_beneficiaries",
    "total_disbursement_quantity",
    "measurement_unit",
    "disbursement_schedule_date",
)


def own_envelope(conn: Connection, sender: Sender, id: object) -> tuple[Envelope, Json]:
    """With what the partner said of it. PBMS's screens ask under another name than its workers."""
    if isinstance(id, str) and id.isprintable():
        envelope = first_row(conn, Envelope, select(envelopes).filter_by(id=id))
        if envelope and sender.sees(envelope.program) and (declared := _declared(conn, envelope)):
            return envelope, declared
    raise NotFound(f"There is no envelope {excerpt(id, 80)}.", code="DISBURSEMENT_ENVELOPE_NOT_FOUND")


def _declared(conn: Connection, envelope: Envelope) -> Json | None:
    text = conn.scalar(select(partner_envelopes.c.declared).filter_by(envelope_pk=envelope.pk))
    return json.loads(text) if text else None


def require_not_cancelled(envelope: Envelope) -> None:
    if envelope.cancelled_at:
        raise Refused(f"Envelope {envelope.id} is cancelled.", code="DISBURSEMENT_ENVELOPE_ALREADY_CANCELED")


def create(tx: Transaction, settings: Settings, sender: Sender, given: Json) -> Json | None:
    """The envelope as PBMS is to store it, or None if it is left out.

    A retry under a new id is a new envelope. Two lists can look alike, and must not share one.
    """
    assert settings.envelopes
    if given.get("benefit_type") != CASH:
        _leave_out(tx, sender, given)
        return None
    wanted = payloads.declaration(settings.envelopes, sender, given, tx.now.date())
    declared = {key: given.get(key) for key in _KEPT}
    known = first_row(tx.conn, Envelope, select(envelopes).filter_by(id=wanted.id))
    if known and _declared(tx.conn, known) != declared:
        text = f"Envelope {wanted.id} exists with other details. Use a new id."
        raise Conflict(text, code="envelope_differs")
    if known:
        wanted = wanted._replace(date=known.date, declared_cents=known.declared_cents)
    if intake.create_in(tx, settings, wanted):
        row = {"envelope_pk": find_envelope(tx.conn, wanted.id).pk, "declared": json.dumps(declared)}
        tx.execute(insert(partner_envelopes), row)
    envelope = find_envelope(tx.conn, wanted.id)
    return given | {
        "measurement_unit": given.get("measurement_unit") or envelope.currency,
        "disbursement_schedule_date": given.get("disbursement_schedule_date") or envelope.date.isoformat(),
    }


def _leave_out(tx: Transaction, sender: Sender, given: Json) -> None:
    keys = ("benefit_type", "benefit_code_mnemonic", "benefit_program_mnemonic", "cycle_code_mnemonic")
    kind, benefit, program, cycle = (excerpt(given.get(key), 64) for key in keys)
    what = f"Benefit {benefit} of programme {program}, cycle {cycle}, is of type {kind}"
    if not (sender.settings.leave_out_goods and kind in GOODS and sender.sees(program)):
        raise InvalidInput(f"{what}. The bridge pays only {CASH}.", code="INVALID_BENEFIT_TYPE")
    text = f"{what}, so it was left out, and {sender.name} shows no error. Have it delivered in another way."
    sizes = [given.get(key) for key in ("number_of_disbursements", "total_disbursement_quantity")]
    # Without the envelope's id, which is new in each retry.
    id = attention.item_id(LEFT_OUT, program, cycle, benefit, sizes)
    attention.open_item(tx, attention.Item(id, LEFT_OUT, text))


def add(
    tx: Transaction,
    settings: Settings,
    envelope: Envelope,
    batch_id: str | None,
    entries: Sequence[intake.Entry],
) -> None:
    """An exact repeat changes nothing and is no error, or PBMS would show as failed what is being paid."""
    taken: dict[int, list[str]] = {}

    def complain(row: int, column: str, value: object, text: str) -> None:
        taken[row] = ["DUPLICATE_DISBURSEMENT"]

    writer = intake.DisbursementWriter(tx, settings, envelope.id, complain)
    writer.add(entries)
    if taken:
        raise BadLines(f"Another disbursement has the id {entries[min(taken)].id}.", taken)
    writer.envelope = _with_exact_total(tx, envelope, writer.added)
    try:
        writer.finish(f"batch {batch_id}" if batch_id else "the partner API")
    except Refused as error:
        if error.code not in ("beyond_declared", "envelope_cancelled"):
            raise
        require_not_cancelled(envelope)
        count = added_so_far(envelope).number + writer.added.count
        is_too_many = envelope.completed_at or count > envelope.declared_count
        # The misspelling is OpenG2P's.
        what = "NO_OF_DISBUESEMENTS" if is_too_many else "TOTAL_DISBURSEMENT_QUANTITY"
        raise Refused(str(error), code=f"{what}_EXCEEDS_DECLARED") from None
    if batch_id:
        _name_batch(tx, envelope, batch_id, [entry.id for entry in entries])


def _with_exact_total(tx: Transaction, envelope: Envelope, added: intake.Added) -> Envelope:
    """A float sum of some 500,000 amounts can be a cent out, and its envelope could never be complete."""
    held = added_so_far(envelope)
    cents = held.cents + added.cents
    noise = payloads.noise(envelope.declared_cents / 100, envelope.declared_count)
    is_last = not envelope.completed_at and held.number + added.count == envelope.declared_count
    if not (is_last and 0 < abs(cents - envelope.declared_cents) <= 100 * noise + 0.5):
        return envelope
    text = f"Envelope {envelope.id}: without float noise, its total is {money(cents, envelope.currency)}"
    record(tx, envelope, "total_corrected", text, declared_cents=cents, before_cents=envelope.declared_cents)
    return change_envelope(tx, envelope.pk, declared_cents=cents)


def _name_batch(tx: Transaction, envelope: Envelope, id: str, ids: Sequence[str]) -> None:
    keys = select(func.min(disbursements.c.pk), func.max(disbursements.c.pk))
    first, last = tx.execute(keys.where(among(tx.conn, disbursements.c.id, ids))).one()
    batch = PartnerBatch(id, envelope.pk, first, last)
    known = first_row(tx.conn, PartnerBatch, select(partner_batches).filter_by(id=id))
    if known is None:
        tx.execute(insert(partner_batches), batch._asdict())
    elif known != batch:
        text = f"Batch {id} came before with other disbursements. Nothing was stored."
        raise Conflict(text, code="INVALID_DISBURSEMENT_PAYLOAD")
