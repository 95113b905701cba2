import datetime as dt
import io
import json

import pytest

from absa_bridge.readers import json_stream, limits
from tests.readers.files import FIRST, HEADER, PAYMENTS, SECOND, payments, read, refusal, saved

ROWS = [dict(zip(HEADER.split(","), line.split(","), strict=True)) for line in (FIRST, SECOND)]
ONE, TWO = map(json.dumps, ROWS)
PAYMENT = {name: value for name, value in ROWS[0].items() if name != "kind"}
REQUEST = {"payments": [PAYMENT], "id": "R1", "kind": "eft", "date": "2027-02-03", "profile": "main"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pay.json", "\ufeff" + json.dumps(ROWS, indent=2)),
        ("pay.json", json.dumps(ROWS).replace('"526.80"', "526.80").replace('"19.99"', "19.99")),
        ("pay.json", json.dumps(ROWS).replace("account_number", "Account Number")),
        ("pay.json", json.dumps([row | {"date": None} for row in ROWS])),
        ("pay.json", json.dumps({"payments": ROWS})),
        ("pay.json", f"{ONE}\n{TWO}\n"),
        ("pay.JSONL", f"{ONE}\r\n\r\n{TWO}"),
        ("pay.ndjson", f"[{ONE}, {TWO}]\n"),
    ],
)
def test_json_reads_as_the_clean_csv(tmp_path, name, content):
    assert payments(saved(tmp_path, content, name)) == PAYMENTS


@pytest.mark.parametrize("name", ["pay.json", "pay.jsonl"])
def test_a_request_gives_its_fields_to_its_payments(tmp_path, name):
    other = {"id": "R2", "kind": "debit_order", "from_account": "trust", "payments": [PAYMENT], "dat": 1}
    rows, warnings = read(saved(tmp_path, json.dumps([REQUEST, other]), name))
    assert [(row.id, row.kind, row.date, row.request, row.from_account, row.profile) for row in rows] == [
        ("P1", "eft", dt.date(2027, 2, 3), "R1", None, "main"),
        ("P1", "debit_order", None, "R2", "trust", None),
    ]
    assert 'column "dat" is not known' in warnings[0]


@pytest.mark.parametrize("name", ["pay.json", "pay.jsonl"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *((ONE.replace('"526.80"', number), "exponent") for number in ("1e3", "1.234e1", "1E0")),
        (ONE.replace('"526.80"', "NaN"), 'row 1, amount: "NaN" is not a number'),
        (ONE.replace('"526.80"', "19.990000000000000001"), "never rounded"),
        (ONE.replace('"526.80"', "9" * 5000), "too many digits"),
        (ONE.replace('"526.80"', "[1]"), "neither text nor a number"),
        (ONE.replace('"526.80"', '1, "amount": 2'), "amount: is given more than once"),
        (ONE.replace('"526.80"', '1, "Amount": 2'), "amount: is given more than once"),
        (ONE.replace("Naidoo", "\\ud800"), "broken character"),
        (json.dumps(REQUEST | {"payments": ROWS}), "differs from its request's"),
        (json.dumps(REQUEST | {"payments": []}), "at least one"),
        (json.dumps(REQUEST).replace('"id": "R1"', '"payments": [{}]'), '"payments" once'),
        (f"[{ONE}, 5]", "is not an object"),
        (f"[{ONE}, {TWO}", "not valid JSON"),
        (f"[{ONE},]", "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "no payments"),
    ],
    ids=lambda value: value[-20:],
)
def test_doubtful_json_is_refused_with_its_cause(tmp_path, name, content, cause):
    assert cause in refusal(saved(tmp_path, content, name))


def test_a_broken_line_does_not_hide_later_faults(tmp_path):
    message = refusal(saved(tmp_path, f"{ONE}\n{{\n\n{TWO.replace('19.99', '0')}\n", "pay.jsonl"))
    assert "row 2: is not valid JSON" in message
    assert "row 4, amount" in message
    assert 'Its id is "P2"' in message


@pytest.mark.parametrize("name", ["pay.json", "pay.jsonl"])
def test_one_object_has_a_limit(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "JSON_VALUE_LENGTH", 1000)
    assert "for one object" in refusal(saved(tmp_path, json.dumps({"payments": ROWS * 10}), name))


def test_a_list_may_be_longer_than_one_object_but_has_the_row_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "JSON_VALUE_LENGTH", 1000)
    path = saved(tmp_path, json.dumps(ROWS * 50), "pay.json")
    assert payments(path) == PAYMENTS * 50
    monkeypatch.setattr(limits, "ROWS", 99)
    assert "rows. Split it" in refusal(path)


def test_values_are_the_same_wherever_a_block_ends(monkeypatch):
    items = [{"name": 'a "😀" é\\', "n": -12.5, "flags": [True, False, None]}, REQUEST] * 2
    for size in range(1, 200):
        monkeypatch.setattr(json_stream, "_BLOCK", size)
        assert list(json_stream.JsonStream(io.StringIO(json.dumps(items, indent=1)))) == items
