import openpyxl
import pytest
import yaml

from absa_bridge.actors import Actor, Role
from absa_bridge.errors import InvalidInput
from absa_bridge.intake.drop_folder import DropFolder
from absa_bridge.operations import imports, layouts
from tests.support.office import payment, profile
from tests.support.payroll import ANELE, BEN, COLUMNS, HEADER, importing, report, save_layout

CLERK = Actor("thandi", frozenset({Role.CLERK}))


@pytest.fixture
def payroll(sqlite_office):
    save_layout(sqlite_office)
    return sqlite_office


def test_same_export_sorted_anew_under_another_name_pays_nobody_twice(payroll):
    payroll(*importing(payroll, "02", ANELE, BEN))
    assert "Skipped 2 rows" in payroll(*importing(payroll, "02", BEN, ANELE, name="copy.csv")).stdout
    assert [one["request"] for one in payroll.json("list")] == ["NetPay", "NetPay"]


def test_two_rows_with_one_id_are_refused_although_they_are_the_same(payroll):
    assert payroll.refusal(*importing(payroll, "02", ANELE, ANELE, "Total,,,,200.00")) == "bad_rows"


def test_file_that_differs_from_its_total_row_stores_nothing(payroll):
    assert payroll.refusal(*importing(payroll, "02", ANELE, "Total,,,,300.00")) == "control_totals"
    assert payroll.statuses() == {}


@pytest.mark.parametrize(
    ("asked", "moved"),
    [("2027-03-25", "2027-03-25"), ("2027-03-29", "2027-03-25"), ("2027-04-24", "2027-04-23")],
)
def test_on_or_before_passes_over_weekends_and_holidays(payroll, asked, moved):
    payroll("import", payroll.csv(payment("P1")), "--date", asked, "--on-or-before")
    assert payroll.payment("P1")["date"] == moved


def test_date_that_is_missing_or_contradicted_is_refused(payroll):
    assert payroll.refusal("import", payroll.csv(payment("P1")), "--on-or-before") == "date_needed"
    dated = payroll.csv(payment("P1", date="2027-03-01"))
    assert payroll.refusal("import", dated, "--date", "2027-03-02") == "bad_rows"


def test_layout_names_its_profile(payroll):
    payroll.settings["profiles"]["other"] = profile("07002", "other")
    save_layout(payroll, profile="other")
    assert payroll.refusal(*importing(payroll, "02", ANELE), "--profile", "main") == "other_profile"
    payroll(*importing(payroll, "02", ANELE))
    assert payroll.payment("PAY-02-E1")["profile"] == "other"


def test_value_without_a_layout_and_unknown_layout_are_refused(payroll):
    assert payroll.refusal("import", payroll.csv(payment("P1")), "--set", "a=b") == "no_layout"
    assert payroll.refusal("import", payroll.csv(payment("P1")), "--layout", "wages") == "no_layout"


@pytest.mark.parametrize(
    "content", [f"Net pay\n{HEADER}\n{ANELE}\n".replace(",", ";"), "62000006701,Anele,250655,100.00,E1\n"]
)
def test_suggested_layout_reads_its_file(payroll, content):
    file = payroll.folder / "wages.csv"
    file.write_text(content)
    payroll.settings |= yaml.safe_load(payroll("layouts", "suggest", file).stdout)
    payroll("import", file, "--layout", "wages", "--set", "period=02")
    one = payroll.payment("PAY-02-E1")
    assert (one["account_name"], one["account_number"], one["amount_cents"]) == (
        "Anele",
        "62000006701",
        10000,
    )


def test_unsaved_layout_is_tried_and_nothing_is_stored(payroll):
    bridge = payroll.bridge()
    options = layouts.reading_options(bridge, CLERK, {"columns": COLUMNS}, {"period": "02"})
    trial = layouts.try_layout(bridge, CLERK, report(payroll.folder, ANELE, BEN), options, size=1)
    assert ([row.id for row in trial.rows], trial.payments, trial.cents) == (["PAY-02-E1"], 2, 30000)
    assert payroll.statuses() == {}
    with pytest.raises(InvalidInput, match="has a brace"):
        layouts.reading_options(bridge, CLERK, {"columns": {"id": "{Emp"}})


@pytest.mark.both_databases
@pytest.mark.parametrize("date", [(), ("--date", "2027-02-25")])
def test_revised_export_under_another_value_names_who_would_be_paid_twice(office, date):
    save_layout(office)
    office(*importing(office, "02", ANELE, BEN), *date)
    revised = importing(office, "02b", ANELE.replace("100.00", "120.00"), BEN, "E3,Cas,250655,3,50.00")
    assert "payment for the same day: PAY-02b-E1 beside PAY-02-E1. Both" in office(*revised, *date).stderr
    assert office(*importing(office, "03", ANELE), "--date", "2027-03-25").stderr == ""


def test_revised_export_that_is_dropped_pays_nobody_twice(payroll):
    save_layout(payroll, folder="payroll", file_name="NetPay {period}")
    payroll.settings["import"] |= {"folder": "drop", "settle": "1s"}
    folder = payroll.folder / "drop/payroll"
    folder.mkdir(parents=True)
    payroll(*importing(payroll, "02", ANELE, BEN))
    payroll.exchange()
    report(folder, ANELE.replace("100.00", "120.00"), BEN, "E3,Cas,250655,3,50.00", name="NetPay 02v2.csv")
    DropFolder(payroll.bridge(), folder.parent).look(patience=2)
    payroll.exchange()
    assert [one.amount_cents for one in payroll.bank.paid] == [10000, 20000, 5000]


def test_subfolder_reads_with_its_layout_and_takes_values_from_the_name(payroll):
    save_layout(payroll, folder="payroll", file_name="NetPay {period}")
    payroll.settings["import"] |= {"folder": "drop", "settle": "1s"}
    folder = payroll.folder / "drop/payroll"
    folder.mkdir(parents=True)
    for name in ("netpay 2027-02.csv", "NetPay 2027-02 (1).csv"):
        report(folder, ANELE, name=name)
    DropFolder(payroll.bridge(), folder.parent).look(patience=2)
    assert payroll.statuses() == {"PAY-2027-02-E1": "pending"}
    assert "is not named like" in (folder / "refused/NetPay 2027-02 (1).csv.result.txt").read_text()


@pytest.mark.both_databases
def test_import_is_compared_with_the_last_of_its_layout(office):
    save_layout(office)
    office(*importing(office, "02", ANELE, BEN), "--date", "2027-02-25")
    late = "E3,Cas,250655,3,50.00"
    office(*importing(office, "02", ANELE, BEN, late), "--date", "2027-02-25")
    office(*importing(office, "xx", "E9,Wrong,250655,9,1.00", name="wrong.csv"))
    office("cancel", "PAY-xx-E9", "--reason", "wrong file")
    bridge = office.bridge()
    options = layouts.reading_options(bridge, CLERK, "payroll", {"period": "03"})
    march = report(office.folder, "E1,Anele,470010,1300007888,100.00", late, "E4,Dan,250655,4,10.00")
    found = imports.import_payments(bridge, CLERK, march, options, check_only=True).comparison.as_json()
    assert (found["previous_total_cents"], found["change_cents"]) == (35000, -19000)
    groups = [found[name]["payees"] for name in ("joined", "left", "changed_accounts")]
    assert [
        [(one["payee"], one["previous_account"], one["account"]) for one in group] for group in groups
    ] == [
        [("E4", None, "FNB ****4")],
        [("E2", "Standard Bank ****5678", None)],
        [("E1", "FNB ****6701", "Capitec ****7888")],
    ]


def test_approver_sees_the_comparison(payroll):
    payroll(*importing(payroll, "02", ANELE))
    payroll(*importing(payroll, "03", BEN))
    assert payroll.json("requests", "show", 1)["comparison"] is None
    assert payroll.json("requests", "show", 2)["comparison"]["change_cents"] == 10000
    assert "Left: 1\n    E1 Anele, R100.00" in payroll("requests", "show", 2).stdout


def test_suggestion_knows_a_workbooks_numbers_by_their_shape(payroll):
    book = openpyxl.Workbook()
    book.active.append([4050000021, "N Dlamini", 632005, 7200.5, "W21"])
    book.save(payroll.folder / "wages.xlsx")
    printed = payroll("layouts", "suggest", payroll.folder / "wages.xlsx").stdout
    columns = yaml.safe_load(printed)["import"]["layouts"]["wages"]["columns"]
    assert [columns[name] for name in ("account_number", "branch_code", "amount")] == ["{1}", "{3}", "{4}"]


def test_layout_without_a_payee_gets_a_warning(payroll):
    assert "gives no payee" not in payroll(*importing(payroll, "02", ANELE)).stderr
    del payroll.settings["import"]["layouts"]["payroll"]["columns"]["payee"]
    assert "gives no payee" in payroll(*importing(payroll, "03", BEN)).stderr
