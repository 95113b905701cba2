"""The proof that the numbers have no gaps."""

import pytest

from tests.reconciliation.scenarios import WHY, apply, close_day, report, tamper
from tests.support.office import Office, payment


def chains(said):
    return {row["chain"]: (row["count"], row["first"], row["last"]) for row in said["numbers"]}


def breaks(said):
    return [
        (row["chain"], row["expected"], row["found"], row["explanation"]) for row in said["number_breaks"]
    ]


def start_at(office, number):
    office.bank.set_transmission(number)
    office.bank.set_generation("K101", number)
    office("numbers", "set", "--transmission", number, "--service", "eft", "--generation", number, *WHY)


def sent_by_another(office, number, day):
    """An INPUT with transmission and generation `number`, and its REPLY."""
    with Office(office.folder / f"other-{number}") as other:
        other.at(f"{day}T09:00")
        start_at(other, number - 1)
        other.queue(payment(f"X{number}"))
        other("run")
        (sent,) = other.outbox.iterdir()
        return sent, other.bank.answer(sent.read_bytes())


def test_rejections_rollover_and_a_new_day_are_no_gaps(office):
    start_at(office, 9997)
    office.pay(payment("A"))
    close_day(office)
    office.bank.reject_next()
    office.bank.refuse_account("111")
    office.pay(payment("B", request="X"), payment("BAD", request="Y", account_number="111"), payment("C"))
    office.wait(days=1)
    office.pay(payment("D"))

    said = report(office, "2027-02-04")
    assert chains(said) == {
        "Transmissions": (3, 9999, 2),
        "K101 generations": (3, 9999, 2),
        "K101 sequences": (6, 1, 2),
    }
    assert breaks(said) == []


def test_an_operators_numbers_explain_their_break(office):
    office.pay(payment("A"))
    office.bank.set_transmission(7)
    office.bank.set_generation("K101", 20, sequence=30)
    numbers = ("--transmission", 7, "--service", "eft", "--generation", 20, "--sequence", 30)
    office("numbers", "set", *numbers, "--reason", "sent by hand")
    office.pay(payment("B"))

    found = breaks(report(office))
    assert [one[:3] for one in found] == [
        ("Transmissions", 2, 8),
        ("K101 generations", 2, 21),
        ("K101 sequences", 3, 31),
    ]
    assert all(one[3].endswith("on 2027-02-03: sent by hand") for one in found)


def test_an_old_file_adopted_later_leaves_our_first_number_explained(office):
    start_at(office, 500)
    office.pay(payment("A"))
    office.wait(hours=1)
    sent, reply = sent_by_another(office, 348, "2027-02-01")
    office("adopt", sent)
    apply(office, reply)

    said = report(office)
    assert [(one[2], one[3][:10]) for one in breaks(said) if one[0] == "Transmissions"] == [
        (348, "An adopted"),
        (501, "Set to 500"),
    ]
    assert [(row["submitted_cents"], row["accepted_cents"]) for row in said["bridge"]] == [(3998, 3998)]


def test_a_file_that_is_missing_between_adopted_ones_is_a_gap_until_it_is_adopted(office):
    for numbers, gaps in [((348, 350), [350, 350]), ((349,), [])]:
        for number in numbers:
            sent, reply = sent_by_another(office, number, f"2027-01-{number - 330}")
            office("adopt", sent)
            apply(office, reply)
        assert [one[2] for one in breaks(report(office, "2027-01-01")) if one[3] is None] == gaps


@pytest.mark.both_databases
def test_our_first_file_follows_an_adopted_one(office):
    sent, reply = sent_by_another(office, 348, "2027-02-02")
    office("adopt", sent)
    apply(office, reply)
    office.bank.set_transmission(348)
    office.bank.set_generation("K101", 348)
    office.pay(payment("A"))

    said = report(office, "2027-02-03")
    assert (chains(said)["Transmissions"], breaks(said)) == ((1, 349, 349), [])


@pytest.mark.parametrize(
    ("edit", "gaps"),
    [
        ("transmissions SET number = 5 WHERE number = 2", [("Transmissions", 2, 5, None)]),
        ("sets SET generation = 5 WHERE generation = 2", [("K101 generations", 2, 5, None)]),
        ("sets SET first_sequence = 4 WHERE generation = 2", [("K101 sequences", 3, 4, None)]),
    ],
)
def test_a_gap_keeps_the_period_from_being_reconciled(sqlite_office, edit, gaps):
    office = sqlite_office
    office.pay(payment("A"))
    office.pay(payment("B"))
    close_day(office)
    tamper(office, f"UPDATE {edit}")

    said = report(office)
    assert breaks(said) == gaps
    assert said["verdict"]["state"] == "incomplete"
