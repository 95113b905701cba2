"""What a REPLY means for each set, by the rules alone: no ledger, no files."""

import pytest

from absa_bridge.exchange.reply_rules import Outcome, SentSet, judge_file
from absa_bridge.formats.reply import Message, SetVerdict

WRONG_NUMBER, DOUBT, BAD_ACCOUNT = "00006", "00032", "90021"
FIRST, SECOND, CONTRA = 11, 12, 13


def said(code, sequence=0, text="INVALID"):
    return Message(1, code, text, sequence)


def answer(*messages, accepted=False, user_code="EFT1"):
    verdict = SetVerdict(1, "eft", user_code, 1, CONTRA, accepted, list(messages))
    return SentSet(user_code, range(FIRST, CONTRA + 1), [CONTRA]), verdict


def judge(*messages, **how):
    (judgement,) = judge_file([answer(*messages, **how)])
    return judgement


def outcomes(*answers):
    return [judgement.outcome for judgement in judge_file(answers)]


@pytest.mark.parametrize("code", [WRONG_NUMBER, DOUBT, BAD_ACCOUNT, "00023"])
def test_an_acceptance_is_believed_whatever_its_messages(code):
    judgement = judge(said(code, FIRST), accepted=True)
    assert (judgement.outcome, judgement.faults) == (Outcome.ACCEPTED, {})


def test_a_set_that_the_reply_leaves_out_is_unanswered_and_explains_no_wrong_number():
    sent, _ = answer()
    assert outcomes((sent, None), answer(said(WRONG_NUMBER))) == [Outcome.UNANSWERED, Outcome.OUT_OF_STEP]


def test_each_named_payment_is_rejected_with_its_first_message():
    first, again, second = said(BAD_ACCOUNT, FIRST), said("90022", FIRST), said("90022", SECOND)
    judgement = judge(first, again, second)
    assert (judgement.outcome, judgement.message) == (Outcome.BAD_PAYMENTS, first)
    assert judgement.faults == {FIRST: first, SECOND: second}


@pytest.mark.parametrize("sequence", [0, FIRST - 1, CONTRA + 1])
def test_a_message_that_names_no_payment_of_the_set_rejects_none(sequence):
    message = said(BAD_ACCOUNT, sequence)
    judgement = judge(message)
    assert (judgement.outcome, judgement.message, judgement.faults) == (Outcome.UNEXPLAINED, message, {})


def test_a_rejection_without_a_message_is_unexplained():
    assert (judge().outcome, judge().message) == (Outcome.UNEXPLAINED, None)


def test_a_warning_rejects_no_payment():
    judgement = judge(said(BAD_ACCOUNT, FIRST, "Warning: check the account"))
    assert (judgement.outcome, judgement.faults) == (Outcome.UNEXPLAINED, {})


def test_a_doubt_rejects_a_payment_only_if_nothing_else_is_wrong():
    assert list(judge(said(DOUBT, FIRST)).faults) == [FIRST]
    assert list(judge(said(DOUBT, FIRST), said(BAD_ACCOUNT, SECOND)).faults) == [SECOND]
    assert judge(said(DOUBT, FIRST), said("90016")).outcome is Outcome.UNEXPLAINED


@pytest.mark.parametrize(
    "ours", [said("00023", FIRST), said("00045"), said("00050"), said(BAD_ACCOUNT, CONTRA)], ids=str
)
def test_a_fault_in_our_own_account_blames_no_payee(ours):
    judgement = judge(said(BAD_ACCOUNT, SECOND), ours)
    assert (judgement.outcome, judgement.message, judgement.faults) == (Outcome.OWN_ACCOUNT, ours, {})


def test_a_wrong_number_on_the_first_rejected_set_outweighs_every_other_message():
    judgement = judge(said(BAD_ACCOUNT, FIRST), said("00023"), said(WRONG_NUMBER))
    assert (judgement.outcome, judgement.faults) == (Outcome.OUT_OF_STEP, {})


def test_a_wrong_number_behind_a_rejected_set_is_only_its_consequence():
    found = outcomes(answer(said(BAD_ACCOUNT, FIRST)), *[answer(said(WRONG_NUMBER, FIRST))] * 2)
    assert found == [Outcome.BAD_PAYMENTS, Outcome.VICTIM, Outcome.VICTIM]


def test_a_set_behind_a_rejected_set_still_loses_its_own_bad_payment():
    _, judgement = judge_file([answer(), answer(said(WRONG_NUMBER, FIRST), said(BAD_ACCOUNT, SECOND))])
    assert (judgement.outcome, list(judgement.faults)) == (Outcome.BAD_PAYMENTS, [SECOND])


@pytest.mark.parametrize("before", [{"accepted": True}, {"user_code": "DEB1"}], ids=str)
def test_only_a_rejection_of_the_same_user_code_explains_a_wrong_number(before):
    assert outcomes(answer(**before), answer(said(WRONG_NUMBER)))[1] is Outcome.OUT_OF_STEP


def test_once_out_of_step_all_later_rejected_sets_of_that_user_code_may_have_been_paid():
    bad = said(BAD_ACCOUNT, FIRST)
    found = outcomes(
        answer(said(WRONG_NUMBER)), answer(bad), answer(accepted=True), answer(bad, user_code="DEB1")
    )
    assert found == [Outcome.OUT_OF_STEP, Outcome.OUT_OF_STEP, Outcome.ACCEPTED, Outcome.BAD_PAYMENTS]
