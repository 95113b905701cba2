"""REPLY, OUTPUT and STATEMENT with faults in them. The sound ones come from the simulator."""

from io import BytesIO

import pytest

from absa_bridge.exchange.file_kinds import explain, identify
from absa_bridge.formats.codes import unpaid_meaning
from absa_bridge.formats.common import FormatError
from absa_bridge.formats.inspection import MAX_ROWS
from absa_bridge.formats.output import OutputReader
from absa_bridge.formats.reply import read_reply
from absa_bridge.formats.statement import StatementReader
from tests.support.bank_files import ANN, BOB, DAY, edited, input_file, new_bank, rearranged


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    bank = new_bank(tmp_path_factory.mktemp("bank"))
    bank.refuse_account("999")
    sent = input_file([ANN, BOB], [("250655", "999", 1, 5, "R", "N")])
    reply = bank.answer(sent)
    bank.return_payment(bank.paid[0], "012")
    bank.redirect(bank.paid[1], "470010", "333")
    return {"input": sent, "reply": reply, "output": bank.output(), "statement": bank.statement(DAY)}


@pytest.fixture(params=["input", "reply", "output", "statement"])
def file_type(request):
    return request.param


@pytest.mark.parametrize(
    ("line", "column", "text", "message"),
    [
        (2, 36, "ACCEPTEE", "line 2: accepted"),
        (2, 22, "09999", "line 2: client_code"),
        (3, 42, "PENDING ", "line 3: accepted"),
        (3, 4, "T", "line 3: mode"),
        (4, 4, "T", "line 4: mode"),
        (4, 8, "T", "line 4: mode"),
        (4, 56, "x", "line 4: amount_cents"),
        (7, 27, "0000001", "line 7: this is a second verdict on A001"),
        (8, 14, "0000003", "line 8: .*has no verdict"),
        (8, 1, "020", "line 8: .*does not belong"),
        (9, 5, "000000008", "line 9: records"),
    ],
)
def test_faulty_reply_is_refused(files, line, column, text, message):
    with pytest.raises(FormatError, match=message):
        read_reply(BytesIO(edited(files["reply"], line, column, text)))


@pytest.mark.parametrize(("lines", "message"), [((1, 3), "no verdict"), ((1, 2, 2), "second verdict")])
def test_reply_has_exactly_one_verdict_on_the_transmission(files, lines, message):
    with pytest.raises(FormatError, match=message):
        read_reply(BytesIO(rearranged(files["reply"], *lines)))


def test_message_belongs_to_its_set_wherever_it_stands(files):
    reply = read_reply(BytesIO(rearranged(files["reply"], 1, 2, 8, 3, 7)))
    assert [[message.line for message in verdict.messages] for verdict in reply.sets] == [[], [3]]


def test_echoes_are_summed_without_their_contras(files):
    assert read_reply(BytesIO(files["reply"])).echoed == {"A001": (2, 125_50)}


@pytest.mark.parametrize(
    ("line", "column", "text", "message"),
    [
        (3, 5, "B002", "line 3: user_code"),
        (3, 1, "011", "line 4: .*outside a set of redirects"),
        (5, 1, "014", "line 5: record_id"),
        (7, 53, "1", "line 8: credit_cents"),
        (7, 42, "9", "line 8: hash_total"),
        (7, 1, "031", "line 8: credit_count"),
        (8, 1, "031", "line 9: .*no trailer"),
        (9, 22, "9", "line 9: credit_count"),
        (9, 1, "031", "no trailer \\(019\\)"),
    ],
)
def test_faulty_output_is_refused(files, line, column, text, message):
    with pytest.raises(FormatError, match=message):
        list(OutputReader(BytesIO(edited(files["output"], line, column, text))))


def test_wrong_hash_for_a_user_code_is_only_a_warning(files):
    reader = OutputReader(BytesIO(edited(files["output"], 9, 23, "7")))
    assert len(list(reader)) == 2
    assert [warning.line for warning in reader.warnings] == [9]


@pytest.mark.parametrize(
    ("line", "column", "text", "message"),
    [
        (2, 98, "1", "line 3: balance_cents"),
        (3, 65, "+", "line 3: balance_cents"),
        (3, 20, "9", "line 3: .*account or statement number"),
        (4, 1, "3", "line 4: .*no record of type"),
        (5, 82, "1", "line 5: net_cents"),
        (5, 199, "9", "line 5: records"),
        (6, 199, "9", "line 6: records"),
        (6, 21, "T", "line 6: mode"),
    ],
)
def test_faulty_statement_is_refused(files, line, column, text, message):
    with pytest.raises(FormatError, match=message):
        list(StatementReader(BytesIO(edited(files["statement"], line, column, text))))


def test_accent_in_a_depositors_reference_does_not_block_the_statement(files):
    items = list(StatementReader(BytesIO(edited(files["statement"], 3, 149, "RENÉ"))))
    assert items[1].reference.startswith("REN?")


@pytest.mark.parametrize(
    ("reason", "qualifier", "meaning"),
    [
        ("012", "00000", "account closed"),
        ("899", "81046", "refused before distribution (wrong branch code)"),
        ("026", "82502", "no such account (qualifier 82502)"),
        ("777", "", "reason 777"),
    ],
)
def test_unpaid_is_explained_in_words_or_shown_as_its_number(reason, qualifier, meaning):
    assert unpaid_meaning(reason, qualifier) == meaning


def test_survey_tells_the_type_and_the_owner(files, file_type):
    found = identify(BytesIO(files[file_type]))
    assert (found.type, found.complete, found.client_code) == (file_type, True, "01234")
    assert (found.mode, found.date, found.records) == ("live", DAY, files[file_type].count(b"\n"))


@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n\r\n", b"\n\x1a", b"\x1a"])
def test_file_is_the_same_whatever_its_line_ends_and_trailing_spaces(files, file_type, ending):
    original = files[file_type]
    saved = b"\n".join(line.rstrip() for line in original.splitlines()) + ending
    assert identify(BytesIO(saved)) == identify(BytesIO(original))
    assert explain(BytesIO(saved)) == explain(BytesIO(original))


def test_fingerprint_changes_with_any_record(files):
    changed = edited(files["reply"], 4, 120, "X")
    assert identify(BytesIO(changed)).fingerprint != identify(BytesIO(files["reply"])).fingerprint


def test_half_written_file_is_not_complete_until_its_last_field_is_there(files, file_type):
    content = files[file_type]
    whole = len(content.rstrip())
    # Cut just after its count, a statement's trailer looks like a trimmed one without a generation.
    ambiguous = [whole - 325] if file_type == "statement" else []
    sizes = [*range(0, whole - 600, 37), *range(whole - 600, len(content) + 1)]
    complete = [size for size in sizes if identify(BytesIO(content[:size])).complete]
    assert complete == [*ambiguous, *range(whole, len(content) + 1)]


@pytest.mark.parametrize(
    "content", [b"", b"id,amount\n1,2\n", b"000\n", bytes(range(256)), b"x" * 200_000], ids=len
)
def test_file_that_is_not_the_banks_is_described_without_an_error(content):
    found, explanation = identify(BytesIO(content)), explain(BytesIO(content))
    assert (found.type, found.complete, found.client_code) == (None, False, None)
    assert explanation.type is None
    assert len(explanation.problems) == 1


def test_endless_lines_keep_fingerprints_of_their_own():
    first, second = (identify(BytesIO(b"x" * 300_000 + end)) for end in (b"1", b"2"))
    assert first.fingerprint != second.fingerprint


def test_damage_in_any_column_is_explained_without_an_error(files, file_type):
    content = files[file_type]
    faulty = 0
    for position in range(0, len(content), 7):
        for byte in (b"\n", b"\xff", b"9"):
            damaged = content[:position] + byte + content[position + 1 :]
            faulty += bool(explain(BytesIO(damaged)).problems)
    assert faulty > 100


def test_explanation_caps_its_rows_and_masks_accounts():
    explanation = explain(BytesIO(input_file([("250655", "62012345678", 1, 100, "R", "N")] * 150)))
    payments = explanation.tables[1]
    assert (len(payments.rows), payments.more) == (MAX_ROWS, 50)
    assert ("EFTs", "150, worth R150.00") in explanation.facts
    assert "****5678" in payments.rows[0]
    assert "62012345678" not in repr(explanation)
    assert "4000000001" not in repr(explanation)
