from datetime import date

import pytest

from absa_bridge.exchange.sequencer import Chain, is_later
from tests.support.answers import accepted, answer, take_input
from tests.support.office import payment, profile


def start_at(office, transmission=0, generation=0, sequence=0):
    chain = ["--service", "eft", "--generation", generation, "--sequence", sequence]
    office("numbers", "set", "--transmission", transmission, *chain, "--reason", "start", exit=0)
    office.bank.set_transmission(transmission)
    office.bank.set_generation("K101", generation, sequence=sequence)


def numbered(office):
    return [(one["transmission"], one["generation"], one["sequence"]) for one in office.json("list")]


def test_sequences_run_on_through_the_day_and_start_again_the_next(office):
    office.pay(payment("P1"), payment("P2"), payment("D1", kind="debit_order"))
    office.pay(payment("P3"))
    office.wait(days=1)
    office.pay(payment("P4"))
    assert numbered(office) == [(1, 1, 1), (1, 1, 2), (1, 1, 1), (2, 2, 4), (3, 3, 1)]
    assert len(office.paid()) == 5


def test_after_9999_comes_1_for_transmissions_and_generations(office):
    start_at(office, 9998, 9998)
    office.pay(payment("P1", request="A"), payment("P2", request="B"))
    office.pay(payment("P3"))
    assert numbered(office) == [(9999, 9999, 1), (9999, 1, 3), (1, 2, 5)]
    assert office.paid() == ["P1", "P2", "P3"]


def test_reply_after_midnight_belongs_to_its_files_date(office):
    office.queue(payment("P1"))
    office("run")
    office.bank.process()
    office.at("2027-02-04 00:10")
    office("run")
    assert office.json("numbers", "show")["main"]["services"]["eft"]["sequence_date"] == "2027-02-03"
    office.at("2027-02-04 06:00")
    office.pay(payment("P2"))
    assert numbered(office)[1] == (2, 2, 1)


@pytest.mark.both_databases
def test_request_is_cut_at_the_last_sequence_and_its_rest_goes_first_next_day(office):
    start_at(office, sequence=999_996)
    office.pay(payment("EARLIER", date="2027-02-04"), *(payment(f"P{n}", date="") for n in (1, 2, 3)))
    assert office.paid() == ["P1", "P2"]
    assert office.numbers() == (1, 1, 999_999)
    assert "used up" in office("run", "--dry-run").stdout
    office.wait(days=1)
    office.exchange()
    assert office.paid() == ["P1", "P2", "P3", "EARLIER"]


def test_request_too_large_for_one_contra_goes_as_several_sets(office):
    office.pay(
        *(payment(f"P{n}", amount=amount) for n, amount in enumerate(["999999999.98", "0.01", "0.01"]))
    )
    assert numbered(office) == [(1, 1, 1), (1, 1, 2), (1, 2, 4)]
    assert len(office.paid()) == 3


def test_file_has_room_for_9999_sets_of_a_user_code():
    chain = Chain(generation=17, sequence=0)
    for _ in range(9999):
        assert chain.room
        chain.take(1)
    assert (chain.room, chain.generation) == (0, 17)


def test_one_file_is_in_flight_and_its_numbers_cannot_be_set(office):
    office.queue(payment("P1"))
    office("run")
    sent = take_input(office)
    office.queue(payment("P2"))
    office("run")
    assert list(office.outbox.iterdir()) == []
    assert office.refusal("numbers", "set", "--transmission", 5, "--reason", "why") == "in_flight"
    answer(office, sent, accepted(1))
    assert list(office.outbox.iterdir()) == []


def test_raising_the_number_holds_what_a_lost_file_may_have_paid(office):
    office.queue(payment("P1"))
    office("run")
    office.bank.replies()
    office("in-flight", "lost", "--reason", "a mistake")
    office("numbers", "set", "--transmission", 1, "--service", "eft", "--generation", 1, "--reason", "bank")
    office.wait(days=1)
    office.exchange()
    assert office.statuses() == {"P1": "held"}
    assert office.paid() == ["P1"]


@pytest.mark.parametrize(
    ("number", "day", "last", "last_day", "later"),
    [(5, 3, 4, 3, True), (4, 3, 5, 3, False), (1, 3, 9999, 3, True), (9999, 3, 1, None, False),
     (9000, 2, 5, 3, False), (5, 4, 900, 3, True), (7000, 1, 0, None, True)],
)  # fmt: skip
def test_later_number_is_told_by_date_and_then_by_the_shorter_way_round(number, day, last, last_day, later):
    assert is_later(number, date(2027, 2, day), last, last_day and date(2027, 2, last_day)) == later


def test_profiles_keep_their_own_numbers_and_fail_apart(office):
    other = office.add_bank("08002", "other")
    office.settings["profiles"]["second"] = profile("08002", "other")
    assert "--profile" in office("import", office.csv(payment("P0")), exit=1).stderr
    office("import", office.csv(payment("P1")), "--profile", "main")
    office("import", office.csv(payment("P2")), "--profile", "second")
    office.outbox.rmdir()
    office("run", exit=1)
    other.process()
    office("run", exit=1)
    assert office.statuses() == {"P1": "pending", "P2": "accepted"}
    assert [one["transmission"] for one in office.json("numbers", "show").values()] == [0, 1]


def test_profiles_that_share_an_inbox_leave_each_others_files(office):
    other = office.add_bank("08002", "other")
    other.outbox = office.inbox
    office.settings["profiles"]["second"] = second = profile("08002", "other")
    second["transport"]["inbox"] = "bank/out"
    office("import", office.csv(payment("P2")), "--profile", "second")
    office("run")
    other.process()
    office("run", exit=0)
    assert office.statuses() == {"P2": "accepted"}
