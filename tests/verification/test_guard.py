import pytest

from absa_bridge.exchange.input_builder import is_anything_due
from tests.support.office import payment, profile
from tests.verification.helpers import ACCOUNT, ID_NUMBER, answer, ask, edit, enquiries, enquiry


@pytest.fixture
def office(office):
    office.settings["guards"] = {"verify_accounts": True}
    return office


def identified(id, **changes):
    return payment(id, id_number=ID_NUMBER, **changes)


def test_changed_supplier_account_ends_as_a_held_payment_with_the_banks_answer(office):
    office.queue(identified("JAN", payee="S1"))
    answer(office)
    office.bank.answer_enquiries("62999999999")
    office.queue(identified("FEB", payee="S1", account_number="62999999999"), exit=(0, 3))
    answer(office)
    reason = office.payment("FEB")["reason"]["text"]
    assert "The account has changed" in reason
    assert "the ID number does not match" in reason
    assert ID_NUMBER not in reason
    shown = office.json("requests", "show", 2)["verifications"]
    assert (shown["counts"], shown["payments"][0]["id"]) == ({"failed": 1}, "FEB")
    assert "the ID number does not match" in office("requests", "show", 2).stdout
    office("release", "FEB", "--reason", "the supplier's letter looks right")
    office.exchange()
    assert (office.statuses()["FEB"], office.paid()) == ("held", ["JAN"])
    assert office.payment("FEB")["reason"]["text"].startswith("The bank did not verify the account.")
    office("audit", "verify", exit=0)


def test_payment_waits_for_one_enquiry_and_goes_when_it_passes(office):
    office.pay(identified("P1"), identified("P2"), payment("P3"))
    assert (office.paid(), list(enquiries(office).values())) == (["P3"], ["accepted"])
    assert not is_anything_due(office.bridge(), "main")
    assert "verified" in office("run", "--dry-run").stdout
    answer(office)
    office.pay(identified("P4"))
    assert (office.paid(), len(enquiries(office)), office.attention()) == (["P3", "P1", "P2", "P4"], 1, [])


@pytest.mark.parametrize(
    ("codes", "paid"),
    [("0002", []), ("88888888", []), ("00000000000007", []), ("0000030400060008", ["P1"])],
)
def test_only_an_answer_that_allows_this_kind_of_payment_lets_it_go(office, codes, paid):
    office.bank.answer_enquiries(ACCOUNT, codes)
    office.queue(identified("P1"))
    answer(office)
    assert (office.paid(), office.attention_kinds()) == (paid, [] if paid else ["held"])


def test_import_says_how_many_payments_wait_for_the_bank(office):
    assert "2 payments will wait" in office.queue(identified("P1"), identified("P2"), payment("P3")).stderr
    answer(office)
    assert office.queue(identified("P4")).stderr == ""


def test_pass_lifts_no_hold(office):
    office.queue(identified("P1"))
    office("hold", "P1", "--reason", "disputed")
    answer(office)
    assert (office.statuses(), list(enquiries(office).values())) == ({"P1": "held"}, ["passed"])


def test_pass_is_for_one_account_and_id_number(office):
    ask(office, enquiry("V1"))
    answer(office)
    others = identified("P2", branch_code="470010"), payment("P3", id_number="2001/123456/07")
    office.pay(identified("P1", account_number=f"00{ACCOUNT}"), *others)
    assert office.paid() == ["P1"]


def test_waiting_payment_warns_before_the_cut_off_and_has_a_way_out(office):
    office.pay(identified("P1"))
    office.at("2027-02-03 15:30")
    assert (
        "verify their accounts" in next(i for i in office.attention() if i["kind"] == "cut_off_near")["text"]
    )
    office("verify", "give-up", "--all", "--reason", "the service is down")
    assert office.statuses() == {"P1": "held"}
    office("release", "P1", "--reason", "phoned the supplier")
    office.exchange()
    assert office.paid() == ["P1"]


def test_account_too_long_to_verify_is_held(office):
    office.queue(identified("P1", account_number="1" * 19), exit=(0, 3))
    assert "more than 18 digits" in office.payment("P1")["reason"]["text"]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE payments SET id_number = NULL",
        "UPDATE payments SET cleared = 512",
        "UPDATE enquiries SET status = 'passed', codes = '00000000'",
        "UPDATE enquiries SET status = 'passed'",
        "DELETE FROM enquiries",
    ],
)
def test_database_edit_does_not_dodge_the_guard(office, statement):
    office.queue(identified("P1"))
    edit(office, statement)
    office.exchange()
    assert office.paid() == []


def test_another_profile_of_the_same_mode_verifies(office):
    service = office.profile["services"].pop("verification")
    checks = office.settings["profiles"]["checks"] = profile("07002", "checks")
    checks |= {"services": {"verification": service}, "mode": "test"}
    bank = office.add_bank("07002", "checks")
    assert "verify_accounts needs" in office("status", exit=1).stderr
    checks["mode"] = "live"
    office("import", office.csv(identified("P1")), "--profile", "main")
    office("run")
    assert bank.process()
    assert bank.send_answers()
    office("run")
    office.exchange()
    assert office.paid() == ["P1"]


def test_without_the_guard_nothing_is_asked(office):
    office.settings["guards"] = {}
    office.pay(identified("P1"))
    assert (office.paid(), enquiries(office), office.payment("P1")["id_number"]) == (["P1"], {}, ID_NUMBER)


def test_bad_id_number_refuses_a_file_only_while_the_guard_is_on(office):
    row = payment("P1", id_number="8001015009088")
    assert "check digit" in office.queue(row, exit=1).stderr
    office.settings["guards"] = {}
    assert "left out" in office.queue(row, exit=(0, 3)).stderr
    assert office.payment("P1")["id_number"] is None
