"""The `openg2p` connector: OpenG2P's reference bank API."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from absa_bridge.envelopes import json_calls
from absa_bridge.envelopes.connector import Connector, Declined, Disbursement, Envelope
from absa_bridge.http_client import Outcome, Unanswered, outcome_of
from absa_bridge.settings.envelopes import OpenG2pProgram
from absa_bridge.text import excerpt

# The part of an address that names the account, for each type.
ACCOUNT_PART = {
    "BANK_ACCOUNT": "account_number",
    "MOBILE_WALLET": "mobile_number",
    "EMAIL_WALLET": "email_address",
}
OPTIONAL_FIELDS = {
    "beneficiary_mobile_wallet_provider": "mobile_wallet_provider",
    "beneficiary_phone_no": "mobile_number",
    "beneficiary_email": "email_address",
    "beneficiary_email_wallet_provider": "email_wallet_provider",
}
# 408 and 499 say only that a proxy gave up waiting, or that the bank is still at it.
REFUSALS = frozenset(range(400, 500)) - {408, 499}
UNDECIDED = ("pending", "processing", "accepted", "queued")


class OpenG2pConnector(Connector):
    def __init__(self, settings: OpenG2pProgram) -> None:
        self.settings = settings
        self.batch_size = settings.batch_size

    def unpayable(self, disbursements: Sequence[Disbursement]) -> Mapping[str, str]:
        faults = {}
        for one in disbursements:
            kind = _type_of(one)
            if kind not in ACCOUNT_PART:
                faults[one.id] = f"Its address is of type {excerpt(kind)}, which the bank does not pay."
            elif ACCOUNT_PART[kind] not in one.address:
                faults[one.id] = f"Its address has no {ACCOUNT_PART[kind]}."
        return faults

    def check_funds(self, envelope: Envelope, cents: int) -> None:
        body = {
            "account_number": self.settings.account_number,
            "account_currency": envelope.currency,
            "total_funds_needed": _major(cents),
        }
        self._call(self.settings.check_url, _exact_json(body), "insufficient_funds")

    def block_funds(self, envelope: Envelope, cents: int) -> str:
        body = {
            "account_number": self.settings.account_number,
            "currency": envelope.currency,
            "amount": _major(cents),
        }
        reference = self._call(self.settings.block_url, _exact_json(body), "declined").get(
            "block_reference_no"
        )
        if not reference:
            raise Unanswered("The bank answered success, but gave no reference.")
        return str(reference)

    def disburse(self, envelope: Envelope, disbursements: Sequence[Disbursement]) -> None:
        payments = (_exact_json(self._payment(envelope, one)) for one in disbursements)
        self._call(self.settings.pay_url, f"[{','.join(payments)}]", "declined")

    def _payment(self, envelope: Envelope, one: Disbursement) -> dict[str, object]:
        address, kind = one.address, _type_of(one)
        optional = {field: address[part] for field, part in OPTIONAL_FIELDS.items() if part in address}
        return {
            "payment_reference_number": one.id,
            "remitting_account": self.settings.account_number,
            "remitting_account_currency": envelope.currency,
            "payment_amount": _major(one.amount_cents),
            "funds_blocked_reference_number": envelope.block_reference,
            "beneficiary_name": one.beneficiary_name,
            "beneficiary_account": address.get("account_number", ""),
            "beneficiary_account_currency": envelope.currency,
            "beneficiary_account_type": kind,
            "beneficiary_bank_code": address.get("bank_code", ""),
            "beneficiary_branch_code": address.get("branch_code", ""),
            "payment_date": envelope.today.isoformat(),
            "narrative_1": one.narrative,
            "narrative_2": envelope.program,
            "narrative_3": envelope.cycle,
            "narrative_4": one.beneficiary_id,
            **optional,
        }

    def _call(self, url: str, body: str, usual_code: str) -> dict[str, Any]:
        answer = json_calls.send(url, body, self.settings)
        fields = json_calls.fields_of(answer)
        status = fields["status"].lower() if isinstance(fields.get("status"), str) else ""
        outcome = outcome_of(answer, REFUSALS)
        if outcome is Outcome.DONE and status == "success":
            return fields
        # This bank also refuses with a 200, and says so in the body.
        if outcome is Outcome.DONE and status and status not in UNDECIDED:
            outcome = Outcome.REFUSED
        if outcome is not Outcome.REFUSED or status == "success":
            raise Unanswered(
                f"The bank's answer, with HTTP status {answer.status}, does not say what it did."
            )
        code = fields.get("error_code") or (usual_code if answer.ok else f"http_{answer.status}")
        why = json_calls.server_text(fields.get("error_message") or code, self.settings.token_env).rstrip(".")
        raise Declined(json_calls.server_text(code, self.settings.token_env), f"The bank declined: {why}.")


def _type_of(one: Disbursement) -> str:
    return one.address.get("fa_type", "BANK_ACCOUNT").upper()


def _major(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def _exact_json(fields: Mapping[str, object]) -> str:
    """The json module can write a fraction only from a float."""
    members = (
        f'"{name}":{value if isinstance(value, Decimal) else json.dumps(value)}'
        for name, value in fields.items()
    )
    return f"{{{','.join(members)}}}"
