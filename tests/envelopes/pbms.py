"""Plays OpenG2P's PBMS 3.1. It signs with no code of ours, and sends other bytes than it signs."""

import base64
import json
from contextlib import closing, contextmanager
from itertools import count

from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.hashes import SHA256

from tests.support.serving import serving
from tests.support.signing_keys import key_of, public_pem

_CALLS = count()


def _base64(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def envelope(id, *amounts, program="GRANT", **changes):
    return {
        "id": id,
        "benefit_program_id": 3,
        "benefit_program_mnemonic": program,
        "benefit_program_description": "Kindertoelaë",
        "target_registry": "household",
        "benefit_code_id": 1,
        "benefit_code_mnemonic": "CASH",
        "benefit_type": "CASH_DIGITAL",
        "disbursement_cycle_id": 14,
        "disbursement_frequency": "Monthly",
        "cycle_code_mnemonic": "2027-02",
        "number_of_beneficiaries": len(amounts),
        "number_of_disbursements": len(amounts),
        "total_disbursement_quantity": sum(amounts),
        "measurement_unit": "ZAR",
        "disbursement_schedule_date": "2027-02-01",
        "cancellation_status": None,
    } | changes


def line(envelope_id, id, amount, **changes):
    return {
        "disbursement_id": id,
        "disbursement_envelope_id": envelope_id,
        "beneficiary_id": f"B-{id}",
        "beneficiary_name": None,
        "disbursement_quantity": amount,
        "compute_elements": {},
        "narrative": "CHILD SUPPORT GRANT - 2027-02",
        "response_error_codes": None,
    } | changes


def signed(payload, sender="OPENG2P_PBMS", signer="pbms", **beside):
    """A call, which can be sent any number of times."""
    header = {
        "sender_app_mnemonic": sender,
        "sender_app_url": "",
        "request_id": "string",
        "request_timestamp": f"2027-02-03T08:00:00.{next(_CALLS):06}Z",
        "instance_id": "string",
    }
    body = {"request_header": header, "request_body": {"request_payload": payload, **beside}}
    written = json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()
    head = _base64(b'{"kid":"keymanager","alg":"RS256"}')
    signature = key_of(signer).sign(f"{head}.{_base64(written)}".encode(), PKCS1v15(), SHA256())
    return {"content": json.dumps(body), "headers": {"Signature": f"{head}..{_base64(signature)}"}}


class Answer:
    def __init__(self, response):
        self.status, self.text, body = response.status_code, response.text, response.json()
        header = body["response_header"]
        self.code, self.message = header["response_error_code"], header["response_error_message"]
        self.payload = body["response_body"]["response_payload"]
        assert header["response_status"] == ("ERROR" if self.code else "SUCCESS")


class Pbms:
    def __init__(self, scheme, api):
        self.scheme, self.api, self.http = scheme, api, api.server.client(None)

    def send(self, route, call):
        return Answer(self.http.post(f"/g2p/{route}", **call))

    def call(self, route, payload, **options):
        return self.send(route, signed(payload, **options))

    def create(self, *envelopes, **options):
        return self.call("create_disbursement_envelopes", list(envelopes), **options)

    def add(self, batch, *lines):
        self.scheme.register(*(one["beneficiary_id"] for one in lines))
        return self.call("create_disbursements", list(lines), disbursement_batch_control_id=batch)

    def status(self, id, **options):
        return self.call("get_disbursement_envelope_status", id, **options).payload

    def counts(self, id):
        status = self.status(id)
        return [status[f"number_of_disbursements_{what}"] for what in ("shipped", "reconciled", "reversed")]

    def stages(self, batch):
        status = self.call("get_disbursement_batch_control", batch).payload
        return status["fa_resolution_status"], status["sponsor_bank_dispatch_status"]

    def records(self, id):
        """What the statements showed of a disbursement, and the errors on them."""
        (status,) = self.call("get_disbursement_status", [id]).payload
        return tuple(status["disbursement_recon_records"].values())

    def upload(self, text, client=None):
        files = {"statement_file": ("statement.sta", text, "text/plain")}
        return (client or self.api).post("/g2p/upload_mt940", files=files)


@contextmanager
def pbms_of(scheme, **settings):
    (scheme.office.folder / "pbms.pem").write_bytes(public_pem(key_of("pbms")))
    partners = scheme.settings.setdefault("partners", {})
    partners["OPENG2P_PBMS"] = {"key_file": "pbms.pem", **settings}
    with serving(scheme.office) as api:
        pbms = Pbms(scheme, api)
        with closing(pbms.http):
            yield pbms
