"""Every row of the REPLY tables. Sets A, B and C have sequences 1-3, 4-6 and 7-8, each ending in a contra."""

import pytest

from tests.support.answers import accepted, answer, rejected, reply, take_input
from tests.support.office import payment

ALL = ("A1", "A2", "B1", "B2", "C1")
WRONG_NUMBER = (0, "00006")


@pytest.fixture
def sent(office):
    office.queue(*(payment(id, request=id[0]) for id in ALL))
    office("run", exit=0)
    return take_input(office)


def statuses(office):
    return " ".join(office.statuses().values())


def all_accepted():
    return accepted(1), accepted(2), accepted(3)


def test_accepted_sets_move_the_numbers_and_keep_their_messages_as_warnings(office, sent):
    answer(office, sent, accepted(1, (2, "00032", "HOMING BRANCH INVALID")), accepted(2), accepted(3))
    assert set(office.statuses().values()) == {"accepted"}
    assert office.numbers() == (1, 3, 8)
    assert office.payment("A2")["history"][-1]["text"] == "Warning 00032: HOMING BRANCH INVALID"
    assert office.payment("A1")["history"][-1]["event"] == "accepted"
    assert office.attention() == []


def test_rejected_file_has_nothing_live_and_its_number_is_used_again(office, sent):
    answer(office, sent, *all_accepted(), whole="REJECTED", code="00099")
    assert set(office.statuses().values()) == {"pending"}
    assert office.numbers() == (0, 0, 0)
    office("run", exit=0)
    again = take_input(office)
    assert again[0][47:54] == sent[0][47:54]
    assert again[0][178:] != sent[0][178:]


def test_third_rejected_file_in_a_row_halts_until_an_operator_lifts_it(office):
    office.bank.reject_next(2)
    office.pay(payment("P1"))
    office.bank.reject_next(3)
    office.pay(payment("P2"))
    assert office.statuses() == {"P1": "accepted", "P2": "pending"}
    assert "3 in a row" in office.state()["halted"]
    (halt,) = office.attention()
    office("resolve", halt["id"], "--reason", "hide it", exit=1)
    office("numbers", "set", "--reason", "the bank is well again", exit=0)
    office.exchange()
    assert office.paid() == ["P1", "P2"]


def test_file_rejected_for_its_number_holds_its_payments_and_halts(office, sent):
    answer(office, sent, *all_accepted(), whole="REJECTED", code="00006")
    assert set(office.statuses().values()) == {"held"}
    assert office.payment("A1")["reason"]["code"] == "00006"
    assert office.numbers() == (0, 0, 0)
    assert office.attention_kinds() == ["halt", "held"]
    office.queue(payment("D1"))
    office("run", exit=3)
    assert list(office.outbox.iterdir()) == []


def test_transmission_number_moves_even_if_every_set_is_rejected(office, sent):
    answer(office, sent, rejected(1, (1, "00090")), rejected(2, WRONG_NUMBER), rejected(3, WRONG_NUMBER))
    assert statuses(office) == "rejected pending pending pending pending"
    assert office.numbers() == (1, 0, 0)


def test_first_rejected_set_with_a_wrong_number_holds_the_later_ones_too(office, sent):
    answer(office, sent, accepted(1), rejected(2, WRONG_NUMBER), rejected(3, WRONG_NUMBER, (7, "00090")))
    assert statuses(office) == "accepted accepted held held held"
    assert office.state()["halted"]
    assert office.numbers() == (1, 1, 3)


def test_rejection_in_one_user_code_does_not_excuse_a_wrong_number_in_another(office):
    office.queue(payment("E"), payment("D", kind="debit_order"))
    office("run")
    answer(office, take_input(office), rejected(1, (1, "00090")), rejected(1, WRONG_NUMBER, user_code="K202"))
    assert office.statuses() == {"E": "rejected", "D": "held"}
    assert office.state()["halted"]


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        pytest.param([(4, "00023")], "held held", id="own branch on a payment"),
        pytest.param([(4, "00090"), (0, "00045")], "held held", id="own account before a bad payee"),
        pytest.param([(6, "00090")], "held held", id="any message on the contra"),
        pytest.param([(5, "00090")], "pending rejected", id="a named payment"),
        pytest.param([(4, "00090", "WARNING: ODD"), (5, "00091")], "pending rejected", id="a warning"),
        pytest.param([(4, "00090", "WARNING: ODD")], "held held", id="only a warning"),
        pytest.param([(4, "00032"), (5, "00090")], "pending rejected", id="a doubt beside a fault"),
        pytest.param([(4, "00035")], "rejected pending", id="a doubt that nothing else explains"),
        pytest.param([(4, "00080"), (0, "00090")], "held held", id="a doubt beside the set's fault"),
        pytest.param([(0, "00090")], "held held", id="no payment named"),
        pytest.param([(99, "00090")], "held held", id="a sequence outside the set"),
        pytest.param([], "held held", id="no message"),
    ],
)
def test_rejected_set_is_judged_by_its_messages_and_its_victims_go_back(office, sent, messages, expected):
    answer(office, sent, accepted(1), rejected(2, *messages), rejected(3, WRONG_NUMBER, (7, "00032")))
    assert statuses(office) == f"accepted accepted {expected} pending"
    assert office.state()["halted"] is None
    assert office.attention_kinds() == ["held"] * ("held" in expected) + ["owed"] * ("rejected" in expected)


def test_victim_with_a_fault_of_its_own_is_rejected_for_it(office, sent):
    faulty = rejected(2, WRONG_NUMBER, (5, "00091", "NO SUCH ACCOUNT"))
    answer(office, sent, rejected(1, (1, "00090")), faulty, rejected(3, WRONG_NUMBER))
    assert statuses(office) == "rejected pending pending rejected pending"
    assert office.payment("B2")["reason"] == {"source": "reply", "code": "00091", "text": "NO SUCH ACCOUNT"}


def test_reply_that_omits_a_set_holds_it_and_halts(office, sent):
    answer(office, sent, accepted(1), accepted(2))
    assert statuses(office) == "accepted accepted accepted accepted held"
    assert "leaves out" in office.state()["halted"]


def test_reply_that_invents_a_set_halts(office, sent):
    answer(office, sent, *all_accepted(), accepted(4))
    assert set(office.statuses().values()) == {"accepted"}
    assert "did not send" in office.state()["halted"]


def test_repeated_rejection_does_not_touch_the_next_file_with_its_number(office, sent):
    answer(office, sent, whole="REJECTED", code="00099")
    office("run")
    answer(office, sent, whole="REJECTED", code="00006")
    assert set(office.statuses().values()) == {"submitted"}
    assert office.state()["in_flight"] == 1
    assert office.attention() == []


def test_late_acceptance_is_believed_even_of_cancelled_and_resent_payments(office, sent):
    office("in-flight", "lost", "--reason", "the bank found nothing")
    office("cancel", "A1", "--reason", "too late")
    office("run")
    second = take_input(office)
    answer(office, sent, *all_accepted())
    assert set(office.statuses().values()) == {"accepted"}
    assert office.state()["halted"]
    assert office.numbers() == (1, 3, 8)
    answer(office, second, whole="REJECTED", code="00006")
    assert set(office.statuses().values()) == {"accepted"}
    office("audit", "verify", exit=0)


def test_payments_accepted_in_two_files_are_called_out(office, sent):
    office("in-flight", "lost", "--reason", "the bank found nothing")
    office("run")
    answer(office, take_input(office), *all_accepted())
    answer(office, sent, *all_accepted())
    assert any("paid twice" in item["text"] for item in office.attention())


def test_unknown_acceptance_halts_once_and_unknown_rejection_does_not(office, sent):
    answer(office, sent, whole="REJECTED", code="00006", reference="SOMEONE ELSE")
    assert office.state()["halted"] is None
    answer(office, sent, accepted(1), reference="SOMEONE ELSE")
    assert office.attention_kinds() == ["bank_file", "bank_file", "halt"]
    answer(office, sent, *all_accepted())
    office("numbers", "set", "--reason", "it was a test by the bank")
    office("files", "apply", 3)
    assert office.state()["halted"] is None


def test_reply_that_contradicts_an_operator_needs_attention(office, sent):
    office("in-flight", "accepted", "--reason", "the bank said so")
    answer(office, sent, accepted(1), accepted(2), rejected(3, (7, "00090")))
    assert set(office.statuses().values()) == {"accepted"}
    assert office.attention_kinds() == ["reply_differs"]


def test_wrong_number_after_an_operators_word_needs_attention(office, sent):
    office("in-flight", "accepted", "--reason", "the bank said so")
    answer(office, sent, whole="REJECTED", code="00006")
    assert office.attention_kinds() == ["reply_differs"]


def test_echo_of_another_amount_needs_attention(office):
    office.queue(payment("P1"))
    office("run")
    (genuine,) = office.bank.replies()
    office.bank.deliver(genuine.replace(b"00000001999", b"00000009999", 1))
    office("run", exit=3)
    assert office.attention_kinds() == ["reply_differs"]


@pytest.mark.parametrize("other", [{"mode": "T"}, {"client": "09999"}])
def test_reply_of_another_mode_or_client_is_refused(office, sent, other):
    office.bank.deliver(reply(sent, *all_accepted(), **other))
    office("run", exit=3)
    assert set(office.statuses().values()) == {"submitted"}
    assert office.attention_kinds() == ["bank_file"]
