import shutil
import signal

import pytest

from absa_bridge.intake import drop_folder
from tests.support.faulty_sftp import FaultySftpServer
from tests.support.office import payment, wait_until


def watch(office):
    process = office.start("watch")
    while "Watching" not in (line := process.stdout.readline()):
        assert line, process.stderr.read()
    return process


def stop(process):
    process.send_signal(signal.SIGTERM)
    output, error = process.communicate()
    assert process.returncode == 0
    assert output.endswith("Stopped.\n")
    return error


def bank_answers_until(office, statuses):
    wait_until(lambda: office.bank.process() is not None and office.statuses() == statuses)


def test_arriving_file_wakes_it_without_a_poll(office):
    office.settings["watch"] = {"poll": "1h"}
    office.bank.refuse_account("666")
    office.queue(payment("P1"), payment("P2", account_number="666"))
    office("run")
    office.bank.process()
    process = watch(office)
    wait_until(lambda: list(office.outbox.glob("INPUT*")))
    (reply,) = office.bank.replies()
    (office.inbox / "REPLY").write_bytes(reply[:450])
    with (office.inbox / "REPLY").open("ab") as rest:
        rest.write(reply[450:])
    wait_until(lambda: office.statuses() == {"P1": "accepted", "P2": "rejected"})
    office.queue(payment("P3"))
    bank_answers_until(office, {"P1": "accepted", "P2": "rejected", "P3": "accepted"})
    assert stop(process) == ""


@pytest.mark.slow
def test_it_outlives_a_lost_connection(sqlite_office):
    office = sqlite_office
    office.settings["watch"] = {"poll": "1s"}
    with FaultySftpServer(office.folder / "bank") as server:
        key_file, known_hosts = map(str, server.write_client_files(office.folder))
        login = {"host": server.host, "port": server.port, "user": server.user, "key_file": key_file}
        office.profile["transport"] = {
            "kind": "sftp",
            "known_hosts": known_hosts,
            "outbox": "in",
            "inbox": "out",
        }
        office.profile["transport"].update(login)
        server.drop_mid_upload()
        office.queue(payment("P1"))
        process = watch(office)
        bank_answers_until(office, {"P1": "accepted"})
        assert "main: " in stop(process)
    assert office.paid() == ["P1"]
    assert list(office.outbox.iterdir()) == []


@pytest.fixture
def drop(sqlite_office):
    sqlite_office.settings["import"] = {"folder": "drop", "settle": "1s"}
    folder = sqlite_office.folder / "drop"
    folder.mkdir()
    return folder


@pytest.mark.slow
def test_dropped_files_are_imported_and_moved_aside_with_their_results(sqlite_office, drop):
    office = sqlite_office
    shutil.copy(office.csv(payment("P1")), drop / "good.csv")
    shutil.copy(office.csv(payment("P9")), drop / "unfinished.csv.part")
    process = watch(office)
    shutil.copy(office.csv(payment("P2", amount="1,234")), drop / "bad.csv")
    wait_until((drop / "refused/bad.csv").exists)
    bank_answers_until(office, {"P1": "accepted"})
    stop(process)
    assert "Queued 1 payment" in (drop / "imported/good.csv.result.txt").read_text()
    assert "row 2, amount" in (drop / "refused/bad.csv.result.txt").read_text()
    assert office.attention_kinds() == ["refused_import"]


@pytest.mark.slow
def test_last_row_of_an_upload_that_broke_off_is_held(sqlite_office, drop):
    office = sqlite_office
    whole = office.csv(payment("P1"), payment("P2", reference="INVOICE 1234")).read_bytes()
    (drop / "cut.csv").write_bytes(whole[:-4])
    process = watch(office)
    bank_answers_until(office, {"P1": "accepted", "P2": "held"})
    stop(process)


def test_growing_file_is_left_alone(sqlite_office, drop, monkeypatch):
    folder = drop_folder.DropFolder(sqlite_office.bridge(), drop)
    lines = sqlite_office.csv(payment("P1"), payment("P2")).read_bytes().splitlines(keepends=True)
    for second, size in enumerate([1, 2, 3, 3]):
        assert sqlite_office.statuses() == {}
        if second < 3:
            (drop / "slow.csv").write_bytes(b"".join(lines[:size]))
        with monkeypatch.context() as patch:
            patch.setattr(drop_folder.time, "time", lambda second=second: second)
            folder.look()
    assert list(sqlite_office.statuses()) == ["P1", "P2"]


@pytest.mark.slow
def test_file_that_cannot_be_moved_aside_needs_attention_and_holds_up_no_other(sqlite_office, drop):
    office = sqlite_office
    office.settings["watch"] = {"poll": "1s"}
    (drop / "refused").symlink_to("nowhere")
    shutil.copy(office.csv(payment("P1", amount="0")), drop / "bad.csv")
    shutil.copy(office.csv(payment("P2")), drop / f"{'long' * 62}.csv")
    process = watch(office)
    bank_answers_until(office, {"P2": "accepted"})
    assert office.attention_kinds() == ["refused_import", "stuck_import"]
    (drop / "refused").unlink()
    wait_until(lambda: office.attention_kinds() == ["refused_import"])
    stop(process)
