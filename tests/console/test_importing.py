from tests.console.payroll import FEBRUARY, HEADER, LAYOUT, check, check_february, pay_january, submit
from tests.support.console import hidden, link, refusal, text_of
from tests.support.office import payment


def standard(office, *rows):
    return office.csv(*rows).read_text()


def test_check_shows_totals_account_pay_date_and_changes_and_stores_nothing(console):
    pay_january(console.office)
    text = text_of(check_february(console.user("clerk"), date="2027-02-25"))
    for said in (
        "R70,650.50",
        "operating (main)",
        "Thu 25 Feb 2027",
        "Up R21,200.00",
        "was Standard Bank ****5678",
        "Pieter Smit",
    ):
        assert said in text
    assert "A guard will hold 1 payment (R21,400.50)" in text
    assert "1400009999" not in text
    assert len(console.office.statuses()) == 3


def test_layout_asks_for_its_values_and_keeps_the_file(console):
    pay_january(console.office)
    clerk = console.user("clerk")
    asked = check(clerk, FEBRUARY, layout="payroll")
    assert "Fill in Period below" in text_of(asked)
    again = clerk.post(
        "/import/check", upload=hidden(asked, "upload"), layout="payroll", **{"value-period": "2027-02"}
    )
    assert "Submitted 3 payments, R70,650.50. They wait for approval." in text_of(submit(clerk, again))
    assert console.office.payment("PAY-2027-02-E1004")["source"]["name"] == "NetPay-Feb.csv"


def test_layout_never_asks_for_a_value_in_place_of_a_missing_account_column(console):
    console.office.settings["import"] = {"layouts": {"payroll": LAYOUT}}
    page = check(
        console.user("clerk"),
        FEBRUARY.replace("Acc No", "Other"),
        layout="payroll",
        **{"value-period": "2", "value-Acc No": "62000000001"},
    )
    assert refusal(page)
    assert "Acc No" in text_of(page)
    assert 'name="value-Acc No"' not in page.text


def test_bad_rows_come_with_their_remedies_and_no_way_to_submit(console):
    rows = standard(console.office, payment("P1", account_number="6.20123E+10"), payment("P2", amount="<b>"))
    page = check(console.user("clerk"), rows)
    assert refusal(page) == "bad_rows"
    assert "row 2, account_number" in text_of(page)
    assert "&lt;b&gt;" in page.text
    assert "/submit" not in page.text


def test_wrong_expected_total_names_the_file_and_not_its_place_on_the_server(console):
    page = check(console.user("clerk"), standard(console.office, payment("P1")), total="20")
    assert refusal(page) == "control_totals"
    assert ".console" not in page.text


def test_a_later_upload_of_the_same_name_does_not_change_what_a_check_submits(console):
    clerk = console.user("clerk")
    first = check(clerk, standard(console.office, payment("P1")))
    check(clerk, standard(console.office, payment("P2", amount="5000")))
    submit(clerk, first)
    assert console.office.statuses() == {"P1": "pending"}


def test_submitting_is_refused_if_the_pay_date_or_the_rows_would_differ_from_the_check(console):
    office, clerk = console.office, console.user("clerk")
    rows = standard(office, payment("P1"), payment("P2"))
    checked = check(clerk, rows)
    office.at("2027-02-03T16:30")
    assert refusal(submit(clerk, checked)) == "import_changed"
    checked = check(clerk, rows)
    office.queue(payment("P1"))
    assert refusal(submit(clerk, checked)) == "import_changed"
    assert office.statuses() == {"P1": "pending"}


def test_only_its_own_clerk_can_submit_a_check(console):
    checked = check(console.user("clerk"), standard(console.office, payment("P1")))
    assert console.user("clerk", name="other").get(link(checked, "Submit")).status_code == 404


def test_new_layout_is_suggested_adjusted_and_tried_without_storing(console):
    clerk = console.user("clerk")
    page = clerk.post(
        "/import/layout/try",
        files={"file": ("NetPay.csv", (HEADER + "E1,A Naidoo,250655,62000006701,1825000\n").encode())},
    )
    assert 'value="{Nett Pay}"' in page.text
    columns = {f"column-{name}": text for name, text in LAYOUT["columns"].items()}
    page = clerk.post(
        "/import/layout/try",
        upload=hidden(page, "upload"),
        cents="yes",
        **columns,
        **{"value-period": "2027-03"},
    )
    assert "reads 1 payment for R18,250.00" in text_of(page)
    assert "cents: true" in page.text
    assert "SALARY 2027-03" in page.text
    assert not console.office.statuses()
