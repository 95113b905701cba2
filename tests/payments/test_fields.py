import datetime as dt
import random
from decimal import Decimal

import pytest

from absa_bridge.payments import bulk_fields, fields
from absa_bridge.payments.fields import BadValue

DAY = dt.date(2027, 2, 3)

GOOD = {
    fields.cents: {
        52680: ["526.80", "526.8", "526,8", 526.8, Decimal("526.80"), "526.8000", Decimal("526.800")],
        1999: ["19.99", 19.99, " r19.99 ", "19,99 ZAR", "+19.99"],
        123456: ["1 234,56", "R1,234.56", "R\xa01\xa0234,56", "1\u202f234.56", "1.234,56", "1'234.56"],
        123400: ["1234", 1234, 1234.0, "1 234", "1,234.00", "1234.000"],
        30: [0.1 + 0.2, ".30"],
        123456700: ["1,234,567"],
        99_999_999_999: ["999,999,999.99", 999999999.99],
    },
    fields.total_cents: {10**13: ["R100,000,000,000.00"]},
    fields.day: {
        DAY: [
            *["2027-02-03", "2027/02/03", "2027.2.3", "20270203", 20270203.0, "3 Feb 2027", "03-FEB-27"],
            *["February 3rd, 2027", "3 Februarie 2027", "Wednesday, 03 February 2027", "03Feb2027"],
            *["2027-02-03 00:00:00", "2027-02-03T00:00:00.000Z", "2027-02-03T23:30+02:00"],
            *[DAY, dt.datetime.fromisoformat("2027-02-03 14:30")],
        ],
        dt.date(2027, 2, 13): ["13/02/2027", "2/13/2027"],
        dt.date(2027, 3, 3): ["03/03/2027"],
    },
    fields.branch_code: {"051001": ["51001", 51001, 51001.0, "05-10-01", "'051001"], "000205": [205]},
    fields.account_number: {
        "0012345678": ["00 1234-5678", "00\xa01234\u202f5678", '="0012345678"'],
        "62012345678": [62012345678.0, 62012345678, "62012345678.0"],
        "1" * 20: ["1" * 20, int("1" * 20)],
        "9" * 15: [float("9" * 15)],
    },
    fields.kind: {"eft": [" EFT "], "debit_order": ["Debit Order", "debit-order", "DEBIT_ORDER"]},
    fields.account_type: {1: [None, " ", "Cheque", "current account"], 2: ["SAVINGS", "2", 2, 2.0], 6: ["6"]},
    fields.identifier: {"7": [7, 7.0, " 7\u200b"], "é 1": ["e\u0301\xa01"], "x" * 64: ["x" * 64]},
    fields.reference: {"INV 1": ["inv  1"], "1001": [1001.0], "S" * 20: ["ß" * 10]},
    fields.account_name: {"Zoë O’Brien": [" Zoë O’Brien\n"], "A B": ["A\r\nB", "A\tB", "A\0B", "A\u202eB"]},
}

BAD = {
    fields.cents: {
        "could mean thousands": ["1.005", "1,234", "R1,234", "1.000", "1000,000", "1 000,000"],
        "never rounded": [1.005, Decimal("1.005"), "1234.567", "0.001", "1,234.567"],
        "negative": ["-5", -5, "(5.00)", "5.00-", "R-5"],
        "zero": ["0", "0.00", 0.0],
        "exponent": ["1e3", "5.0E+02", Decimal("1e3")],
        "not an amount": [
            "NaN",
            "inf",
            Decimal("NaN"),
            "$5",
            "1,23,456",
            "12 34",
            "1_000",
            "１２",
            "R",
            "1.2.3",
        ],
        "limit": ["1000000000.00", 1e300],
    },
    fields.day: {
        "--date-order": ["03/02/2027", "3.2.2027", "27/02/03"],
        "calendar": ["2027-02-30", "3 Foo 2027", "13/13/2027", "03022027"],
        "Format the column as dates": [46421.0],
        "years": ["1927-02-03", dt.date(1900, 1, 5)],
        "another day": ["2027-02-02T22:00:00Z"],
        "not a date": ["tomorrow", "3 Feb", "2027-02"],
    },
    fields.branch_code: {"six digits": ["1234567", "12"], "zeros": ["000000", 0], "other than": ["-51001"]},
    fields.account_number: {
        "shortened": ["6.20123E+10", "6,20123E+10"],
        "other than": ["1234567²", "١٢٣", "12.5", 12.5, -12, "12A", "4034186661\n4034186662", "1\t2"],
        "21 digits": ["1" * 21],
        "15 digits": [1234567890123456.0],
        "zeros": ["0", "00-00"],
    },
    fields.kind: {"eft or debit_order": ["debit", "credit", 1]},
    fields.account_type: {"not a type": ["5", 0, -1, "loan", 1.5]},
    fields.identifier: {
        "at most 64": ["x" * 65],
        "printed": ["a\nb", "a\0", "a\x1b[0m", "a\u202eb"],
        "workbook": [1.1, 1e16],
        "shortened": ["1.23457E+11"],
    },
    fields.reference: {"Shorten": ["x" * 21, "ß" * 11], "no character": ["😀", "???"]},
    fields.account_name: {"no character": ["😀", "\0"], "broken": ["A\ud800"]},
}

JUNK = [True, False, [], ["1"], {}, b"1", float("nan"), float("inf"), "#N/A", "\ud800", "9" * 5000, dt.time()]


def cases(table):
    return [
        pytest.param(read, given, result, id=f"{read.__name__}-{given!a:.30}")
        for read, results in table.items()
        for result, spellings in results.items()
        for given in spellings
    ]


@pytest.mark.parametrize(("read", "given", "cleaned"), cases(GOOD))
def test_usual_spellings_give_the_right_value(read, given, cleaned):
    assert read(given) == cleaned


@pytest.mark.parametrize(("read", "given", "cause"), cases(BAD))
def test_doubtful_values_are_refused_with_their_cause(read, given, cause):
    with pytest.raises(BadValue, match=cause):
        read(given)


@pytest.mark.parametrize("read", GOOD)
def test_junk_is_refused_in_every_field(read):
    for junk in [*JUNK, 10**5000] + ([] if read is fields.account_type else [None, "", " \xa0"]):
        with pytest.raises(BadValue):
            read(junk)


def test_a_given_order_decides_and_is_never_swapped():
    assert fields.day("03/02/2027", "dmy") == fields.day("2/3/27", "mdy") == DAY
    assert fields.day("2027-02-03", "dmy") == DAY
    with pytest.raises(BadValue, match="when read as mdy"):
        fields.day("13/02/2027", "mdy")


def test_every_workbook_amount_gives_its_own_cents():
    chance = random.Random(1)
    for cents in [*range(1, 3000), *(chance.randrange(1, 10**11) for _ in range(3000))]:
        assert fields.cents(cents / 100) == cents


CLEAN = {
    "identifier": ["P1", "x" * 64, "1.5E5", "a b"],
    "account_name": ["A Naidoo", "Zoë", "x" * 1000],
    "bank_name": ["A Naidoo", "x" * 30],
    "branch_code": ["250655", "000001"],
    "account_number": ["62000000001", "1" * 20, "01"],
    "cents": ["19.99", "0.01", "999999999,99"],
    "reference": ["inv 1", "x" * 20, "1.5E5"],
}


@pytest.mark.parametrize("name", CLEAN)
def test_a_shortcut_gives_what_the_careful_function_gives(name):
    chance = random.Random(name)
    signs = [*"0000019 aZ.,+-#E'\"=_\n\r\t\0\x7f\x85\xa0ßéž×’²٣\u0301", "", "", "  "]

    def cell():
        text = chance.choice(CLEAN[name])
        for _ in range(chance.choice([0, 1, 1, 2])):
            at = chance.choice([0, len(text), chance.randrange(len(text) + 1)])
            text = text[:at] + chance.choice(signs) + text[at + chance.randrange(2) :]
        return text

    taken = 0
    for _ in range(6000):
        cells = [cell() for _ in range(chance.randint(1, 2))]
        quick = getattr(bulk_fields, name)(cells)
        if quick is not None:
            taken += 1
            assert list(quick) == [getattr(fields, name)(each) for each in cells]
    # Only a line break in a name leaves it to the careful function.
    assert 300 < taken < (6000 if name == "bank_name" else 5700)
