"""Files that were exchanged with the real bank."""

from io import BytesIO

import pytest

from absa_bridge.exchange.file_kinds import explain, identify
from absa_bridge.formats import records
from absa_bridge.formats.input import Contra, Entry, InputReader, InputWriter, SetSpec, SetStart
from absa_bridge.formats.output import OutputReader
from absa_bridge.formats.reply import read_reply
from absa_bridge.formats.statement import StatementLine, StatementReader
from tests.support.bank_files import by_field
from tests.support.samples import sample

FACTS = {
    "accepted/INPUT": {"User sets": "1", "Transmission": "348"},
    "accepted/REPLY": {"Sets accepted": "1", "Transmission": "348"},
    "cascade/INPUT": {"User sets": "28"},
    "cascade/REPLY": {"Sets accepted": "17", "Sets rejected": "11"},
    "wrong-transmission-number/INPUT": {"User sets": "1"},
    "wrong-transmission-number/REPLY": {"Sets accepted": "0", "Sets rejected": "1"},
    "warning/INPUT": {"User sets": "55"},
    "warning/REPLY": {"Sets accepted": "55"},
    "input/debit-orders-two-day": {"Debit orders": "5, worth R25,926.58"},
    "input/debit-orders-two-contras": {"Debit orders": "14, worth R203,080.00", "Mode": "test"},
    "input/long-account-number": {"EFTs": "43, worth R131,235.49"},
    "reply/test-mode": {"Verdict": "accepted", "Mode": "test"},
    "output/returned-credit": {"Unpaids": "1, worth R7,050.00"},
    "output/unpaids-and-redirects": {"Unpaids": "21, worth R2,868.23", "Redirects": "2, worth R175.91"},
    "output/empty": {"Unpaids": "0", "Redirects": "0"},
    "statement/no-transactions": {"Accounts": "1", "Lines": "0"},
    "statement/fees": {"Lines": "4", "Net movement": "-R279.21"},
    "statement/four-accounts": {"Accounts": "4", "Lines": "7", "Net movement": "R21,630.35"},
    "statement/three-pages-trimmed": {"Lines": "46", "Net movement": "R0.00"},
}
INPUTS = [name for name in FACTS if "input" in name.lower()]
SET_RECORDS = {
    "04": records.SetHeader,
    "10": records.Payment,
    "50": records.Payment,
    "12": records.SetContra,
    "52": records.SetContra,
    "92": records.SetTrailer,
}


def opened(name):
    return BytesIO(sample(name).read_bytes())


def trimmed(content):
    return [line.rstrip() for line in content.decode().splitlines()]


@pytest.mark.parametrize("name", FACTS)
def test_sample_is_whole_and_sound_and_gives_its_figures(name):
    found, explanation = identify(opened(name)), explain(opened(name))
    assert (found.complete, found.client_code) == (True, "07001")
    assert found.type in name.lower()
    assert explanation.problems == []
    assert dict(explanation.facts).items() >= FACTS[name].items()


@pytest.mark.parametrize("name", INPUTS)
def test_input_read_and_written_again_has_the_same_records(name):
    for line in trimmed(sample(name).read_bytes()):
        record = {"000": records.OurHeader, "999": records.Trailer}.get(line[:3]) or SET_RECORDS[line[4:6]]
        assert record.format(**vars(record.parse(line))) == line.ljust(198)


@pytest.mark.parametrize("name", [name for name in INPUTS if "debit-orders" not in name])
def test_writer_makes_the_files_that_the_bank_answered(name):
    reader, stream = InputReader(opened(name)), BytesIO()
    writer = InputWriter(stream, reader.header)
    for item in reader:
        if isinstance(item, SetStart):
            start, rows = item, []
        elif isinstance(item, Entry):
            rows.append((*item[4:8], item.reference, item.name))
        elif isinstance(item, Contra):
            dates, own = (reader.header.date, start.action_date), (item.own_branch, item.own_account)
            writer.write_set(
                SetSpec(*start[1:5], *dates, *own, item.reference[:10], 88, item.reference[16:]),
                by_field(rows),
            )
    writer.close()
    assert trimmed(stream.getvalue()) == trimmed(sample(name).read_bytes())


def test_cascade_gives_each_set_its_own_messages():
    sets = read_reply(opened("cascade/REPLY")).sets
    assert (sets[16].generation, sets[16].last_sequence, sets[16].accepted) == (6354, 34, True)
    assert [(each.code, each.sequence) for each in sets[17].messages] == [
        ("00023", 35),
        ("00045", 36),
        ("00050", 36),
    ]
    assert [(each.code, each.sequence) for each in sets[27].messages] == [("00006", 0)]


def test_rejected_transmission_can_hold_a_set_marked_accepted():
    reply = read_reply(opened("wrong-transmission-number/REPLY"))
    assert (reply.accepted, reply.messages[0].code, reply.sets[0].accepted) == (False, "00006", True)


def test_warning_stands_under_an_accepted_set():
    sets = read_reply(opened("warning/REPLY")).sets
    warnings = [(each.accepted, message.code, message.sequence) for each in sets for message in each.messages]
    assert warnings == [(True, "00032", 127)]


def test_unpaid_carries_the_numbers_of_its_payment():
    [unpaid] = OutputReader(opened("output/returned-credit"))
    assert (unpaid.kind, unpaid.user_code, unpaid.sequence, unpaid.reason) == ("eft", "K101", 213, "899")
    assert (str(unpaid.transmission_date), unpaid.qualifier) == ("2014-07-08", "81046")


def test_statement_shows_placeholders_and_a_returned_eft():
    lines = [
        each for each in StatementReader(opened("statement/four-accounts")) if isinstance(each, StatementLine)
    ]
    assert sum(line.is_placeholder for line in lines) == 2
    assert [line.amount_cents > 0 for line in lines if line.reference.startswith("UNPAID    ")] == [True]
