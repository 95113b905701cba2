import shutil
import time

import pytest

from absa_bridge.ledger import schema
from absa_bridge.ledger.backends import open_database
from tests.support.office import payment


@pytest.fixture
def drop(sqlite_office):
    sqlite_office.settings["import"] = {"folder": "drop", "settle": "1s"}
    folder = sqlite_office.folder / "drop"
    folder.mkdir()
    return folder


def test_run_imports_and_sends_a_dropped_file_and_a_dry_run_does_not(sqlite_office, drop):
    shutil.copy(sqlite_office.csv(payment("P1")), drop / "wages.csv")
    sqlite_office("run", "--dry-run")
    assert [path.name for path in drop.iterdir()] == ["wages.csv"]
    sqlite_office("run")
    assert sqlite_office.statuses() == {"P1": "submitted"}


def test_with_a_long_settle_a_later_run_takes_the_file_unless_it_changed(sqlite_office, drop, monkeypatch):
    sqlite_office.settings["import"]["settle"] = "5m"
    shutil.copy(sqlite_office.csv(payment("P1")), drop / "still.csv")
    shutil.copy(sqlite_office.csv(payment("P2")), drop / "growing.csv")
    sqlite_office("run")
    assert sqlite_office.statuses() == {}
    shutil.copy(sqlite_office.csv(payment("P2"), payment("P3")), drop / "growing.csv")
    later = time.time() + 301
    monkeypatch.setattr(time, "time", lambda: later)
    sqlite_office("run")
    assert list(sqlite_office.statuses()) == ["P1"]


@pytest.mark.slow
@pytest.mark.unmigrated
def test_files_that_lie_there_at_the_upgrade_are_held_and_later_ones_are_not(sqlite_office, drop):
    old = open_database(f"sqlite:///{sqlite_office.folder}/ledger.db")
    with old.engine.connect() as conn:
        old.begin_write(conn)
        schema.upgrade(conn, "0005")
        conn.exec_driver_sql("INSERT INTO job_runs VALUES ('run', '2027-02-02 07:00:00.000000')")
        conn.commit()
    old.engine.dispose()
    shutil.copy(sqlite_office.csv(payment("OLD")), drop / "old.csv")
    sqlite_office("run")
    assert "when absa-bridge was upgraded" in sqlite_office.attention()[0]["text"]
    shutil.copy(sqlite_office.csv(payment("NEW")), drop / "new.csv")
    sqlite_office("run")
    assert sqlite_office.statuses() == {"OLD": "held", "NEW": "submitted"}
