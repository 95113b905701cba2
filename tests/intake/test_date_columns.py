import json

import pytest

from absa_bridge.intake.date_columns import looks_like_date
from tests.intake.test_skipped_rows import drop
from tests.support.office import payment


def test_header_looks_like_a_date_if_it_has_the_word():
    assert all(map(looks_like_date, ["Pay Date", "PAYDATE", "due_date", "Betaaldatum", "Mandate Date"]))
    assert looks_like_date("PickupDate")
    assert not any(map(looks_like_date, ["Mandate Ref", "Updated by", "Validated", "Notes"]))


@pytest.mark.parametrize("suffix", [".csv", ".json"])
@pytest.mark.parametrize(
    ("columns", "status"),
    [
        ({"Pay Date": "2027-02-19"}, "held"),
        ({f"note {number}": "x" for number in range(12)} | {"Pay Date": "2027-02-19"}, "held"),
        ({"Invoice Date": "2027-01-19", "date": "2027-02-19"}, "pending"),
        ({"Mandate": "M1"}, "pending"),
    ],
)
def test_dropped_file_with_its_dates_under_another_header_is_held(sqlite_office, suffix, columns, status):
    office = sqlite_office
    rows = [payment("P1", **columns), payment("P2", **columns)]
    file = office.csv(*rows).with_suffix(suffix)
    if suffix == ".json":
        file.write_text(json.dumps(rows))
    drop(office, file)
    assert office.statuses() == {"P1": status, "P2": status}


def test_empty_date_column_says_that_a_dropped_file_is_due_at_once(sqlite_office):
    drop(sqlite_office, sqlite_office.csv(payment("P1", date="", **{"Invoice Date": "2027-01-19"})))
    assert sqlite_office.statuses() == {"P1": "pending"}


def test_payment_that_another_guard_holds_names_the_ignored_header_too(sqlite_office):
    office = sqlite_office
    office.settings["guards"] = {"payment_limit": "100"}
    due = {"Pay Date": "2027-02-19"}
    drop(office, office.csv(payment("P1", **due), payment("BIG", amount="500", **due)))
    assert ["Pay Date" in item["text"] for item in office.attention()] == [True, True]


def test_last_row_that_may_be_cut_keeps_its_own_hold(sqlite_office):
    office = sqlite_office
    file = office.csv(*(payment(id, **{"Pay Date": "2027-02-19"}) for id in ("P1", "P2")))
    file.write_bytes(file.read_bytes().rstrip())
    drop(office, file)
    first, last = (office.payment(id)["reason"]["text"] for id in ("P1", "P2"))
    assert ("cut short" in first, "cut short" in last, "Pay Date" in last) == (False, True, True)


def test_import_by_hand_only_warns(sqlite_office):
    assert "Pay Date" in sqlite_office.queue(payment("P1", **{"Pay Date": "2027-02-19"})).stderr
    assert sqlite_office.statuses() == {"P1": "pending"}
