import datetime as dt
import io
import json
import zipfile

from absa_bridge.console.cash_chart import cash_chart
from absa_bridge.reports.forecast import CashDay
from tests.support.console import link, refusal, text_of
from tests.support.office import OWN_ACCOUNT, OWN_BRANCH, payment, profile

FEBRUARY = {"from": "2027-02-01", "to": "2027-02-28"}


def statement_of(office, day):
    office.bank.send_statement(dt.date(2027, 2, day))
    office("run")


def test_shortfall_is_marked_with_its_day_and_amount(console):
    office = console.office
    office.bank.open_account(OWN_BRANCH, OWN_ACCOUNT, 100_00)
    statement_of(office, 2)
    office.queue(payment("P1", amount="130.00", date="2027-02-05"), exit=(0, 3))
    page = console.user("viewer").get("/cash")
    assert "will be R30.00 short on Fri 5 Feb 2027" in text_of(page)
    assert '<rect class="short"' in page.text
    assert OWN_ACCOUNT not in page.text


def test_account_without_movements_still_shows_its_balance(console):
    console.office.bank.open_account(OWN_BRANCH, OWN_ACCOUNT, 100_00)
    statement_of(console.office, 2)
    text = console.user("viewer").text("/cash")
    assert "On the statement R100.00" in text
    assert "No money moves today or in the next 7 days" in text


def test_chart_draws_money_in_above_the_line_and_money_out_below_it_to_one_scale():
    day = dt.date(2027, 2, 3)
    chart = cash_chart([CashDay("main", "operating", day, 200_00, 100_00, 0, None, 0, None)], day, day)
    (zero,) = [level.at for level in chart.levels if level.label == "R0"]
    coming, going = chart.bars
    assert [round(one, 6) for one in (coming.y + coming.height, going.y)] == [round(zero, 6)] * 2
    assert round(going.height / coming.height, 6) == 2


def test_receipts_are_searched_and_a_payers_reference_stays_text(console):
    office = console.office
    office.bank.open_account(OWN_BRANCH, OWN_ACCOUNT)
    office.bank.deposit(OWN_ACCOUNT, 850_00, "<B>FLAT 4")
    office.bank.deposit(OWN_ACCOUNT, 900_00, "FLAT 9")
    office.bank.send_notify_me()
    office("run")
    page = console.user("viewer").get("/cash/receipts?search=flat+4")
    assert ("R850.00" in page.text, "R900.00" in page.text, "<B>" in page.text) == (True, False, False)


def test_report_is_read_under_a_strict_policy_by_its_maker_only_and_is_in_the_trail(console):
    console.office.pay(payment("P1", amount="100.00"))
    viewer, other = console.user("viewer"), console.user("clerk")
    page = viewer.post("/reconciliation/report", format="html", **FEBRUARY)
    assert "R100.00 was accepted, and awaits its statement" in text_of(page)
    report = viewer.get(link(page, "Read the report"))
    assert "style-src 'sha256-" in report.headers["content-security-policy"]
    assert other.get(report.url).status_code == 404
    assert "Downloaded report-2027-02-01-to-2027-02-28.html" in viewer.text("/audit?kind=export&by=Viewer")
    assert "No entry fits" in viewer.text("/audit?kind=export&by=clerk")


def test_period_and_format_must_make_sense(console):
    viewer = console.user("viewer")
    for fields, code in [
        ({"to": ""}, "field_needed"),
        ({"to": "2027-01-01"}, "period_reversed"),
        ({"format": "exe"}, "bad_choice"),
    ]:
        assert refusal(viewer.post("/reconciliation/report", **FEBRUARY | fields)) == code


def test_open_exception_leads_to_its_evidence(console):
    office = console.office
    office.bank.open_account(OWN_BRANCH, OWN_ACCOUNT, 1000_00)
    statement_of(office, 1)
    office.at("2027-02-04 09:00")
    office.bank.statement(dt.date(2027, 2, 2))
    statement_of(office, 3)
    viewer = console.user("viewer")
    assert "Evidence" in viewer.text(link(viewer.get("/reconciliation"), "A statement is missing"))


def test_journal_is_the_command_lines(console):
    office = console.office
    office.pay(payment("P1", amount="100.00"))
    viewer = console.user("viewer")
    page = viewer.post("/reconciliation/journal", format="csv", **FEBRUARY)
    office(
        "journal", "--from", FEBRUARY["from"], "--to", FEBRUARY["to"], "--out", office.folder / "journal.csv"
    )
    assert "each come to R100.00" in text_of(page)
    assert viewer.download(page).content == (office.folder / "journal.csv").read_bytes()


def test_verifying_passes_and_fails_for_a_head_that_the_trail_lacks(console):
    console.office.pay(payment("P1"))
    viewer = console.user("viewer")
    assert "The check passed" in text_of(viewer.post("/audit/verify"))
    assert "The check failed" in text_of(viewer.post("/audit/verify", head="ab" * 32))


def test_pack_is_a_zip_with_its_readme(console):
    console.office.pay(payment("P1"))
    viewer = console.user("viewer")
    pack = viewer.download(viewer.post("/audit/pack", **FEBRUARY))
    assert "README.txt" in zipfile.ZipFile(io.BytesIO(pack.content)).namelist()


def test_settings_history_shows_what_changed(console):
    console.office.queue(payment("P1"))
    console.office.profile["short_name"] = "KAROO HIRE"
    text = console.user("viewer").text("/audit/settings")
    assert "profiles.main.short_name" in text
    assert "The first settings" in text


def test_limited_user_gets_nothing_of_another_profile(console):
    office = console.office
    office.pay(payment("P1", amount="777.00"))
    office.add_bank("07002", "other")
    office.settings["profiles"]["other"] = profile("07002", "other")
    viewer = console.user("viewer", profiles=["other"])
    assert all("777" not in viewer.text(path) for path in ("/cash", "/audit"))
    report = viewer.download(viewer.post("/reconciliation/report", format="json", **FEBRUARY))
    assert json.loads(report.content)["profile"] == "other"
    for path in ("/cash?profile=main", "/audit?profile=main", "/audit/settings", "/audit/pack"):
        assert refusal(viewer.get(path)) == "other_profile"
    for path in ("/reconciliation/report", "/reconciliation/journal", "/audit/pack"):
        assert refusal(viewer.post(path, profile="main", **FEBRUARY)) == "other_profile"
