"""The pages on unpaids, cash, proofs, the journal and changes work as they are written."""

from tests.support.manual import blocks, follow
from tests.support.office import OWN_ACCOUNT, OWN_BRANCH, payment


def test_unpaid_is_listed_posted_and_collected_again(sqlite_office):
    office = sqlite_office
    office.bank.always_unpaid("62000000000", "002")
    office.pay(payment("D0", kind="debit_order", account_number="62000000000"))
    office.bank.send_output()
    office("run")
    follow(office, "operators/unpaids.md")
    follow(office, "operators/journal.md")
    assert (office.folder / "february.csv").read_text() == blocks("operators/journal.md", "csv")[0].content
    follow(office, "operators/unpaids.md#collect-again-on-payday")
    assert office.json("list")[0]["due_date"] == "2027-02-25"


def test_request_is_moved_corrected_forecast_and_proved(sqlite_office):
    office = sqlite_office
    office.bank.open_account(OWN_BRANCH, OWN_ACCOUNT, 900)
    office.bank.book(OWN_ACCOUNT, 100, "DEPOSIT")
    office.bank.send_statement(office.now.date())
    office.pay(payment("P1", request="wages", date="2027-02-08"))
    follow(office, "operators/forecast.md")
    follow(office, "operators/changing-payments.md#give-a-request-another-date", REQUEST="wages")
    follow(office, "operators/changing-payments.md#correct-an-amount", ID="P1")
    office.at("2027-02-26 09:00")
    office.exchange()
    follow(office, "operators/proof.md", ID="P1")
    follow(office, "operators/proof.md#for-a-whole-request", REQUEST="wages")
    assert [path.name for path in (office.folder / "advices").iterdir()] == ["P1.pdf"]
