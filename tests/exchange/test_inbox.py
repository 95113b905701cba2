import pytest

from tests.support.office import payment


@pytest.fixture
def genuine(office):
    office.queue(payment("P1"))
    office("run")
    return office.bank.replies()[0]


def test_run_with_nothing_to_do_prints_nothing(office):
    assert office("run", exit=0).output == ""


def test_bank_file_is_known_by_its_records_whatever_its_name_or_line_ends(office, genuine):
    (office.inbox / "anything.txt").write_bytes(genuine)
    office("run", exit=0)
    history = office.payment("P1")["history"]
    (office.inbox / "OUTPUT.1").write_bytes(b"\n".join(line.rstrip() for line in genuine.splitlines()))
    office("run", exit=0)
    assert office.payment("P1")["history"] == history
    assert list(office.inbox.iterdir()) == []
    _, received = office.json("files")
    assert (office.folder / "archive" / received["path"]).read_bytes() == genuine


@pytest.mark.both_databases
def test_file_without_its_trailer_waits_and_needs_attention_once_it_stops_growing(office, genuine):
    path = office.inbox / "REPLY.1"
    path.write_bytes(genuine[:300])
    office("run", exit=0)
    office.wait(minutes=9)
    path.write_bytes(genuine[:600])
    office("run", exit=0)
    office.wait(minutes=9)
    office("run", exit=0)
    office.wait(minutes=1)
    assert "REPLY.1" in office("run", exit=3).stdout
    assert office("run", exit=3).output == ""
    assert "trailer" in office("apply", path, exit=1).stderr
    path.write_bytes(genuine)
    office("run", exit=0)
    assert office.statuses() == {"P1": "accepted"}


def test_faulty_file_is_named_by_line_and_blocks_no_other(office, genuine):
    (office.inbox / "A").write_bytes(genuine.replace(b"ACCEPTED", b"ACCEPT3D"))
    (office.inbox / "B").write_bytes(genuine)
    assert "line 2" in office("run", exit=3).stderr
    assert office.statuses() == {"P1": "accepted"}
    (item,) = office.attention()
    office("resolve", item["id"], "--reason", "a good copy came", exit=0)
    office("status", exit=0)


def test_input_in_the_inbox_is_a_stray(office):
    office.queue(payment("P1"))
    office("run")
    (sent,) = office.outbox.iterdir()
    assert "adopt" in office("apply", sent, exit=1).stderr
    (office.inbox / "odd").write_bytes(sent.read_bytes())
    office("run", exit=3)
    assert office.attention_kinds() == ["bank_file"]


@pytest.mark.parametrize("folder", ["inbox", "outbox"])
def test_missing_folder_is_an_error_that_changes_nothing(office, folder):
    office.queue(payment("P1"))
    getattr(office, folder).rmdir()
    office("run", exit=1)
    office("doctor", exit=1)
    assert not getattr(office, folder).exists()
    assert office.statuses() == {"P1": "pending"}
    assert office.json("files") == []


def test_dry_run_shows_the_numbers_and_changes_nothing(office):
    office.pay(payment("P1"))
    office.queue(payment("P2", request="wages"), payment("P3", request="wages"))
    shown = office("run", "--dry-run", exit=0).stdout
    assert "transmission 2" in shown
    assert shown.split()[-8:] == ["wages", "eft", "K101", "2", "3-5", "2027-02-03", "2", "R39.98"]
    assert office.statuses()["P2"] == "pending"
    office("doctor", exit=0)
    assert list(office.outbox.iterdir()) == []


def test_archive_that_was_moved_away_needs_attention_but_stops_no_payment(office):
    office.settings["seal_key_file"] = "seal.key"
    office.pay(payment("P1"))
    (office.folder / "archive").rename(office.folder / "elsewhere")
    office("doctor", exit=1)
    office.pay(payment("P2"))
    assert office.paid() == ["P1", "P2"]
    assert office.attention_kinds() == ["archive_gap"]


def test_file_in_flight_of_a_profile_that_left_the_settings_needs_attention(office, genuine):
    office.settings["profiles"] = {}
    assert office.attention_kinds() == ["reply_overdue"]
