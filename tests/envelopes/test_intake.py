import json

import pytest

from absa_bridge.envelopes import intake
from tests.envelopes.helpers import disbursement


def test_repeating_a_create_or_an_add_changes_nothing_in_whatever_batches(scheme):
    scheme.create("E1", 3, "300")
    scheme.add("E1", "D1", "D2", "D1")
    scheme.add("E1", "D2", "D3")
    before = scheme.show("E1")

    assert "nothing changed" in scheme.create("E1", 3, "300.00").stdout
    assert "Skipped 3 rows" in scheme.add("E1", "D3", "D2", "D1").stdout

    assert scheme.show("E1") == before
    assert [batch["count"] for batch in before["batches"]] == [2, 1]
    assert (before["status"], before["added_count"], before["added_cents"]) == ("pending", 3, 30000)


def test_an_id_with_other_values_is_refused_and_nothing_is_stored(scheme):
    scheme.create("E1", 3, "300")
    scheme.create("E2", 3, "300")
    scheme.add("E1", "D1")

    assert "another date, total" in scheme.create("E1", 3, "301", date="2027-02-04", exit=1).stderr
    assert "row 3, id" in scheme.add("E1", "D2", disbursement("D1", amount="1"), exit=1).stderr
    assert "another narrative" in scheme.add("E1", "D2", disbursement("D2", narrative="X"), exit=1).stderr
    assert "in another envelope" in scheme.add("E2", "D1", exit=1).stderr
    assert (list(scheme.statuses("E1")), scheme.statuses("E2")) == (["D1"], {})


@pytest.mark.parametrize("rows", [["D2", "D3"], [disbursement("D2", amount="200.01")]])
def test_nothing_is_added_beyond_the_count_or_the_total(sqlite_scheme, rows):
    sqlite_scheme.create("E1", 2, "300")
    sqlite_scheme.add("E1", "D1")
    assert "room for 1 (R200.00)" in sqlite_scheme.add("E1", *rows, exit=1).stderr
    assert list(sqlite_scheme.statuses("E1")) == ["D1"]


def test_a_narrative_must_fit_a_reference_only_where_it_becomes_one(sqlite_scheme):
    scheme, long = sqlite_scheme, disbursement("D1", narrative="Child support for February")
    scheme.create("E1", 1, "100")
    scheme.create("E2", 1, "100", program="PENSION")
    assert "Shorten it to 20" in scheme.add("E1", long, exit=1).stderr
    scheme.add("E2", long)
    assert 'as "ZOE"' in scheme.add("E1", disbursement("D2", narrative="Zoë")).stderr


def test_files_are_read_as_import_reads_them(sqlite_scheme, tmp_path):
    sqlite_scheme.create("E1", 2, "R 1 234,66")
    saved = tmp_path / "saved.csv"
    saved.write_bytes(
        "Grants\n\nID;Beneficiary ID;Beneficiary Name;Amount;Narrative\nD1;007;Zoë;1 234,56;Feb\n".encode(
            "cp1252"
        )
    )
    sent = tmp_path / "sent.json"
    sent.write_text(json.dumps({"disbursements": [disbursement("D2", amount=0.1)]}))
    sqlite_scheme("add", "E1", saved, "--encoding", "cp1252")
    sqlite_scheme("add", "E1", sent)
    listed = sqlite_scheme.show("E1")["disbursements"]
    assert [(one["beneficiary_id"], one["amount_cents"]) for one in listed] == [("007", 123456), ("B-D2", 10)]


def test_a_large_file_becomes_several_batches(scheme, monkeypatch):
    monkeypatch.setattr(intake, "BATCH_SIZE", 2)
    scheme.fund(500)
    scheme.envelope("E1", "D1", "D2", "D3", "D4", "D5")
    scheme.office.exchange()
    assert [batch["count"] for batch in scheme.show("E1")["batches"]] == [2, 2, 1]
    assert scheme.office.paid() == ["D1", "D2", "D3", "D4", "D5"]


def test_an_incomplete_envelope_is_not_paid_and_needs_attention_once_its_day_has_passed(scheme):
    office = scheme.office
    scheme.create("E1", 2, "200", program="PENSION")
    scheme.add("E1", "D1")
    office("run", exit=0)
    office.wait(days=1)
    office("run", exit=3)
    assert (office.attention_kinds(), scheme.sponsor.check.requests) == (["envelope_incomplete"], [])

    scheme.register("B-D2")
    scheme.follow_advice("add", FILE=office.csv(disbursement("D2")))
    office("run", exit=0)
    assert scheme.sponsor_paid() == ["D1", "D2"]


@pytest.mark.both_databases
def test_a_mistyped_disbursement_shows_at_once_and_can_be_replaced(scheme):
    scheme.create("E1", 2, "200", program="PENSION")
    scheme.add("E1", "D1", disbursement("D2", amount="10.00"))
    scheme.follow_advice("--disbursement", ID="D2")
    scheme.add("E1", "D3")
    scheme.office("run", exit=0)
    assert scheme.sponsor_paid() == ["D1", "D3"]


def test_tables_mask_accounts(sqlite_scheme):
    sqlite_scheme.envelope("E1", "D1")
    sqlite_scheme.office("run")
    table = sqlite_scheme("show", "E1").stdout
    assert ("****0001" in table, "62000000001" in table) == (True, False)
    assert "FUNDS_NOT_AVAILABLE" in sqlite_scheme("list").stdout
    assert sqlite_scheme.office.refusal("envelopes", "show", "E2") == "no_such_envelope"


def test_an_amount_is_in_its_envelopes_currency(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.programs["PENSION"]["currency"] = "EUR"
    scheme.create("E1", 3, "1300", program="PENSION")
    for amount in ("R100", "100.00 ZAR", "USD 100"):
        assert "in EUR" in scheme.add("E1", disbursement("D1", amount=amount), exit=1).stderr
    scheme.add("E1", disbursement("D1", amount="EUR 1,100.00"), disbursement("D2", amount="100 eur"), "D3")
    assert scheme.show("E1")["added_cents"] == 130000
