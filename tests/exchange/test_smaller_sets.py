"""With a bank that names only the first bad account of each set."""

import random

import pytest

from tests.support.office import payment

BAD = "666"
WHY = ("--reason", "asked the bank")


def queue(office, count, bad, *others):
    office.bank.refuse_account(BAD)
    office.bank.name_first_bad_account()
    rows = [payment(f"P{n}", request="R") for n in range(count)]
    for n in bad:
        rows[n]["account_number"] = BAD
    office.queue(*rows, *others)
    return [f"P{n}" for n in range(count) if n not in bad]


def next_file(office):
    """The number of payments in each of its sets. The bank answers it."""
    office("run")
    (path,) = office.outbox.iterdir()
    records = [line[4:6] for line in path.read_text().splitlines()[1:-1]]
    office.bank.process()
    return [part.count("10") for part in " ".join(records).split("92")[:-1]]


def check_the_end(office, good):
    office.bank.send_output()
    office.bank.send_statement(office.now.date())
    office("run")
    assert sorted(office.paid()) == sorted(good)
    counts = office.json("status")["payments"]
    assert (counts["settled"], counts["pending"], counts["held"]) == (len(good), 0, 0)
    assert office.attention_kinds() == ["owed"]
    office("audit", "verify", exit=0)


def test_only_the_sets_that_fell_again_are_split(office):
    good = queue(office, 42, [0, 1, 20], payment("Q1", request="Q"), payment("Q2", request="Q"))
    assert next_file(office) == [42, 2]
    assert next_file(office) == [41, 2]
    assert next_file(office) == [4] * 10 + [2]
    # The first four sets are paid. The fifth fell, and took the others down with it.
    assert next_file(office) == [1, 1, 1, 20, 2]
    check_the_end(office, [*good, "Q1", "Q2"])


def test_payments_that_are_corrected_afterwards_go_together(sqlite_office):
    office = sqlite_office
    queue(office, 12, [0, 1, 5, 9])
    office.exchange()
    office.bank.clear_account(BAD)
    office("retry", "P0", "P1", "P5", "P9", *WHY)
    assert next_file(office) == [4]


def test_many_sets_are_not_repeated_to_a_bank_that_rejected_their_file(sqlite_office):
    office = sqlite_office
    good = queue(office, 12, [0, 1])
    next_file(office), next_file(office)
    office.bank.reject_next()
    assert (next_file(office), next_file(office)) == ([1] * 10, [10])
    check_the_end(office, good)


def test_a_payment_that_is_held_after_the_split_stays_behind(sqlite_office):
    office = sqlite_office
    queue(office, 22, [0, 1])
    next_file(office), next_file(office)
    office("apply", *office.inbox.iterdir())
    office("hold", "P2", "P3", "P4", *WHY)
    assert next_file(office) == [1] + [2] * 8


def test_smaller_sets_stop_at_the_days_last_sequence(sqlite_office):
    office = sqlite_office
    office.bank.set_generation("K101", 9995, sequence=999_974)
    office("numbers", "set", "--service", "eft", "--generation", 9995, "--sequence", 999_974, *WHY)
    good = queue(office, 22, [0, 1])
    assert [next_file(office) for _ in range(3)] == [[22], [21], [2] * 8]
    office("run")
    office.wait(days=1)
    assert next_file(office) == [4]
    office.exchange()
    assert (office.paid(), office.attention_kinds().count("halted")) == (good, 0)


def test_a_restored_ledger_recovers_the_smaller_sets_and_goes_on(sqlite_office):
    office = sqlite_office
    good = queue(office, 42, [0, 1, 20])
    office("backup", office.folder / "backup.db")
    next_file(office), next_file(office), next_file(office)
    office("apply", *office.inbox.iterdir())
    office.restore(office.folder / "backup.db")
    office("recover", *WHY)
    office("numbers", "set", *WHY)
    office("release", "--request", "R", *WHY)
    assert next_file(office) == [23]
    check_the_end(office, good)


def test_simulate_can_name_only_the_first_bad_account(sqlite_office):
    office = sqlite_office
    office.queue(payment("P1", account_number=BAD), payment("P2", account_number=BAD))
    office("run")
    office("simulate", "--dir", office.folder / "bank", "--once", "--bad-account", BAD, "--first-bad-only")
    office("run")
    assert office.statuses() == {"P1": "rejected", "P2": "submitted"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "bad",
    [random.Random(1).sample(range(20_000), 200), range(7000, 7200), range(0, 20_000, 100)],
    ids=["scattered", "bunched", "evenly spread"],
)
def test_200_bad_accounts_among_20_000_need_few_files(sqlite_office, bad):
    office = sqlite_office
    good = queue(office, 20_000, set(bad))
    office.exchange()
    assert office.numbers()[0] <= 8
    assert len({paid.generation for paid in office.bank.paid}) <= 900
    check_the_end(office, good)
