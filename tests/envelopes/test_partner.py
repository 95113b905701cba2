"""OpenG2P's partner API, against a real server."""

import hashlib
import hmac
from datetime import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding
from jwt.utils import base64url_encode

from absa_bridge.envelopes.partner import payloads
from absa_bridge.payments.fields import BadValue
from tests.envelopes.pbms import Answer, envelope, line, pbms_of, signed
from tests.support.signing_keys import key_of, public_pem

CREATE = "create_disbursement_envelopes"
# The last is 0.30000000000000004.
AMOUNTS = {"V1St-GXR8_Z5jdHi": 350.35, "-1st-gxr8_z5jdhi": 100.0, "a7Kq_0PzLm3-WxYe": 0.1 + 0.2}
FIRST, SECOND, THIRD = AMOUNTS


@pytest.fixture
def pbms(sqlite_scheme):
    with pbms_of(sqlite_scheme) as pbms:
        yield pbms


def hand_over(pbms, program):
    assert pbms.create(envelope("E1", *AMOUNTS.values(), program=program)).payload[0]["id"] == "E1"
    lines = [line("E1", *each) for each in AMOUNTS.items()]
    assert pbms.add("batch-1", *lines[:2]).payload[0]["response_error_codes"] == []
    assert pbms.add("batch-2", lines[2]).code is None
    assert (pbms.stages("batch-1"), pbms.counts("E1")) == (("PENDING", "NOT_APPLICABLE"), [0, 0, 0])
    assert pbms.status("E1")["total_disbursement_quantity_received"] == 450
    assert pbms.records(FIRST) == ([], [])


def test_pbms_follows_an_envelope_through_absa_to_the_statement(scheme):
    office = scheme.office
    scheme.fund(500)
    with pbms_of(scheme) as pbms:
        hand_over(pbms, "GRANT")
        office.exchange()
        paid = [(one.reference, one.amount_cents) for one in office.bank.paid]
        assert paid == [("CHILD SUPPORT GRANT", cents) for cents in (35035, 10000, 30)]
        assert office.payment(f"env:{FIRST}")["account_name"] == f"B-{FIRST}"
        assert (pbms.stages("batch-2"), pbms.counts("E1")) == (("PROCESSED", "PROCESSED"), [3, 0, 0])
        assert pbms.status("E1")["funds_blocked_with_bank"] == "FUNDS_BLOCK_SUCCESS"

        office.bank.send_statement(office.now.date())
        office("run", exit=0)
        assert pbms.counts("E1") == [3, 3, 0]
        (record,), _ = pbms.records(THIRD)
        assert (record["disbursement_batch_control_id"], record["reversal_found"]) == ("batch-2", False)


def mt940(number, opening, *movements):
    """Each movement is a mark, such as D or RD, an amount in cents, and a reference."""

    def amount(cents):
        return f"{cents // 100},{cents % 100:02}"

    day = f"27020{2 + number}"
    closing = opening + sum(-cents if mark == "D" else cents for mark, cents, _ in movements)
    lines = [f":61:{day}{mark}{amount(cents)}NTRF{id}//BANK{cents}" for mark, cents, id in movements]
    head = [f":20:S{number}", ":25:9000001", f":28C:{number}/1", f":60F:C{day}ZAR{amount(opening)}"]
    return "\r\n".join([*head, *lines, f":62F:C{day}ZAR{amount(closing)}", "-", ""])


@pytest.mark.slow
def test_pbms_follows_an_envelope_through_another_bank_to_its_mt940(scheme):
    office = scheme.office
    with pbms_of(scheme) as pbms:
        hand_over(pbms, "PENSION")
        office("run", exit=0)
        assert (scheme.sponsor_paid(), pbms.counts("E1")) == (list(AMOUNTS), [3, 0, 0])

        first = mt940(1, 100_000, ("D", 35035, FIRST), ("D", 10000, SECOND), ("D", 30, THIRD))
        assert pbms.upload(first, pbms.http).status_code == 401
        assert pbms.upload(first, pbms.api.server.client("read")).status_code == 403
        assert Answer(pbms.upload("Dear sir")).code == "STATEMENT_UPLOAD_ERROR"
        assert Answer(pbms.api.post("/g2p/upload_mt940", content=first)).code == "REQUEST_VALIDATION_ERROR"
        statement, _ = (Answer(pbms.upload(first)).payload["statement_id"] for _ in range(2))
        assert (pbms.counts("E1"), office.attention()) == ([3, 3, 0], [])

        assert Answer(pbms.upload(mt940(2, 54_935, ("RD", 10000, SECOND), ("D", 30, THIRD)))).code is None
        assert (pbms.counts("E1"), len(office.attention())) == ([3, 3, 1], 2)
        (record,), _ = pbms.records(SECOND)
        assert (record["remittance_statement_id"], record["reversal_found"]) == (statement, True)
        assert [one["error_reason"] for one in pbms.records(THIRD)[1]] == ["DUPLICATE_DISBURSEMENT"]


def test_a_partners_envelope_waits_for_approval_like_any_other(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    thandi = office.add_user("thandi", "approver")
    office.settings["approvals"] = [{"above": "0", "approvers": 1}]
    with pbms_of(scheme) as pbms:
        hand_over(pbms, "PENSION")
        office("run")
        assert (scheme.sponsor_paid(), pbms.stages("batch-1")) == ([], ("PROCESSED", "PENDING"))
    (waiting,) = office.json("requests")
    assert "partner:OPENG2P_PBMS" in office("requests", "show", waiting["number"]).stdout
    thandi("approve", waiting["number"], "--total", "450.65")
    office("run")
    assert scheme.sponsor_paid() == list(AMOUNTS)


def test_refused_envelopes_get_a_4xx_and_none_of_the_call_is_stored(pbms):
    for code, changes in {
        "INVALID_PROGRAM_MNEMONIC": {"program": "OTHER"},
        "INVALID_BENEFIT_TYPE": {"benefit_type": "COMMODITY"},
        "INVALID_MEASUREMENT_UNIT": {"measurement_unit": "USD"},
        "INVALID_DISBURSEMENT_QUANTITY": {"total_disbursement_quantity": 10.005},
        "INVALID_NO_OF_DISBURSEMENTS": {"number_of_disbursements": 0},
        "INVALID_CYCLE_CODE_MNEMONIC": {"cycle_code_mnemonic": None},
        "INVALID_DISBURSEMENT_SCHEDULE_DATE": {"disbursement_schedule_date": "1/2/2027"},
    }.items():
        answer = pbms.create(envelope("E1", 10.0), envelope("E2", 10.0, **changes))
        assert (answer.status, answer.code, answer.payload) == (422, code, [])
    assert pbms.scheme.office.json("envelopes", "list") == []
    (stored,) = pbms.create(envelope("E1", 10.0, disbursement_schedule_date=None)).payload
    assert stored["disbursement_schedule_date"] == "2027-02-03"
    assert pbms.create(envelope("E1", 11.0, disbursement_schedule_date=None)).status == 409


def test_goods_are_left_out_only_if_the_settings_say_so_and_then_need_attention(sqlite_scheme):
    maize = {"benefit_type": "COMMODITY", "benefit_code_mnemonic": "MAIZE", "measurement_unit": "kg"}
    with pbms_of(sqlite_scheme, leave_out_goods=True) as pbms:
        for n in "12":
            answer = pbms.create(envelope(f"G{n}", 5.0, **maize), envelope(f"E{n}", 10.0))
            assert [one["id"] for one in answer.payload] == [f"E{n}"]
    (item,) = sqlite_scheme.office.attention()
    assert "MAIZE" in item["text"]
    sqlite_scheme.office("resolve", item["id"], "--reason", "delivered", exit=0)


def test_retries_pay_once_and_the_envelope_left_empty_can_be_closed(pbms):
    scheme = pbms.scheme
    for id in ("LOST", "E1"):
        pbms.create(envelope(id, 10.0, program="PENSION"))
    scheme.office("run", exit=0)
    for _ in range(2):
        assert pbms.add("batch", line("E1", "D1", 10.0)).code is None
        scheme.office("run", exit=0)
    assert pbms.add("other", line("LOST", "D1", 10.0)).code == "INVALID_DISBURSEMENT_PAYLOAD"
    assert pbms.add("batch", line("LOST", "D2", 10.0)).code == "INVALID_DISBURSEMENT_PAYLOAD"
    scheme.office.wait(days=1)
    assert "Envelope E1 came later" in scheme.office("run", exit=3).stdout
    scheme.operate("cancel", "LOST")
    assert (scheme.sponsor_paid(), scheme.office.attention()) == (["D1"], [])


def test_a_replayed_call_does_no_harm_on_any_route(pbms):
    pbms.scheme.register("B-D1", "B-D2", "B-D3", "B-D4")
    create = signed([envelope("E1", 10.0, 10.0, program="PENSION")])
    first, refused = signed([line("E1", "D1", 10.0)]), signed([line("E1", "D2", 9.0), line("E1", "D3", 11.0)])
    assert [pbms.send(CREATE, create).code, pbms.send("create_disbursements", first).code] == [None, None]
    assert pbms.send("cancel_disbursement_envelope", create).code == "REPLAYED_REQUEST"
    assert pbms.send("cancel_disbursements", first).code == "REPLAYED_REQUEST"
    assert pbms.send("create_disbursements", refused).code == "NO_OF_DISBUESEMENTS_EXCEEDS_DECLARED"
    assert pbms.call("cancel_disbursements", [{"disbursement_id": "D1"}]).code is None
    assert pbms.send("create_disbursements", refused).code == "NO_OF_DISBUESEMENTS_EXCEEDS_DECLARED"
    assert [pbms.send(CREATE, create).code, pbms.send("create_disbursements", first).code] == [None, None]
    assert pbms.scheme.statuses("E1") == {"D1": "cancelled"}


def test_a_batch_is_taken_whole_or_refused_with_openg2ps_codes(pbms):
    pbms.create(envelope("E1", 10.0, 0.0, program="PENSION"))
    good = line("E1", "D1", 10.0)
    for code, other in [
        ("MULTIPLE_ENVELOPES_FOUND", line("E2", "D2", 0.0)),
        ("TOTAL_DISBURSEMENT_QUANTITY_EXCEEDS_DECLARED", line("E1", "D2", 0.01)),
        ("INVALID_DISBURSEMENT_PAYLOAD", good),
    ]:
        answer = pbms.add("batch", good, other)
        assert (answer.status, answer.code) == (200, code)
    answer = pbms.add("batch", good, line("E1", "D\0", -1.0, narrative="", beneficiary_id="B"))
    assert [one["response_error_codes"] for one in answer.payload] == [
        [],
        ["INVALID_DISBURSEMENT_ID", "INVALID_DISBURSEMENT_QUANTITY", "INVALID_NARRATIVE"],
    ]
    assert pbms.add("batch", line("E9", "D1", 1.0)).code == "DISBURSEMENT_ENVELOPE_NOT_FOUND"
    assert pbms.add("batch", good, line("E1", "D2", 0.0)).code is None
    pbms.scheme.office("run", exit=3)
    assert pbms.scheme.statuses("E1") == {"D1": "disbursed", "D2": "unpayable"}


@pytest.mark.slow
def test_a_total_that_float_sums_put_a_cent_out_gives_way_to_the_lines(pbms):
    # Amounts this large have with 2,000 lines the noise that ordinary ones have with a million.
    amounts = [400_000_000.35] * 2000
    noisy = 0.0
    for amount in amounts:
        noisy += amount
    assert abs(noisy - 800_000_000_700) > 0.01
    pbms.create(envelope("E1", *amounts, total_disbursement_quantity=noisy))
    lines = [line("E1", f"D{n}", amount) for n, amount in enumerate(amounts)]
    assert pbms.add("batch", *lines[1:], line("E1", "D0", 400_000_001.35)).code.endswith("EXCEEDS_DECLARED")
    assert pbms.add("batch", *lines).code is None
    (stored,) = pbms.scheme.office.json("envelopes", "list")
    assert (stored["status"], stored["total_cents"]) == ("pending", 80_000_000_070_000)


def test_doctor_names_a_key_that_cannot_be_used(sqlite_scheme):
    sqlite_scheme.settings["partners"] = {"PBMS": {"key_file": "absa-bridge.yaml"}}
    assert "must hold a public key" in sqlite_scheme.office("doctor", exit=1).stderr


def test_a_cancellation_succeeds_only_if_nothing_of_it_was_paid(pbms):
    def cancel(id):
        return pbms.call("cancel_disbursement_envelope", [{"id": id}]).code

    pbms.scheme.mapper.addresses["B-D2"] = ""
    pbms.create(envelope("E1", 10.0, 10.0, program="PENSION"), envelope("E2", 10.0))
    pbms.add("batch", line("E1", "D1", 10.0), line("E1", "D2", 10.0))
    pbms.scheme.office("run")
    assert pbms.call("cancel_disbursements", [{"disbursement_id": "D1"}]).code == "ALREADY_SENT"
    assert pbms.call("cancel_disbursements", [{"disbursement_id": "D9"}]).code == "INVALID_DISBURSEMENT_ID"
    assert cancel("E1") == "PARTLY_CANCELLED"
    assert pbms.scheme.statuses("E1") == {"D1": "disbursed", "D2": "cancelled"}
    gone = "DISBURSEMENT_ENVELOPE_ALREADY_CANCELED"
    assert [cancel("E2"), cancel("E2"), pbms.add("late", line("E2", "D3", 10.0)).code] == [None, gone, gone]


def test_only_a_partners_own_signature_of_this_body_counts(pbms):
    wanted = [envelope("E1", 10.0)]
    good = signed(wanted)
    head = base64url_encode(b'{"alg":"HS256"}')
    secret = public_pem(key_of("pbms"))
    mac = hmac.digest(secret, head + b"." + base64url_encode(good["content"].encode()), hashlib.sha256)
    signatures = ["", "..", "x", "eyJhbGciOiJub25lIn0..", (head + b".." + base64url_encode(mac)).decode()]
    for call in [
        signed(wanted, signer="stranger"),
        signed(wanted, sender="OTHER"),
        good | {"content": good["content"].replace("10.0", "90.0")},
        *(good | {"headers": {"Signature": one}} for one in signatures),
    ]:
        answer = pbms.send(CREATE, call)
        assert (answer.status, answer.code) == (401, "rjct.jwt.invalid")
    assert pbms.send(CREATE, good).code is None
    assert pbms.status("E1", signer="stranger") is None
    assert pbms.status("E1", sender="openg2p-pbms")["number_of_disbursements_declared"] == 1


def test_a_partner_with_a_certificate_sees_only_partners_envelopes_of_its_programmes(sqlite_scheme):
    scheme, key = sqlite_scheme, key_of("stranger")
    name, day = x509.Name.from_rfc4514_string("CN=odoo"), datetime.fromisoformat("2020-01-01")
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, day, day).sign(key, SHA256())
    (scheme.office.folder / "odoo.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    scheme.settings["partners"] = {"ODOO": {"key_file": "odoo.pem", "programs": ["GRANT"]}}
    scheme.create("OURS", 1, "10")
    odoo = {"sender": "ODOO", "signer": "stranger"}
    with pbms_of(scheme) as pbms:
        pbms.create(envelope("G", 10.0), envelope("P", 10.0, program="PENSION"))
        pbms.add("batch", line("P", "D1", 10.0))
        assert [bool(pbms.status(id, **odoo)) for id in ("G", "P", "OURS")] == [True, False, False]
        assert pbms.create(envelope("P2", 1.0, program="PENSION"), **odoo).status == 422
        assert pbms.create(envelope("OURS", 10.0)).status == 409
        assert pbms.call("get_disbursement_batch_control", "batch", **odoo).payload is None
        assert pbms.call("cancel_disbursements", [{"disbursement_id": "D1"}], **odoo).code
    assert scheme.statuses("P") == {"D1": "unresolved"}


def test_a_body_that_is_malformed_too_deep_or_too_large_is_refused_in_openg2ps_shape(pbms):
    for route, call, status in [
        (CREATE, {"content": "{"}, 400),
        (CREATE, {"json": {"header": {}, "message": []}}, 400),
        (CREATE, signed("E1"), 400),
        (CREATE, signed([{}] * 101), 400),
        (CREATE, {"content": "[" * 300 + "]" * 300}, 400),
        (CREATE, {"content": "[" * 100_000}, 400),
        (CREATE, {"content": "[" * 200_000}, 413),
        (CREATE, {"content": "[" + "{}," * 375_000 + "{}]"}, 413),
        (CREATE, {"content": " " * 10_000_001}, 413),
        ("amend_disbursement_envelope", signed([]), 404),
    ]:
        answer = pbms.http.post(f"/g2p/{route}", **call)
        assert (answer.status_code, answer.json()["errors"][0]["code"]) == (status, "G2P-REQ-102")


def test_noise_is_rounded_away_and_a_fraction_of_a_cent_is_not():
    total = 0.0
    for _ in range(100_000):
        total += 350.35
    assert total != 35_035_000
    assert payloads.cents(total, 10**14, terms=100_000) == 3_503_500_000
    assert payloads.cents(1680.3000000000002, 10**9) == 168_030
    for value in (560.001, "560", True, None, -0.01, 1e300):
        with pytest.raises(BadValue):
            payloads.cents(value, 10**9)
