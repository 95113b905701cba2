"""The monthly guides and the example layouts work from untouched exports, however those are saved."""

import csv
import io

import pytest
import yaml

from tests.support import manual
from tests.support.manual import blocks, follow

PAYROLL = "operators/monthly-payroll.md"
DEBIT_ORDERS = "operators/monthly-debit-orders.md"
LAYOUTS = "operators/layouts.md"


def save_layout(office, place):
    (block,) = blocks(place, "yaml")
    office.settings |= yaml.safe_load(block.content)


def test_monthly_payroll(sqlite_office):
    office = sqlite_office
    follow(office, f"{PAYROLL}#once-save-the-layout")
    save_layout(office, PAYROLL)
    follow(office, f"{PAYROLL}#each-month-import-the-report", 0)
    follow(office, f"{PAYROLL}#each-month-import-the-report", 1)
    office.exchange()
    assert office.paid() == []
    office.at("2027-02-25 07:00")
    office.exchange()
    office.at("2027-03-23 09:00")
    follow(office, f"{PAYROLL}#the-next-month-read-what-changed")
    follow(office, f"{PAYROLL}#a-changed-account")
    office.at("2027-03-25 07:00")
    office.exchange()
    follow(office, f"{PAYROLL}#after-payday")
    assert office.paid() == ["SALARY 2027-02"] * 3 + ["SALARY 2027-03"] * 3
    assert sum(one.amount_cents for one in office.bank.paid) == 4945050 + 5165050


def test_monthly_debit_orders(sqlite_office):
    office = sqlite_office
    save_layout(office, DEBIT_ORDERS)
    follow(office, f"{DEBIT_ORDERS}#once-save-the-layout")
    follow(office, f"{DEBIT_ORDERS}#each-month-import-the-export")
    office.at("2027-03-01 07:00")
    office.exchange()
    office.at("2027-03-03 07:00")
    office.bank.return_payment(office.bank.paid[1], "002")
    office.bank.send_output()
    office("run")
    follow(office, f"{DEBIT_ORDERS}#a-few-days-later-the-unpaids", 0)
    follow(office, f"{DEBIT_ORDERS}#a-few-days-later-the-unpaids", 1)
    office.at("2027-03-25 07:00")
    office.exchange()
    follow(office, f"{DEBIT_ORDERS}#at-month-end")
    assert [reference[:5] for reference in office.paid()] == ["M0001", "M0002", "M0003", "M0002"]
    assert set(office.statuses().values()) == {"accepted"}


def separated(text, separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator, lineterminator="\n").writerows(csv.reader(text.splitlines()))
    return saved.getvalue()


FORMS = {
    "semicolons": lambda text: separated(text, ";"),
    "tabs": lambda text: separated(text, "\t"),
    "capitals": str.upper,
    "small letters": str.lower,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
}
EXPORTS = {
    "payroll": f"{PAYROLL}#each-month-import-the-report",
    "debit orders": f"{DEBIT_ORDERS}#each-month-import-the-export",
    "fnb": f"{LAYOUTS}#fnbs-payment-csv",
    "integrator": f"{LAYOUTS}#absa-business-integrators-csv",
}


@pytest.mark.parametrize("place", EXPORTS.values(), ids=EXPORTS)
def test_export_saved_in_another_way_is_the_same_payments(sqlite_office, place):
    office = sqlite_office
    save_layout(office, place if place.startswith(LAYOUTS) else place.partition("#")[0])
    follow(office, place)
    before = office.json("list")
    ((line, _),) = manual.steps(blocks(place, "console")[0])
    _, _, name, *options = line.split()
    export = (office.folder / name).read_text(encoding="utf-8")
    for form, change in FORMS.items():
        (office.folder / "again.csv").write_bytes(change(export).encode())
        printed = office("import", office.folder / "again.csv", *options).stdout
        # A row is skipped only if its id and all its values are those that the ledger has.
        assert f"Skipped {len(before)} rows" in printed, form
    assert office.json("list") == before
