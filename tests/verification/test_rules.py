import pytest

from absa_bridge.formats.verification_results import outcome
from absa_bridge.payments.fields import BadValue, id_number
from absa_bridge.verification.rules import replaces


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ("00000000", "passed"),
        ("00000304", "passed"),
        ("00020000", "failed"),
        ("00000099", "failed"),
        ("0000000005", "failed"),
        ("00770000", "unknown"),
        ("00420000", "unknown"),
        ("        ", "unknown"),
        ("", "unknown"),
    ],
)
def test_only_a_matching_account_and_id_number_pass(codes, expected):
    assert outcome(codes) == expected


def test_real_answer_replaces_an_unknown_and_a_failure_stands():
    assert replaces("00000000", "88888888")
    assert replaces("00020000", "00000000")
    assert not replaces("88888888", "00000000")
    assert not replaces("00000000", "00020000")


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("800101 5009 087", "8001015009087"),
        (8001015009087.0, "8001015009087"),
        ("2001/123456/07", "200112345607"),
        ("200112345607", "200112345607"),
        ("it1234/2005", "IT12342005"),
    ],
)
def test_id_and_company_numbers_are_taken_as_people_write_them(given, written):
    assert id_number(given) == written


@pytest.mark.parametrize(
    "given", ["8001015009088", "501015009087", "8.00102E+12", "0" * 13, "none", "3²", None]
)
def test_mistyped_or_shortened_id_number_is_refused(given):
    with pytest.raises(BadValue):
        id_number(given)
