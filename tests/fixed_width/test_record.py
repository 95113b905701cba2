import doctest
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fixed_width
from fixed_width import (
    Choice,
    Constant,
    Date,
    Digits,
    FreeText,
    Identifier,
    Number,
    Record,
    RecordError,
    Signed,
    Text,
)


class Row(Record, length=60):
    tag = Constant(1, "R1")
    text = Text(3, 5)
    upper = Text(8, 3, alphabet="ABC-]", default="")
    free = FreeText(11, 4)
    number = Number(15, 4)
    signed = Signed(19, 5)
    digits = Digits(24, 3)
    identifier = Identifier(27, 4)
    short_date = Date(31, 6)
    long_date = Date(37, 8)
    choice = Choice(46, {"Y": "yes", "NO": "no"})


VALUES = {
    "text": "ab",
    "upper": "A-]",
    "free": "x",
    "number": 7,
    "signed": -12,
    "digits": "007",
    "identifier": "42",
    "short_date": date(2027, 2, 3),
    "long_date": date(1999, 12, 31),
    "choice": "yes",
}
LINE = "R1ab   A-]x   0007-00120070042" + "27020319991231 Y".ljust(30)
JUNK = [
    None,
    "💸",
    "3²",
    "٣",
    "a\nb",
    "1\n",
    "\r",
    "\x00",
    "\x7f",
    "é",
    b"1",
    1.0,
    Decimal(1),
    True,
    [],
    "9" * 99,
]


def test_example_in_the_docstring_runs():
    result = doctest.testmod(fixed_width)
    assert (result.attempted > 0, result.failed) == (True, 0)


def test_fields_are_filled_and_placed_as_declared():
    assert Row.format(**VALUES) == LINE


def test_trimmed_record_reads_like_a_full_one():
    assert vars(Row.parse(LINE.rstrip())) == vars(Row.parse(LINE)) == VALUES | {"tag": "R1"}


@pytest.mark.parametrize("field", VALUES)
def test_junk_never_gets_into_a_record(field):
    for junk in JUNK:
        with pytest.raises(RecordError) as caught:
            Row.format(**VALUES | {field: junk})
        assert caught.value.field == field


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("text", "abcdef"),
        ("upper", "a"),
        ("number", 10_000),
        ("number", -1),
        ("number", "7"),
        ("signed", 10_000),
        ("signed", -10_000),
        ("digits", "07"),
        ("identifier", "12345"),
        ("identifier", ""),
        ("identifier", "-1"),
        ("short_date", date(1999, 1, 1)),
        ("short_date", date(2100, 1, 1)),
        ("choice", "Y"),
        ("tag", "R2"),
    ],
)
def test_value_that_does_not_fit_is_an_error_and_is_never_cut(field, value):
    with pytest.raises(RecordError, match=field):
        Row.format(**VALUES | {field: value})


def test_short_value_cannot_make_room_for_a_long_neighbour():
    with pytest.raises(RecordError, match="digits"):
        Row.format(**VALUES | {"digits": "07", "identifier": "12345"})


@pytest.mark.parametrize(
    ("field", "columns"),
    [
        ("tag", "R2"),
        ("text", "a\tb  "),
        ("text", "é    "),
        ("number", "00²7"),
        ("number", "00٣7"),
        ("number", " 007"),
        ("number", "1_07"),
        ("signed", "00012"),
        ("short_date", "270230"),
        ("choice", "N "),
    ],
)
def test_reading_error_names_the_line_and_the_field(field, columns):
    place = Row.fields[field]
    with pytest.raises(RecordError, match=rf"^line 9: {field} \(columns {place.offset + 1}-{place.end}\)"):
        Row.parse(LINE[: place.offset] + columns + LINE[place.end :], 9)


def test_record_that_is_too_long_is_refused():
    with pytest.raises(RecordError, match="61 characters, not 60"):
        Row.parse(LINE + "X")


def test_odd_characters_in_free_text_are_read_as_question_marks():
    assert Row.parse(LINE.replace("x   ", "é\x1bx ")).free == "??x"


def test_parser_returns_the_named_values_and_still_checks_the_rest():
    parse = Row.parser("signed", "text")
    assert parse(LINE, 1) == (-12, "ab")
    with pytest.raises(RecordError, match="number"):
        parse(LINE.replace("0007", "000x"), 1)


def test_formatter_gives_the_same_record_and_the_same_checks():
    shared = {name: value for name, value in VALUES.items() if name not in ("number", "text")}
    write = Row.formatter("number", "text", **shared)
    assert write(7, "ab") == LINE
    with pytest.raises(RecordError, match="text"):
        write(7, "a\nb")


def outcome(records):
    found = []
    try:
        found.extend(records)
    except RecordError as error:
        found.append(error.reason)
    return found


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.one_of(st.integers(-1, 11_000), st.sampled_from([True, 1.0, "1", None])),
            st.text("ab \né", max_size=6),
            st.text("01 ", max_size=5),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_columns_give_the_same_records_and_the_same_fault_as_rows(rows):
    names = ("number", "text", "identifier")
    shared = {name: value for name, value in VALUES.items() if name not in names}
    rows = [(7, "ab", "1"), *rows]
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    by_row = outcome(map(Row.formatter(*names, **shared), *columns.values()))
    assert outcome(Row.format_columns(columns, **shared)) == by_row


def test_every_field_without_a_default_must_be_given():
    with pytest.raises(TypeError, match=r"needs .*number"):
        Row.format(text="a")
    with pytest.raises(TypeError, match="has no nubmer"):
        Row.format(**VALUES, nubmer=1)


@pytest.mark.parametrize(("start", "message"), [(7, "overlaps"), (60, "past the record's end")])
def test_impossible_layout_is_refused_when_declared(start, message):
    with pytest.raises(TypeError, match=message):
        type("Wrong", (Row,), {"extra": Text(start, 2)})


@pytest.mark.slow
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(text=st.text(max_size=7), number=st.integers(-5, 10_005), signed=st.integers(-10_005, 10_005))
def test_value_is_either_refused_or_read_back_unchanged(text, number, signed):
    fits = len(text) <= 5 and text.isascii() and text.isprintable() and 0 <= number <= 9999 >= abs(signed)
    values = VALUES | {"text": text, "number": number, "signed": signed}
    if fits:
        row = Row.parse(Row.format(**values))
        assert (row.text, row.number, row.signed) == (text.rstrip(), number, signed)
    else:
        with pytest.raises(RecordError):
            Row.format(**values)
