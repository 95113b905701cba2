import datetime as dt
import json

import pytest

from absa_bridge.intake.request_schema import InvalidRequest, PaymentRequest, parse_request
from absa_bridge.payments.row import PaymentRow
from absa_bridge.readers import limits
from absa_bridge.readers.exact_json import has_too_many_values

PAYMENT = {
    "id": "P1",
    "account_name": "Zoë",
    "branch_code": "51001",
    "account_number": "0012345678",
    "amount": "19.99",
    "reference": "inv 1",
}
REQUEST = {"id": "R1", "kind": "EFT", "payments": [PAYMENT]}
BODY = json.dumps(REQUEST)


def faults(body):
    with pytest.raises(InvalidRequest) as caught:
        parse_request(body if isinstance(body, bytes) else body.encode())
    return dict(caught.value.fields)


def test_a_request_gives_the_rows_that_a_file_would():
    body = json.dumps(REQUEST | {"date": "2027-02-03", "from_account": "trust", "profile": "main"})
    details = ("Zoë", "ZOE", "051001", "0012345678", 1, 1999, "INV 1")
    assert parse_request(body.replace('"19.99"', "19.99").encode()).rows() == [
        PaymentRow(1, "P1", "eft", *details, dt.date(2027, 2, 3), "R1", "trust", "main")
    ]


def test_optional_fields_may_be_null_or_empty():
    body = REQUEST | {"date": None, "profile": "", "payments": [PAYMENT | {"account_type": None}]}
    assert parse_request(json.dumps(body).encode()) == parse_request(BODY.encode())


def test_every_bad_field_is_named():
    bad = PAYMENT | {"amount": "1,234", "branch_code": True, "amount_cents": 5}
    found = faults(json.dumps({"kind": "cash", "dat": 1, "payments": [PAYMENT, bad, 7]}))
    inner = {"payments.1.amount", "payments.1.branch_code", "payments.1.amount_cents", "payments.2"}
    assert found.keys() == {"id", "kind", "dat", *inner}
    assert found["payments.1.amount"].startswith('"1,234" could mean thousands')


@pytest.mark.parametrize("number", ["1e3", "NaN", "19.990000000000000001", "9" * 5000, '1, "amount": 2'])
def test_numbers_are_read_exactly_and_once(number):
    assert faults(BODY.replace('"19.99"', number)).keys() == {"payments.0.amount"}


@pytest.mark.parametrize(
    ("body", "path", "cause"),
    [
        ("", "body", "not valid JSON"),
        ("[]", "body", "not an object"),
        (BODY.encode("utf-16"), "body", "not UTF-8"),
        ("[" * 100_000, "body", "nested too deeply"),
        (" " * limits.JSON_VALUE_LENGTH + BODY, "body", "limit"),
        (json.dumps(REQUEST | {"payments": []}), "payments", "at least one"),
        (json.dumps(REQUEST | {"payments": [0] * 50_001}), "payments", "limit of 50,000"),
        (json.dumps(REQUEST | dict.fromkeys(range(1001))), "body", "limit of 1,000 fields"),
        (json.dumps(REQUEST | dict.fromkeys(range(100_001))), "body", "10,000 different field names"),
        (json.dumps(REQUEST | {"payments": [[[]]] * 60_000}), "body", "120,000 lists and objects"),
        (json.dumps(REQUEST | {"payments": [0] * 560_000}), "body", "560,000 values"),
        (json.dumps(REQUEST | {"payments": [{}] * 20_000}), "body", "more than 100,000 bad fields"),
        (
            json.dumps(REQUEST | {"payments": [*REQUEST["payments"][:1] * 250, {}]}),
            "payments.250.id",
            "missing",
        ),
        (BODY.replace('"id": "R1"', '"id": "R1", "payments": []'), "payments", "more than once"),
        (json.dumps(REQUEST | {"\ud800": 1}), "body", "broken character"),
        (json.dumps(REQUEST | {"a\0\n": 1}), "a\\x00\\n", "not a known field"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_body_of_the_wrong_shape_is_refused(body, path, cause):
    assert cause in faults(body)[path]


def test_the_schema_describes_what_callers_send():
    schema = PaymentRequest.model_json_schema()
    payment = schema["$defs"]["RequestedPayment"]
    assert schema["required"] == list(REQUEST)
    assert payment["required"] == list(PAYMENT)
    assert payment["properties"]["amount"]["anyOf"] == [{"type": "string"}, {"type": "number"}]
    assert payment["additionalProperties"] is False


def test_commas_and_brackets_inside_texts_do_not_count_as_values():
    name = 'A \\ "B" ' + "[C], " * 20 + "D"
    one = {"account_name": name, "branch_code": "250655", "account_number": "62000000001", "amount": "1,50"}
    payments = [one | {"id": f"P{number}", "reference": "RENT"} for number in range(16_000)]
    body = json.dumps({"id": "R", "kind": "eft", "payments": payments}).encode()
    assert sum(map(body.count, b",[{")) > limits.JSON_VALUES
    assert len(parse_request(body).payments) == len(payments)


@pytest.mark.parametrize("before", ['"\\\\"', '"\\""', '"\\\\\\""'])
def test_an_escape_hides_no_values_from_the_limit(before):
    assert has_too_many_values(f"[{before}{',0' * limits.JSON_VALUES}]")
