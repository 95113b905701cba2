"""The simulated bank's OUTPUT and STATEMENT, and the differences that can be planted in them."""

from datetime import timedelta
from io import BytesIO

import pytest

from absa_bridge.errors import InvalidInput, NotFound, Refused
from absa_bridge.formats.common import LAST_SEQUENCE
from absa_bridge.formats.output import OutputReader
from absa_bridge.formats.statement import StatementReader
from tests.support.bank_files import (
    ANN,
    BOB,
    DAY,
    HEADER,
    OWN_ACCOUNT,
    OWN_BRANCH,
    SPEC,
    input_file,
    new_bank,
)

TOMORROW = DAY + timedelta(1)
FIRST, SECOND = (-125_50, "ACME      CONTRAT1"), (-100_00, "ACME      CONTRAT2")


@pytest.fixture
def bank(tmp_path):
    bank = new_bank(tmp_path)
    bank.open_account(OWN_BRANCH, OWN_ACCOUNT, 1000_00)
    bank.answer(input_file([ANN, BOB], [ANN]))
    return bank


def items(bank):
    return list(OutputReader(BytesIO(bank.send_output().read_bytes())))


def statement(bank, day=DAY):
    return list(StatementReader(BytesIO(bank.send_statement(day).read_bytes())))


def moved(bank, day=DAY):
    return [(line.amount_cents, line.reference) for line in statement(bank, day)[1:]]


def test_statements_follow_each_other_by_number_and_balance(bank):
    bank.book(OWN_ACCOUNT, -5_00, "ADMIN CHARGE")
    first, *lines = statement(bank)
    second, placeholder = statement(bank, TOMORROW)
    assert (first.account, first.number, first.opening_cents) == (OWN_ACCOUNT, 1, 1000_00)
    assert [(line.amount_cents, line.reference) for line in lines] == [FIRST, SECOND, (-5_00, "")]
    assert (second.number, second.opening_cents, placeholder.is_placeholder) == (2, 769_50, True)


def test_returned_eft_is_reported_once_and_credited(bank):
    bank.return_payment(bank.paid[1], "899", "81047")
    [unpaid] = items(bank)
    assert (unpaid.user_code, unpaid.transmission_date, unpaid.sequence) == ("A001", DAY, 2)
    assert (unpaid.amount_cents, unpaid.reason, unpaid.qualifier) == (25_50, "899", "81047")
    assert [payment.returned for payment in bank.paid] == [False, True, False]
    assert (items(bank), moved(bank)) == ([], [FIRST, SECOND, (25_50, "UNPAID    INV 2")])
    with pytest.raises(Refused):
        bank.return_payment(bank.paid[1], "012")


def test_debit_order_is_credited_on_its_action_date_and_its_unpaid_debited(bank):
    bank.always_unpaid("222", "002")
    spec = SPEC._replace(kind="debit_order", user_code="D001", action_date=TOMORROW, contra_tag="D")
    bank.answer(input_file([ANN, BOB], header=HEADER._replace(transmission=2), spec=spec))
    assert [(item.kind, item.reason) for item in items(bank)] == [("debit_order", "002")]
    assert moved(bank) == [FIRST, SECOND]
    assert moved(bank, TOMORROW) == [(125_50, "ACME      CONTRAD"), (-25_50, "UNPAID    INV 2")]


def test_whole_set_comes_back_for_lack_of_our_funds(bank):
    bank.return_set(bank.paid[0])
    assert [(item.sequence, item.reason) for item in items(bank)] == [(1, "932"), (2, "932")]


def test_redirect_names_the_new_account_and_moves_no_money(bank):
    bank.redirect(bank.paid[0], "470010", "333", 2)
    [item] = items(bank)
    assert (item.sequence, item.new_branch_code, item.new_account_number) == (1, "470010", "333")
    assert moved(bank) == [FIRST, SECOND]


@pytest.mark.parametrize(
    "control",
    [
        lambda bank: bank.return_payment(bank.paid[0], "12"),
        lambda bank: bank.redirect(bank.paid[0], "1", "2"),
        lambda bank: bank.book(OWN_ACCOUNT, 1, "A\nB"),
        lambda bank: bank.always_unpaid("111", "closed"),
    ],
)
def test_control_with_a_bad_value_spoils_no_later_file(bank, control):
    with pytest.raises(InvalidInput):
        control(bank)
    assert (items(bank), moved(bank), bank.paid[0].returned) == ([], [FIRST, SECOND], False)


@pytest.mark.parametrize(
    ("plant", "lines"),
    [
        (lambda plant, payment: plant.missing_contra(payment), [FIRST]),
        (lambda plant, payment: plant.other_contra_amount(payment, 1), [FIRST, (-100_01, SECOND[1])]),
        (lambda plant, payment: plant.duplicate_contra(payment), [FIRST, SECOND, SECOND]),
        (lambda plant, payment: plant.contra_without_reference(payment), [FIRST, (-100_00, "")]),
        (
            lambda plant, _: plant.unexpected_contra(OWN_ACCOUNT, -7, "ACME"),
            [FIRST, SECOND, (-7, "ACME      CONTRAX2")],
        ),
        (
            lambda plant, _: plant.unmatched_unpaid_line(OWN_ACCOUNT, 7, "INV 9"),
            [FIRST, SECOND, (7, "UNPAID    INV 9")],
        ),
    ],
)
def test_planted_difference_shows_on_a_sound_statement(bank, plant, lines):
    plant(bank.plant, bank.paid[2])
    assert (moved(bank), items(bank)) == (lines, [])


def test_contra_that_is_on_a_statement_can_no_longer_be_changed(bank):
    statement(bank)
    with pytest.raises(NotFound):
        bank.plant.missing_contra(bank.paid[0])


def test_planted_unpaids_fit_no_payment(bank):
    bank.plant.other_unpaid_amount(bank.paid[0], 1)
    bank.plant.unmatched_output_item(bank.paid[1])
    assert [(item.sequence, item.amount_cents) for item in items(bank)] == [
        (1, 100_01),
        (LAST_SEQUENCE, 25_50),
    ]
    assert not any(payment.returned for payment in bank.paid)


def test_planted_gaps_show_between_statements(bank):
    statement(bank)
    bank.plant.gap_in_numbers(OWN_ACCOUNT)
    bank.plant.gap_in_balance(OWN_ACCOUNT, 50)
    second = statement(bank, TOMORROW)[0]
    assert (second.number, second.opening_cents) == (3, 775_00)
