import importlib
import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from absa_bridge.actors import shell_user
from absa_bridge.ledger import schema
from absa_bridge.ledger.backends import open_database
from absa_bridge.ledger.declarations import METADATA
from tests.support.office import ROOT, payment

pytestmark = [pytest.mark.unmigrated, pytest.mark.both_databases]


def test_migrations_make_the_tables_that_the_code_declares(office):
    for path in ROOT.glob("absa_bridge/**/tables.py"):
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    with office.bridge().ledger.read() as conn:
        assert compare_metadata(MigrationContext.configure(conn), METADATA) == []


@pytest.mark.parametrize(
    "revision",
    [pytest.param(one, marks=() if one == "0005" else pytest.mark.slow) for one in schema.REVISIONS[:-1]],
)
def test_older_ledger_is_migrated_by_the_first_command(office, database, revision):
    old = open_database(database.replace("sqlite:///", f"sqlite:///{office.folder}/"))
    with old.engine.connect() as conn:
        old.begin_write(conn)
        schema.upgrade(conn, revision)
        identity = conn.exec_driver_sql("SELECT ledger_id FROM meta").scalar()
        conn.commit()
    old.engine.dispose()
    office.pay(payment("P1"))
    assert office.paid() == ["P1"]
    with office.bridge().ledger.read() as conn:
        assert schema.is_current(conn)
        assert conn.exec_driver_sql("SELECT ledger_id FROM meta").scalar() == identity


def test_ledger_newer_than_the_program_is_refused(office):
    with office.bridge().ledger.write(shell_user()) as tx:
        tx.conn.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    assert "newer than this program" in office("status", exit=1).stderr


@pytest.mark.slow
def test_first_commands_that_race_make_one_ledger(office):
    racers = [office.start("import", office.csv(payment(f"P{n}"))) for n in range(4)]
    assert [(racer.communicate()[1], racer.returncode) for racer in racers] == [("", 0)] * 4
    assert len(office.statuses()) == 4
    office("audit", "verify", exit=0)


def test_ledger_and_archive_are_their_owners_alone(sqlite_office):
    sqlite_office.pay(payment("P1"))
    sqlite_office.bridge()
    patterns = ("ledger.db*", "archive", "archive/**/*")
    paths = [path for pattern in patterns for path in sqlite_office.folder.glob(pattern)]
    assert len(paths) > 8
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_doctor_warns_of_a_ledger_archive_or_key_that_others_can_read(sqlite_office, openssh):
    sqlite_office.profile["transport"] = {
        "kind": "sftp",
        **{name: getattr(openssh, name) for name in ("host", "port", "user")},
        **{name: str(getattr(openssh, name)) for name in ("key_file", "known_hosts")},
        **{name: str(getattr(sqlite_office, name)) for name in ("outbox", "inbox")},
    }
    assert "others can read" not in sqlite_office("doctor", exit=0).output
    paths = [sqlite_office.folder / "ledger.db", sqlite_office.folder / "archive", openssh.key_file]
    for path in paths:
        path.chmod(path.stat().st_mode | stat.S_IRGRP)
    said = sqlite_office("doctor", exit=0).output
    assert [path for path in paths if f"others can read {path}" not in said] == []


def test_file_that_is_no_ledger_gets_a_clear_error(sqlite_office):
    (sqlite_office.folder / "ledger.db").write_text("not a database, but long enough to have a header")
    assert "ledger.db cannot be used" in sqlite_office("status", exit=1).stderr
