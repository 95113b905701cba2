"""The statuses of envelopes, batches and disbursements, in the G2P Bridge's words."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from sqlalchemy import Connection, select

from absa_bridge.envelopes import queries
from absa_bridge.envelopes.partner.intake import own_envelope
from absa_bridge.envelopes.partner.payloads import CASH, Sender
from absa_bridge.envelopes.statements.facts import Shown, shown_on_statements, statement_totals
from absa_bridge.envelopes.statements.tables import Line
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.store import envelope_by_key
from absa_bridge.envelopes.tables import (
    Envelope,
    PartnerBatch,
    Step,
    disbursements,
    envelopes,
    partner_batches,
    partner_envelopes,
    steps,
)
from absa_bridge.errors import NotFound
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.tables import contras, payments
from absa_bridge.text import excerpt

SHIPPED = ("disbursed", "submitted", "accepted", "settled", "rejected")
UNSENT = {"unresolved", "resolved", "sending", "unknown", "pending", "held"}
_FOR_GOODS = ("warehouses_allocated", "warehouses_notified", "agencies_allocated", "agencies_notified")
_LINE_KEYS = ("statement_id", "statement_number", "statement_sequence", "entry_sequence")


def _benefit(envelope: Envelope, declared: Json) -> Json:
    return {
        "disbursement_envelope_id": envelope.id,
        "benefit_code_id": declared["benefit_code_id"],
        "benefit_code_mnemonic": declared["benefit_code_mnemonic"],
        "benefit_type": CASH,
        "measurement_unit": declared["measurement_unit"] or envelope.currency,
    }


def envelope_status(conn: Connection, sender: Sender, id: str) -> Json:
    envelope, declared = own_envelope(conn, sender, id)
    ours = queries.envelope_json(conn, envelope)
    counts = {status: figures["count"] for status, figures in ours["totals"].items()}
    received = [figures for status, figures in ours["totals"].items() if status != "cancelled"]
    seen = statement_totals(conn, envelope.pk)
    status = _benefit(envelope, declared) | {
        "number_of_beneficiaries_declared": declared["number_of_beneficiaries"],
        "number_of_beneficiaries_received": declared["number_of_beneficiaries"],
        "number_of_disbursements_declared": envelope.declared_count,
        "number_of_disbursements_received": sum(one["count"] for one in received),
        "total_disbursement_quantity_declared": envelope.declared_cents / 100,
        # PBMS fails on a fraction here.
        "total_disbursement_quantity_received": sum(one["cents"] for one in received) // 100,
        "funds_blocked_reference_number": envelope.block_reference,
        "number_of_disbursements_shipped": sum(counts.get(status, 0) for status in SHIPPED),
        "number_of_disbursements_reconciled": counts.get("settled", 0) + seen.reconciled.number,
        "number_of_disbursements_reversed": counts.get("rejected", 0) + seen.reversed.number,
        **{f"no_of_{what}": 0 for what in (*_FOR_GOODS, "beneficiaries_notified")},
        "no_of_pods_received": None,
        "disbursement_batch_control_geos": None,
    }
    for name, job in (("funds_available", ours["funds"]), ("funds_blocked", ours["block"])):
        status[f"{name}_with_bank"] = job["status"]
        status[f"{name}_latest_timestamp"] = job["attempted_at"]
        status[f"{name}_latest_error_code"] = job["error"] and job["error"]["code"]
        status[f"{name}_attempts"] = job["attempts"]
    return status


def batch_status(conn: Connection, sender: Sender, id: str) -> Json:
    batch = (
        first_row(conn, PartnerBatch, select(partner_batches).filter_by(id=id)) if id.isprintable() else None
    )
    envelope = batch and envelope_by_key(conn, batch.envelope_pk)
    if not (batch and envelope and sender.sees(envelope.program)):
        raise NotFound(f"There is no batch {excerpt(id, 80)}.", code="DISBURSEMENT_BATCH_CONTROL_NOT_FOUND")
    _, declared = own_envelope(conn, sender, envelope.id)
    its = disbursements.c.pk.between(batch.first_pk, batch.last_pk) & (
        disbursements.c.envelope_pk == envelope.pk
    )
    statuses = queries.totals_by_status(conn, its).keys()
    ours = steps.c.batch.in_(select(disbursements.c.batch).where(its))
    its_steps = all_rows(conn, Step, select(steps).filter_by(envelope_pk=envelope.pk).where(ours))
    if State.UNRESOLVED in statuses:
        resolution, dispatch = "PENDING", "NOT_APPLICABLE"
    elif statuses & UNSENT:
        resolution, dispatch = "PROCESSED", "PENDING"
    else:
        resolution, dispatch = "PROCESSED", "PROCESSED" if statuses & SHIPPED else "NOT_APPLICABLE"
    return _benefit(envelope, declared) | {
        "disbursement_batch_control_id": batch.id,
        "disbursement_cycle_id": declared["disbursement_cycle_id"],
        "disbursement_cycle_code_mnemonic": envelope.cycle,
        "disbursement_batch_control_geos": [],
        **_stage("fa_resolution", resolution, [one for one in its_steps if one.job == "resolve"]),
        **_stage("sponsor_bank_dispatch", dispatch, [one for one in its_steps if one.job == "disburse"]),
        **_stage("geo_resolution", "NOT_APPLICABLE", []),
        **_stage("warehouse_allocation", "NOT_APPLICABLE", []),
        **_stage("agency_allocation", "NOT_APPLICABLE", []),
    }


def _stage(name: str, status: str, its_steps: Sequence[Step]) -> Json:
    latest = max((step.at for step in its_steps if step.at), default=None)
    return {
        f"{name}_status": status,
        f"{name}_timestamp": latest and latest.isoformat(timespec="seconds"),
        f"{name}_latest_error_code": next((step.error_code for step in its_steps if step.error_code), None),
        f"{name}_attempts": max((step.attempts for step in its_steps), default=0),
    }


def envelopes_of(conn: Connection, sender: Sender, ids: Sequence[str]) -> dict[str, str]:
    """The envelope's id, for each of these disbursements that the partner may see."""
    named = among(conn, disbursements.c.id, [id for id in ids if id.isprintable()])
    found = (
        select(disbursements.c.id, envelopes.c.id, envelopes.c.program)
        .join_from(disbursements, envelopes, envelopes.c.pk == disbursements.c.envelope_pk)
        .join(partner_envelopes, partner_envelopes.c.envelope_pk == envelopes.c.pk)
    )
    return {
        id: envelope for id, envelope, program in conn.execute(found.where(named)) if sender.sees(program)
    }


def disbursement_statuses(conn: Connection, sender: Sender, ids: Sequence[str]) -> list[Json]:
    """What the statements showed of each. An unknown id has nothing to show."""
    envelope_ids = envelopes_of(conn, sender, ids)
    found = (
        select(disbursements, payments.c.id.label("eft"), payments.c.status, payments.c.reason_text)
        .add_columns(contras.c.action_date)
        .outerjoin_from(disbursements, payments, payments.c.pk == disbursements.c.payment_pk)
        .outerjoin(contras, contras.c.pk == payments.c.contra_pk)
    )
    rows = conn.execute(found.where(among(conn, disbursements.c.id, list(envelope_ids)))).all()
    shown = shown_on_statements(conn, [row.pk for row in rows])
    batch_ids = _batch_ids(conn, {row.envelope_pk for row in rows}, sorted(row.pk for row in rows))
    records: dict[str, list[Json]] = {}
    errors: dict[str, list[Json]] = {}
    for row in rows:
        seen = shown.get(row.pk, Shown(None, None, []))
        errors[row.id] = [_error(row.id, row.amount_cents, line) for line in seen.others]
        if not (seen.debit or seen.reversal or row.status in ("settled", "rejected")):
            continue
        record = {
            "disbursement_id": row.id,
            "disbursement_envelope_id": envelope_ids[row.id],
            "disbursement_batch_control_id": batch_ids.get(row.pk),
            "disbursement_batch_control_geo_id": None,
            "beneficiary_name_from_bank": None,
            "remittance_reference_number": seen.debit.bank_reference if seen.debit else row.eft,
            "reversal_found": bool(seen.reversal) or row.status == "rejected",
            "reversal_reason": seen.reversal.details if seen.reversal else row.reason_text,
            **_line("remittance_", seen.debit),
            **_line("reversal_", seen.reversal),
        }
        if row.status == "settled":
            record |= {"remittance_value_date": _midnight(row.action_date), "reversal_reason": None}
        records[row.id] = [record]
    return [
        {
            "reconciliation_id": id,
            "disbursement_recon_records": {
                "disbursement_recon_payloads": records.get(id, []),
                "disbursement_error_recon_payloads": errors.get(id, []),
            },
        }
        for id in ids
    ]


def _batch_ids(conn: Connection, envelope_pks: set[int], sorted_pks: list[int]) -> dict[int, str]:
    theirs = select(partner_batches).where(among(conn, partner_batches.c.envelope_pk, list(envelope_pks)))
    return {
        pk: batch.id
        for batch in all_rows(conn, PartnerBatch, theirs)
        for pk in sorted_pks[
            bisect_left(sorted_pks, batch.first_pk) : bisect_right(sorted_pks, batch.last_pk)
        ]
    }


def _line(prefix: str, line: Line | None) -> Json:
    names = [prefix + key for key in (*_LINE_KEYS, "entry_date", "value_date")]
    if line is None:
        return dict.fromkeys(names)
    places = map(str, (line.file_pk, line.number, line.page, line.position))
    return dict(zip(names, [*places, _midnight(line.entry_date), _midnight(line.value_date)], strict=True))


def _error(id: str, cents: int, line: Line) -> Json:
    reason = "DUPLICATE_DISBURSEMENT" if abs(line.amount_cents) == cents else "INVALID_RECONCILIATION_ID"
    return _line("", line) | {
        "reconciliation_id": id,
        "bank_reference_number": line.bank_reference,
        "disbursement_batch_control_geo_id": None,
        "error_reason": "INVALID_REVERSAL" if line.amount_cents > 0 else reason,
    }


def _midnight(day: object) -> str:
    return f"{day}T00:00:00"
