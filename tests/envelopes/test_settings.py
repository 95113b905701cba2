import pytest

from absa_bridge.envelopes import jobs
from tests.envelopes.helpers import disbursement, progress


@pytest.mark.parametrize(
    ("program", "complaint"),
    [
        ({"connector": "absa", "profile": "mian"}, "profile must be one of: main"),
        ({"connector": "absa", "account": "savings"}, "account must be one of profile main's: operating"),
        ({"connector": "absa", "acount": "operating"}, "envelopes.programs.GRANT.acount: there is no such"),
        ({"connector": "openg2p", "account_number": "1"}, "pay_url is missing"),
        ({"connector": "abssa"}, "no connector abssa is installed. There are: absa, openg2p"),
        ({"profile": "main"}, "connector is missing"),
    ],
)
def test_a_wrong_programme_is_named_before_anything_is_stored(sqlite_scheme, program, complaint):
    sqlite_scheme.programs["GRANT"] = program
    assert complaint in sqlite_scheme.create("E1", 1, "1", exit=1).stderr


@pytest.mark.parametrize(("pattern", "complaint"), [("(", "not a regular"), (r"\d+", "no named group")])
def test_a_useless_pattern_is_refused(sqlite_scheme, pattern, complaint):
    sqlite_scheme.settings["mapper"]["fa_pattern"] = pattern
    assert complaint in sqlite_scheme("list", exit=1).stderr


def test_an_unknown_programme_is_refused(sqlite_scheme):
    assert "They have: GRANT, PENSION" in sqlite_scheme.create("E1", 1, "1", program="X", exit=1).stderr


def test_a_job_has_its_own_frequency_and_limit(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    scheme.settings["jobs"] = {"check_funds": {"every": "10m", "attempts": 2}}
    scheme.envelope("E1", "D1")
    attempts = []
    for _ in range(5):
        office("run")
        attempts.append(scheme.show("E1")["funds"]["attempts"])
        office.wait(minutes=5)
    assert attempts == [1, 1, 2, 2, 2]
    assert office.attention_kinds() == ["envelope_attempts"]


def test_a_limit_that_is_lowered_leaves_nothing_waiting_in_silence(sqlite_scheme):
    sqlite_scheme.envelope("E1", "D1")
    sqlite_scheme.run_hourly(2)
    sqlite_scheme.settings["attempts"] = 1
    sqlite_scheme.run_hourly()
    assert sqlite_scheme.office.attention_kinds() == ["envelope_attempts"]


def test_a_removed_programme_needs_attention_and_stops_no_other(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.envelope("E1", "D1")
    scheme.envelope("E2", "D2", program="PENSION")
    del scheme.programs["GRANT"]
    scheme.run_hourly(3)
    assert scheme.sponsor_paid() == ["D2"]
    assert all("no programme GRANT" in item["text"] for item in scheme.office.attention())
    assert progress(scheme.show("E1")["funds"]) == ("FUNDS_NOT_AVAILABLE", 3, "settings")
    scheme.operate("cancel", "E1")
    assert scheme.office.attention() == []


def test_funds_blocked_at_one_bank_are_not_paid_from_another(sqlite_scheme):
    scheme = sqlite_scheme
    scheme.fund(1000)
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.mapper.limit = 0
    scheme.run_hourly()
    scheme.mapper.limit = None
    scheme.programs["PENSION"] = {"connector": "absa"}
    scheme.office.exchange()
    assert scheme.office.paid() == []
    assert "Put the settings back" in scheme("show", "E1").stdout


CONNECTOR = """
from pathlib import Path
from absa_bridge.envelopes.connector import Connector

class Journal(Connector):
    def __init__(self, settings):
        if set(settings) != {"path"}:
            raise ValueError("give path, and nothing else")
        self.path = Path(settings["path"])

    def unpayable(self, disbursements):
        return {one.id: "Too much." for one in disbursements if one.amount_cents > 10000}

    def check_funds(self, envelope, cents):
        pass

    def block_funds(self, envelope, cents):
        return f"J{cents}"

    def disburse(self, envelope, disbursements):
        with self.path.open("a") as journal:
            for one in disbursements:
                print(envelope.block_reference, one.id, one.address["account_number"], file=journal)
        if envelope.id == "BAD":
            raise KeyError("oops")
"""


def test_another_package_adds_a_connector_through_an_entry_point(sqlite_scheme, tmp_path, monkeypatch):
    scheme, site, journal = sqlite_scheme, tmp_path / "site", tmp_path / "journal"
    (site / "journal_bank-1.dist-info").mkdir(parents=True)
    (site / "journal_bank.py").write_text(CONNECTOR)
    (site / "journal_bank-1.dist-info/METADATA").write_text("Name: journal-bank\nVersion: 1\n")
    (site / "journal_bank-1.dist-info/entry_points.txt").write_text(
        "[absa_bridge.connectors]\njournal = journal_bank:Journal\n"
    )
    monkeypatch.syspath_prepend(site)
    scheme.programs["GRANT"] = {"connector": "journal", "paht": "x"}
    assert "give path, and nothing else" in scheme.create("E1", 1, "1", exit=1).stderr

    scheme.programs["GRANT"] = {"connector": "journal", "path": str(journal)}
    scheme.envelope("E1", "D1", disbursement("D2", amount="200.00"))
    scheme.envelope("BAD", "D3")
    scheme.run_hourly(2)
    assert journal.read_text() == "J30000 D1 62000000001\nJ10000 D3 62000000003\n"
    assert scheme.statuses("E1") | scheme.statuses("BAD") == {
        "D1": "disbursed",
        "D2": "unpayable",
        "D3": "unknown",
    }


def test_an_envelope_that_the_settings_leave_no_job_for_needs_attention(scheme):
    office = scheme.office
    scheme.envelope("E1", "D1", program="PENSION")
    office("run", exit=0)
    scheme.envelope("E2", "D2", program="PENSION")
    scheme.envelope("LATER", "D3", program="PENSION", date="2027-03-03")
    del office.settings["envelopes"]
    office("run", exit=3)
    (item,) = office.attention()
    assert (item["kind"], "E2" in item["text"], "`envelopes:`" in item["text"]) == (
        "envelope_stalled",
        True,
        True,
    )

    office.settings["envelopes"] = scheme.settings
    office("run", exit=0)
    assert scheme.sponsor_paid() == ["D1", "D2"]


@pytest.mark.both_databases
def test_an_envelope_that_no_worker_takes_needs_attention_after_two_hours(scheme):
    office = scheme.office
    office.settings["celery"] = {"broker_url": "memory://"}
    scheme.envelope("E1", "D1", program="PENSION")
    office.wait(minutes=119)
    office("run", exit=0)
    office.wait(minutes=1)
    assert "beat and a worker" in office("run", exit=3).stdout

    jobs.look_for_trouble(office.bridge())
    office("run", exit=0)
    office.wait(hours=2)
    office("run", exit=3)
    scheme.operate("cancel", "E1")
    office("run", exit=0)


@pytest.mark.parametrize(
    "words", ["--reason TEXT -- ", "cancel --reason TEXT ID"], ids=["incomplete", "stalled"]
)
def test_an_items_command_cancels_an_envelope_that_nothing_will_pay(sqlite_scheme, words):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    scheme.create("E 1", 1, "100")
    if "ID" in words:
        del office.settings["envelopes"]
    else:
        scheme.add("E 1", disbursement("D1", amount="99"))
    scheme.follow_advice(words, ID="E 1")
    assert (scheme.show("E 1")["status"], office.attention()) == ("cancelled", [])
