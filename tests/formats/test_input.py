from datetime import date
from io import BytesIO

import pytest

from absa_bridge.formats.common import LAST_SEQUENCE, MAX_CONTRA_CENTS, MAX_PROBLEMS, FormatError
from absa_bridge.formats.input import Contra, Entry, InputReader, InputWriter, SetEnd, SetStart, WrittenSet
from tests.support.bank_files import (
    ANN,
    BOB,
    DAY,
    HEADER,
    OWN_ACCOUNT,
    OWN_BRANCH,
    SPEC,
    by_field,
    edited,
    input_file,
    rearranged,
)

TWO_SETS = input_file([ANN, BOB], [ANN])


def read(content):
    return list(InputReader(BytesIO(content)))


def test_what_is_written_is_read_back():
    content = input_file([ANN, BOB])
    own = OWN_BRANCH, OWN_ACCOUNT
    assert InputReader(BytesIO(content)).header == HEADER
    assert read(content) == [
        SetStart(2, "eft", "A001", 1, 1, DAY, "BATCH"),
        Entry(3, 1, *own, "250655", "111", 1, 100_00, DAY, "ACME", "INV 1", "ANN"),
        Entry(4, 2, *own, "051001", "222", 2, 25_50, DAY, "ACME", "INV 2", "BOB"),
        Contra(5, 3, *own, 125_50, DAY, "ACME      CONTRAT1"),
        SetEnd(6, 3),
    ]


def test_writer_reports_what_it_wrote():
    written = InputWriter(BytesIO(), HEADER).write_set(
        SPEC._replace(first_sequence=10), by_field([ANN]) + by_field([BOB])
    )
    assert written == WrittenSet(2, 125_50, 12, "ACME      CONTRAT1", 2)


def test_debit_orders_count_as_debits_and_their_contra_as_a_credit():
    lines = input_file([ANN, BOB], spec=SPEC._replace(kind="debit_order")).decode().splitlines()
    assert [line[:6] for line in lines[1:6]] == ["001L04", "001L50", "001L50", "001L52", "001L92"]
    assert (lines[1][44:54], lines[5][34:52]) == ("SAMEDAY   ", "000002000001000001")


@pytest.mark.parametrize(
    ("account", "short", "long"),
    [
        ("12345678901", 12345678901, 0),
        ("00000000012345678901", 12345678901, 0),
        ("123456789012", 0, 123456789012),
        ("12345678901234567890", 0, 12345678901234567890),
    ],
)
def test_only_an_account_of_more_than_eleven_digits_goes_in_the_long_field(account, short, long):
    content = input_file([("250655", account, 1, 1, "R", "N")])
    payment, _, trailer = content.splitlines()[2:5]
    assert (int(payment[39:50]), int(payment[134:154])) == (short, long)
    assert int(trailer[76:88]) == int(account[-11:]) + int(OWN_ACCOUNT)
    assert read(content)[1].account_number == account.lstrip("0")


@pytest.mark.parametrize(
    ("position", "value", "field"),
    [
        (0, "25065", "branch_code"),
        (1, "", "account_number"),
        (1, 111, "account_number"),
        (1, "1" * 21, "long_account"),
        (2, 10, "account_type"),
        (3, 0, "amount_cents"),
        (3, -1, "amount_cents"),
        (3, 1.5, "amount_cents"),
        (3, MAX_CONTRA_CENTS + 1, "amount_cents"),
        (4, "R" * 21, "reference"),
        (4, "lower", "reference"),
        (5, "A\r\n020L10", "name"),
        (5, "É", "name"),
        (5, "A*", "name"),
    ],
)
def test_writer_refuses_a_value_and_names_its_line_and_field(position, value, field):
    with pytest.raises(FormatError, match=f"^line 4: {field}"):
        input_file([ANN, (*BOB[:position], value, *BOB[position + 1 :])])


@pytest.mark.parametrize(
    ("spec", "payments", "message"),
    [
        (SPEC, [], "at least one payment"),
        (SPEC, [ANN, ("250655", "1", 1, MAX_CONTRA_CENTS, "R", "N")], "line 5: amount_cents"),
        (SPEC._replace(first_sequence=LAST_SEQUENCE), [ANN], "line 4: sequence"),
        (SPEC._replace(contra_tag="T" * 15), [ANN], "reference"),
        (SPEC._replace(short_name="S" * 11), [ANN], "short_name"),
        (SPEC._replace(generation=10_000), [ANN], "generation"),
    ],
)
def test_set_that_cannot_be_written_leaves_a_file_that_cannot_be_closed(spec, payments, message):
    writer = InputWriter(BytesIO(), HEADER)
    with pytest.raises(FormatError, match=message):
        writer.write_set(spec, by_field(payments))
    with pytest.raises(RuntimeError):
        writer.close()


@pytest.mark.parametrize(
    ("line", "column", "text", "message"),
    [
        (1, 5, "20271301", "line 1: .*date"),
        (3, 4, "T", "line 3: mode"),
        (3, 5, "50", "line 3: record_type"),
        (4, 5, "77", "line 4: .*no record of type"),
        (4, 13, "5", "line 4: the own branch and account differ"),
        (4, 24, "B", "line 4: user_code"),
        (4, 28, "000009", "line 4: sequence"),
        (4, 50, "3", "line 6: hash_total"),
        (4, 52, "x", "^line 4: amount_cents[^;]*$"),
        (4, 62, "1", "line 5: amount_cents"),
        (4, 63, "270204", "line 4: the action date"),
        (4, 105, "é", "line 4: name"),
        (4, 199, "X", "line 4: the record has 199"),
        (5, 34, "111111", "line 5: the contra's branch"),
        (6, 17, "000004", "line 6: last_sequence"),
        (6, 41, "000003", "line 6: credit_count"),
        (6, 64, "1", "line 6: debit_cents"),
        (7, 35, "000003", "line 7: sequence 3 follows 3"),
        (7, 41, "0001", "line 7: generation 1 is in the file twice"),
        (11, 5, "000000012", "line 11: records"),
    ],
)
def test_reader_names_the_line_of_a_fault(line, column, text, message):
    with pytest.raises(FormatError, match=message):
        read(edited(TWO_SETS, line, column, text))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (TWO_SETS[:-200], "without its trailer"),
        (TWO_SETS * 2, "after the trailer"),
        (rearranged(TWO_SETS, 1, 3, 4, 5, 6), "outside any user set"),
        (rearranged(TWO_SETS, 1, 2, 3, 4, 6), "no contra"),
        (rearranged(TWO_SETS, 1, 2, 3, 4, 5), "has no trailer"),
        (rearranged(TWO_SETS, 1, 2, 5, 6), "no payments before it"),
        (rearranged(TWO_SETS, 1, 2, 6), "has no payments"),
        (rearranged(TWO_SETS, 1, 2, 3, 3, 4, 5, 6), "sequence"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_reader_refuses_a_wrong_structure(content, message):
    with pytest.raises(FormatError, match=message):
        read(content)


def test_gap_between_sets_is_only_a_warning_because_the_bank_judges_it():
    reader = InputReader(BytesIO(edited(TWO_SETS, 7, 41, "0005")))
    assert len(list(reader)) == 9
    assert reader.warnings == [(7, "generation 5 follows 1")]


def test_generation_one_follows_9999():
    reader = InputReader(BytesIO(input_file([ANN], [BOB], spec=SPEC._replace(generation=9999))))
    assert [item.generation for item in reader if isinstance(item, SetStart)] == [9999, 1]
    assert reader.warnings == []


def test_reader_gives_up_early_on_a_file_full_of_faults():
    stream = BytesIO(TWO_SETS[:200] + b"junk\n" * 1_000_000)
    with pytest.raises(FormatError, match="and at least 45 more") as caught:
        list(InputReader(stream))
    assert len(caught.value.problems) == MAX_PROBLEMS
    assert stream.tell() < 1_000_000


def test_year_that_six_digits_cannot_hold_is_refused():
    with pytest.raises(FormatError, match="2000 to 2099"):
        input_file([ANN], spec=SPEC._replace(action_date=date(2100, 1, 1)))
