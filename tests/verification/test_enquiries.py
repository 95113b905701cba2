import pytest

from absa_bridge.exchange.enquiry_builder import build_enquiries
from tests.support.manual import follow
from tests.support.office import payment, profile
from tests.verification.helpers import answer, ask, edit, enquiries, enquiry


@pytest.mark.parametrize("contact_records", [False, pytest.param(True, marks=pytest.mark.both_databases)])
def test_enquiry_goes_from_pending_to_the_banks_answer(office, contact_records):
    office.profile["services"]["verification"]["contact_records"] = contact_records
    office.bank.answer_enquiries("2")
    office.bank.answer_enquiries("3", "88888888")
    absa = enquiry("V4", branch_code="632005", initials="j. p.")
    ask(office, enquiry("V1"), enquiry("V2", account_number="002"), enquiry("V3", account_number="3"), absa)
    office("run", exit=0)
    assert list(enquiries(office).values()) == ["submitted"] * 3 + ["pending"]
    office.exchange()
    assert set(enquiries(office).values()) == {"accepted"}
    answer(office)
    listed = office.json("verify", "list")
    assert [one["status"] for one in listed] == ["passed", "failed", "unknown", "passed"]
    assert (listed[1]["results"]["id_number"], listed[1]["results"]["open"]) == (False, True)
    assert listed[3]["results"] == dict.fromkeys(["account", "id_number", "initials", "surname"], True)
    numbers = office.json("numbers", "show")["main"]
    assert (numbers["transmission"], numbers["verification"]) == (2, {"generation": 2})
    assert list(numbers["services"]) == list(office.state()["services"]) == ["eft", "debit_order"]
    assert "8001015009087" not in office("verify", "list").stdout
    office.pay(payment("P1"))
    assert (office.paid(), office.attention()) == (["P1"], [])
    office("audit", "verify", exit=0)
    office(
        "report", "--from", "2027-02-03", "--to", "2027-02-03", "--out", office.folder / "report.json", exit=0
    )


def test_manuals_enquiries_are_asked_and_answered(office):
    office.bank.answer_enquiries("62000000002")
    follow(office, "operators/verification.md#asking")
    office.exchange()
    answer(office)
    follow(office, "operators/verification.md#asking", 1)


def test_service_stands_alone_without_an_account(office):
    office.profile["services"] = {"Verification": office.profile["services"]["verification"]}
    del office.profile["accounts"]
    ask(office, enquiry("V1"))
    answer(office)
    assert enquiries(office) == {"V1": "passed"}
    office("status", exit=0)
    assert "verification" in office("numbers", "show").stdout


def test_file_is_stored_all_or_none_and_only_once(office):
    bad = office.csv(enquiry("V1"), enquiry("V2", id_number="8001015009088"))
    assert "check digit" in office("verify", "add", bad, exit=1).stderr
    assert enquiries(office) == {}
    ask(office, enquiry("V1", account_number="0012"))
    assert "Skipped 1 enquiry" in ask(office, enquiry("V1", account_number="0012")).stdout
    office("verify", "add", office.csv(enquiry("V3"), enquiry("V1")), exit=1)
    assert enquiries(office) == {"V1": "pending"}


def test_due_payments_go_first(office):
    ask(office, enquiry("V1"))
    office.queue(payment("P1"))
    office("run")
    assert (office.statuses(), enquiries(office)) == ({"P1": "submitted"}, {"V1": "pending"})


def test_no_enquiry_goes_in_the_two_hours_before_a_cut_off_or_after_its_own_hours(office):
    ask(office, enquiry("V1"))
    for time in ("12:00", "15:59", "20:00"):
        office.at(f"2027-02-03 {time}")
        office("run")
        assert enquiries(office) == {"V1": "pending"}
    office.at("2027-02-04 16:00")
    office("run")
    assert enquiries(office) == {"V1": "submitted"}


def test_rejected_enquiry_files_do_not_count_towards_a_halt(office):
    office.bank.reject_next(4)
    for number in range(3):
        ask(office, enquiry(f"V{number}"))
        office.exchange()
    office.pay(payment("P1"))
    assert (set(enquiries(office).values()), office.paid()) == ({"rejected"}, ["P1"])
    assert office.attention_kinds() == ["verification_rejected"] * 3


def test_wrong_generation_halts_nothing_and_can_be_set(office):
    office.bank.state.enquiry_generation = 12_345
    ask(office, enquiry("V1"))
    office.exchange()
    assert (enquiries(office), office.state()["halted"]) == ({"V1": "rejected"}, None)
    office("numbers", "set", "--service", "verification", "--generation", 12_345, "--reason", "asked")
    ask(office, enquiry("V2"))
    answer(office)
    assert enquiries(office)["V2"] == "passed"
    office("audit", "verify", exit=0)


def test_wrong_transmission_number_halts_because_payments_share_it(office):
    office.bank.set_transmission(7)
    ask(office, enquiry("V1"))
    office.exchange()
    assert office.state()["halted"]


def test_missing_reply_is_settled_as_for_payments(office):
    ask(office, enquiry("V1"))
    office("run")
    next(office.outbox.iterdir()).unlink()
    office.wait(minutes=61)
    (item,) = office.attention()
    assert (item["kind"], "with 1 enquiry" in item["text"]) == ("reply_overdue", True)
    office("in-flight", "lost", "--reason", "asked")
    assert enquiries(office) == {"V1": "pending"}
    office("run")
    office.bank.replies()
    office("in-flight", "accepted", "--reason", "asked")
    answer(office)
    assert (enquiries(office), office.attention()) == ({"V1": "passed"}, [])


def test_answer_may_come_before_the_reply(office):
    ask(office, enquiry("V1"))
    office("run")
    (reply,) = office.bank.replies()
    answer(office)
    office.bank.deliver(reply)
    office("run", exit=0)
    assert (enquiries(office), office.state()["in_flight"]) == ({"V1": "passed"}, None)


def test_overdue_answer_needs_attention_until_it_comes(office):
    ask(office, enquiry("V1"))
    office.exchange()
    office.wait(hours=4)
    assert office.attention_kinds() == ["verification_overdue"]
    answer(office)
    assert office.attention() == []


@pytest.mark.parametrize("destination", [b"00000", b"07001", b"     "])
def test_our_own_input_verifies_nothing(office, destination):
    ask(office, enquiry("V1"))
    office("run")
    sent = next(office.outbox.iterdir()).read_bytes()
    office.exchange()
    path = office.bank.deliver(sent[:54] + destination + sent[59:], "OUTPUT")
    office("apply", path, exit=(0, 1, 3))
    office("run")
    assert (enquiries(office), office.attention_kinds()) == ({"V1": "accepted"}, ["bank_file"])


def test_answer_about_another_id_number_verifies_nothing(office):
    ask(office, enquiry("V1"))
    office.exchange()
    (path,) = office.bank.send_answers()
    path.write_bytes(path.read_bytes().replace(b"8001015009087", b"7506159999084"))
    office("run")
    assert (enquiries(office), office.attention_kinds()) == ({"V1": "accepted"}, ["verification_unmatched"])


@pytest.mark.parametrize("database", ["sqlite:///ledger.db"])
def test_restored_ledger_recovers_enquiries_their_answers_and_the_numbers(office):
    ask(office, enquiry("V1"))
    office("backup", office.folder / "backup.db")
    ask(office, enquiry("V2", account_number="2"))
    office.bank.answer_enquiries("2")
    answer(office)
    office.restore(office.folder / "backup.db")
    office("run", exit=3)
    assert not list(office.outbox.iterdir())
    office("recover", "--reason", "restored")
    office("resume", "--reason", "checked")
    ask(office, enquiry("V3"))
    answer(office)
    assert enquiries(office) == {"V1": "passed", "V2": "failed", "V3": "passed"}
    assert office.attention() == []
    office("audit", "verify", exit=0)


def test_enquiry_that_the_bank_names_is_rejected_and_the_rest_go_again(office):
    ask(office, enquiry("V1"), enquiry("V2", account_number="2"))
    office("run")
    (path,) = office.outbox.iterdir()
    path.write_bytes(path.read_bytes().replace(b"031L0000002", b"031L0000009"))
    answer(office)
    assert enquiries(office) == {"V1": "passed", "V2": "rejected"}


def test_file_that_a_crash_left_built_goes_once(office):
    ask(office, enquiry("V1"))
    build_enquiries(office.bridge(), "main")
    answer(office)
    assert (enquiries(office), office.bank.state.transmission) == ({"V1": "passed"}, 1)


def test_built_file_is_withdrawn_when_a_cut_off_has_come_near(office):
    ask(office, enquiry("V1"))
    build_enquiries(office.bridge(), "main")
    office.at("2027-02-03 12:30")
    office("run")
    assert (enquiries(office), list(office.outbox.iterdir())) == ({"V1": "pending"}, [])


def test_audit_names_an_edited_result(office):
    office.bank.answer_enquiries("62000000001")
    ask(office, enquiry("V1"))
    answer(office)
    edit(office, "UPDATE enquiries SET status = 'passed'")
    assert "enquiry V1 is in no OUTPUT" in office("audit", "verify", exit=1).output


def test_limited_user_sees_no_other_profiles_enquiries(office):
    ask(office, enquiry("V1"))
    office.settings["profiles"]["other"] = profile("07002", "other")
    thandi = office.add_user("thandi", "clerk", profiles=["other"])
    assert thandi.json("verify", "list") == []
    assert thandi.refusal("verify", "give-up", "V1", "--reason", "x") == "no_enquiry"
    assert thandi.refusal("verify", "add", office.csv(enquiry("V2")), "--profile", "main") == "other_profile"
