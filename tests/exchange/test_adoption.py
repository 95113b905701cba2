from itertools import count

import pytest

from tests.support.office import Office, payment

WHY = ("--reason", "because")


@pytest.fixture
def other_system(office):
    """Makes an INPUT that our ledger knows nothing of, and the bank's REPLY to it."""
    numbers = count()

    def send(*rows, after=0, generation=0, now=None, reference=None):
        with Office(office.folder / f"other-{next(numbers)}") as other:
            other.now = now or office.now
            chain = ["--service", "eft", "--generation", generation]
            other("numbers", "set", "--transmission", after, *chain, *WHY)
            other.queue(*rows)
            other("run")
        (sent,) = other.outbox.iterdir()
        if reference is not None:
            content = sent.read_bytes()
            sent.write_bytes(content[:178] + reference.ljust(20).encode() + content[198:])
        reply = other.folder / "reply"
        reply.write_bytes(office.bank.answer(sent.read_bytes()))
        return sent, reply

    return send


def take_over(office, sent, reply):
    office("adopt", sent, exit=0)
    office("apply", reply)


def test_release_finds_what_an_adopted_file_paid_while_ours_was_held(office, other_system):
    files = other_system(payment("RENT"))
    office.pay(payment("OURS", reference="RENT"), payment("P2"))
    take_over(office, *files)
    office("numbers", "set", *WHY)
    assert "A guard then held 1" in office("release", "--all", *WHY).stdout
    office.exchange()
    assert office.paid() == ["RENT", "P2"]
    assert "adopted-" in office.payment("OURS")["reason"]["text"]


def test_adopted_file_that_skips_a_number_holds_what_we_gave_up_as_lost(office, other_system):
    office.queue(payment("P1"))
    office("run")
    office.bank.replies()
    office("in-flight", "lost", *WHY)
    office.wait(days=1)
    take_over(office, *other_system(payment("X1"), after=1, generation=1))
    office.exchange()
    assert office.paid() == ["P1", "X1"]
    assert office.statuses()["P1"] == "held"


@pytest.mark.both_databases
def test_released_adopted_payment_does_not_go_before_its_date(office, other_system):
    office.bank.reject_next()
    take_over(office, *other_system(payment("D1", kind="debit_order"), now=office.now.replace(day=25)))
    office("release", "--all", *WHY)
    office.exchange()
    assert office.paid() == []
    office.at("2027-02-25 09:00")
    office.exchange()
    assert office.paid() == ["D1"]


def test_reply_to_another_file_with_the_same_number_and_reference_waits_for_that_file(office, other_system):
    office.bank.reject_next()
    take_over(office, *other_system(payment("X1"), payment("BAD"), reference=""))
    second, reply = other_system(payment("X1"), reference="")
    office("apply", reply, exit=3)
    assert set(office.statuses().values()) == {"held"}
    take_over(office, second, reply)
    assert list(office.statuses().values()) == ["held", "held", "accepted"]


def test_faulty_input_is_named_with_its_line_and_nothing_is_stored(office, other_system):
    sent, _ = other_system(payment("X1"))
    content = sent.read_bytes()
    for line, broken in [
        (1, content.replace(b"20270203", b"2027XX03")),
        (4, content.replace(b"1999", b"1998", 1)),
    ]:
        sent.write_bytes(broken)
        assert f"{sent} line {line}" in office("adopt", sent, exit=1).stderr
    assert office.statuses() == {}


def test_reply_that_came_before_its_file_was_adopted_is_applied_by_the_next_run(office, other_system):
    sent, reply = other_system(payment("X1"))
    reply.rename(office.inbox / "REPLY")
    office("run", exit=3)
    office("adopt", sent, exit=0)
    office("run", exit=3)
    assert list(office.statuses().values()) == ["accepted"]
    assert office.numbers() == (1, 1, 2)
    assert office.attention_kinds() == ["halt"]


@pytest.mark.parametrize(("given", "after"), [(9000, 9000), (20, 20), (347, 348)])
def test_file_from_before_an_operator_set_the_numbers_moves_them_only_if_it_is_next(
    office, other_system, given, after
):
    office.bank.set_transmission(347)
    files = other_system(payment("X1"), after=347)
    office.wait(days=1)
    office("numbers", "set", "--transmission", given, "--service", "eft", "--generation", 9000, *WHY)
    take_over(office, *files)
    assert list(office.statuses().values()) == ["accepted"]
    assert office.numbers()[:2] == (after, 9000 if given == after else 1)
