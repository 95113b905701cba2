"""How the simulated bank judges an INPUT."""

from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest

from absa_bridge.clock import ZONE
from absa_bridge.errors import InvalidInput
from absa_bridge.formats.input import InputReader, SetStart
from absa_bridge.formats.reply import read_reply
from absa_bridge.simulator.bank import Bank
from tests.support.bank_files import (
    ANN,
    BOB,
    DAY,
    HEADER,
    OWN_ACCOUNT,
    SPEC,
    edited,
    input_file,
    new_bank,
    rearranged,
)
from tests.support.samples import sample

SOUND = input_file([ANN, BOB])
SECOND = input_file(
    [ANN], header=HEADER._replace(transmission=2), spec=SPEC._replace(generation=2, first_sequence=4)
)


@pytest.fixture
def bank(tmp_path):
    return new_bank(tmp_path)


def answer(bank, content):
    return read_reply(BytesIO(bank.answer(content)))


def said(verdict):
    return [(message.code, message.sequence) for message in verdict.messages]


def outcomes(reply):
    return [(each.generation, each.accepted, each.last_sequence, said(each)) for each in reply.sets]


def test_sound_file_is_accepted_echoed_and_paid(bank):
    reply = answer(bank, SOUND)
    assert (reply.accepted, reply.reference, reply.echoed) == (True, "FILE-1", {"A001": (2, 125_50)})
    assert outcomes(reply) == [(1, True, 3, [])]
    paid = [(each.sequence, each.account_number, each.amount_cents, each.reference) for each in bank.paid]
    assert paid == [(1, "111", 100_00, "INV 1"), (2, "222", 25_50, "INV 2")]


def test_same_file_again_is_rejected_and_pays_nothing(bank):
    answer(bank, SOUND)
    reply = answer(bank, SOUND)
    assert (reply.accepted, said(reply), len(bank.paid)) == (False, [("00006", 0)], 2)


def test_rejected_transmission_marks_sound_sets_accepted_but_moves_nothing(bank):
    bank.reject_next(2)
    for _ in range(2):
        reply = answer(bank, SOUND)
        assert (reply.accepted, reply.sets[0].accepted, reply.echoed, bank.paid) == (False, True, {}, [])
    assert answer(bank, SOUND).accepted


def test_one_follows_9999(bank):
    bank.set_transmission(9999)
    bank.set_generation("A001", 9998, sequence=40)
    reply = answer(bank, input_file([ANN], [BOB], spec=SPEC._replace(generation=9999, first_sequence=41)))
    assert (reply.accepted, outcomes(reply)) == (True, [(9999, True, 42, []), (1, True, 44, [])])


@pytest.mark.parametrize(
    ("days", "first", "accepted"), [(0, 4, True), (0, 1, False), (1, 1, True), (1, 4, False)]
)
def test_sequence_runs_through_a_day_and_restarts_on_the_next(tmp_path, days, first, accepted):
    now = datetime(2027, 2, 3, 9, tzinfo=ZONE)
    bank = new_bank(tmp_path, now=lambda: now)
    answer(bank, SOUND)
    now += timedelta(days)
    spec = SPEC._replace(generation=2, first_sequence=first, action_date=now.date())
    reply = answer(
        bank, input_file([ANN], header=HEADER._replace(transmission=2, date=now.date()), spec=spec)
    )
    assert reply.sets[0].accepted is accepted


def test_action_date_is_past_after_midnight_in_johannesburg(tmp_path):
    bank = new_bank(tmp_path, now=lambda: datetime(2027, 2, 3, 22, 1, tzinfo=UTC))
    assert outcomes(answer(bank, SOUND)) == [(1, False, 0, [("90012", 0)])]


def test_bad_account_takes_the_later_sets_down_with_it(bank):
    bank.refuse_account("0222")
    reply = answer(bank, input_file([ANN], [ANN, BOB], [ANN]))
    assert outcomes(reply) == [(1, True, 2, []), (2, False, 0, [("90021", 4)]), (3, False, 0, [("00006", 0)])]
    assert (bank.state.transmission, bank.state.generations, len(bank.paid)) == (1, {"A001": 1}, 1)


def test_cleared_account_is_paid_again(bank):
    bank.refuse_account("222")
    bank.clear_account("222")
    assert answer(bank, SOUND).sets[0].accepted


def test_doubtful_account_is_paid_with_a_warning(bank):
    bank.doubt_account("222")
    assert (outcomes(answer(bank, SOUND)), len(bank.paid)) == ([(1, True, 3, [("00032", 2)])], 2)


def test_wrong_own_branch_is_named_on_payments_and_contra(bank):
    bank.open_account("111111", OWN_ACCOUNT)
    assert said(answer(bank, SOUND).sets[0]) == [("00023", 1), ("00023", 2), ("00045", 3), ("00050", 3)]


def test_long_account_is_paid_in_full(bank):
    answer(bank, input_file([("250655", "12345678901234567890", 1, 1, "R", "N")]))
    assert bank.paid[0].account_number == "12345678901234567890"


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (edited(SOUND, 1, 13, "09999"), "90002"),
        (input_file([ANN], header=HEADER._replace(mode="test")), "90003"),
        (edited(SOUND, 5, 4, "T"), "90003"),
        (edited(SOUND, 3, 199, " "), "90004"),
        (SOUND.replace(b" \r\n", b"\r\n"), "90004"),
        (b"x" * 100_000, "90004"),
        (edited(SOUND, 3, 105, "a"), "90005"),
        (edited(SOUND, 4, 52, "X"), "90006"),
        (SOUND * 2, "90006"),
        (edited(SOUND, 7, 13, "8"), "90007"),
        (SOUND[:-200], "90007"),
        (b"", "90007"),
        (edited(SOUND, 1, 5, "20270204"), "90008"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fault_in_the_file_rejects_all_of_it(bank, content, code):
    reply = answer(bank, content)
    assert (reply.accepted, said(reply), bank.paid, bank.state.transmission) == (False, [(code, 0)], [], 0)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (edited(SOUND, 2, 41, "0002"), "00006"),
        (edited(SOUND, 4, 28, "000001"), "90011"),
        (edited(SOUND, 6, 17, "000002"), "90011"),
        (input_file([ANN], spec=SPEC._replace(action_date=DAY - timedelta(1))), "90012"),
        (edited(SOUND, 5, 62, "1"), "90013"),
        (rearranged(SOUND, 1, 2, 3, 4, 6), "90013"),
        (edited(SOUND, 6, 46, "3"), "90014"),
        (edited(SOUND, 6, 76, "1"), "90015"),
        (edited(SOUND, 3, 50, "2"), "90016"),
        (edited(SOUND, 6, 7, "B"), "90017"),
        (edited(SOUND, 3, 51, "9"), "90022"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fault_in_a_set_rejects_it_but_uses_up_the_transmission_number(bank, content, code):
    reply = answer(bank, content)
    assert (reply.accepted, reply.sets[0].accepted, bank.paid, bank.state.transmission) == (
        True,
        False,
        [],
        1,
    )
    assert code in dict(said(reply.sets[0]))


def test_test_mode_skips_the_check_of_the_transmission_number(tmp_path):
    content = input_file([ANN], header=HEADER._replace(mode="test", transmission=77))
    reply = answer(new_bank(tmp_path, mode="test"), content)
    assert (reply.accepted, said(reply)) == (True, [("00006", 0), ("00014", 0)])


def test_bank_takes_only_files_with_their_final_name(bank):
    for name in ("INPUT.1", ".INPUT.2.part", "notes"):
        (bank.inbox / name).write_bytes(SOUND)
    [reply] = bank.process()
    assert sorted(path.name for path in bank.inbox.iterdir()) == [".INPUT.2.part", "notes"]
    assert list(bank.outbox.iterdir()) == [reply]
    assert read_reply(BytesIO(reply.read_bytes())).accepted
    assert bank.process() == []


def test_reply_can_be_held_back_and_delivered_twice(bank):
    (bank.inbox / "INPUT.1").write_bytes(SOUND)
    [reply] = bank.replies()
    assert (list(bank.outbox.iterdir()), len(bank.paid)) == ([], 2)
    assert len({bank.deliver(reply), bank.deliver(reply)}) == 2


def test_state_survives_a_restart(tmp_path):
    bank = new_bank(tmp_path, state_file=tmp_path / "bank.json")
    bank.always_unpaid("222", "002")
    answer(bank, SOUND)
    restarted = new_bank(tmp_path, state_file=tmp_path / "bank.json")
    assert restarted.state == bank.state
    assert outcomes(answer(restarted, SECOND)) == [(2, True, 5, [])]


def test_damaged_state_is_refused_with_a_way_out(tmp_path):
    (tmp_path / "bank.json").write_text("{")
    with pytest.raises(InvalidInput, match="Remove it"):
        new_bank(tmp_path, state_file=tmp_path / "bank.json")


def test_bank_can_answer_without_keeping_what_it_paid(tmp_path):
    bank = new_bank(tmp_path, keep_paid=False)
    assert (answer(bank, SOUND).echoed, bank.paid) == ({"A001": (2, 125_50)}, [])


def bank_ready_for(content, folder):
    reader = InputReader(BytesIO(content))
    header, first = reader.header, next(item for item in reader if isinstance(item, SetStart))
    now = datetime.fromisoformat(f"{header.date}T08:00+02:00")
    bank = Bank(
        folder, folder, client_code=header.client_code, client_name="X", mode=header.mode, now=lambda: now
    )
    bank.set_transmission(header.transmission - 1)
    bank.set_generation(first.user_code, first.generation - 1, sequence=first.first_sequence - 1)
    return bank


def test_simulator_answers_the_cascade_as_the_real_bank_did(tmp_path):
    content = sample("cascade/INPUT").read_bytes()
    real = read_reply(BytesIO(sample("cascade/REPLY").read_bytes()))
    bank = bank_ready_for(content, tmp_path)
    blamed = {message.sequence for each in real.sets for message in each.messages if message.code == "00023"}
    for item in InputReader(BytesIO(content)):
        if getattr(item, "sequence", None) in blamed:
            bank.open_account("999999", item.own_account)
    reply = answer(bank, content)
    assert (outcomes(reply), reply.echoed, reply.records) == (outcomes(real), real.echoed, real.records)


@pytest.mark.parametrize(
    ("name", "payments"),
    [
        ("warning/INPUT", 55),
        ("input/long-account-number", 43),
        ("input/debit-orders-two-day", 5),
        ("input/debit-orders-two-contras", 14),
    ],
)
def test_simulator_accepts_real_files(tmp_path, name, payments):
    content = sample(name).read_bytes()
    bank = bank_ready_for(content, tmp_path)
    answer(bank, content)
    assert len(bank.paid) == payments
