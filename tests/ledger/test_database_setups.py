"""The ledger is as safe behind a pool, and on a server with other settings, as on a plain one."""

import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from sqlalchemy import make_url

from absa_bridge.actors import shell_user
from tests.support.office import Office, payment
from tests.support.servers import ServerProcess, find_program
from tests.support.templates import bare_ledger


class PgBouncer(ServerProcess):
    """In transaction mode. It takes its sessions in turn, so that nothing can rest on getting one again."""

    ready_text = "process up"

    def __init__(self, server, url):
        self._program = find_program("pgbouncer", "pgbouncer", ["/usr/sbin"])
        self._target, self.account = make_url(url), server.account

    def prepare(self):
        if self.account:
            shutil.chown(self.folder, self.account)

    @property
    def url(self):
        return f"postgresql://postgres@{self.host}:{self.port}/ledger"

    def command(self):
        target = self._target
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\nledger = host={target.host} port={target.port} dbname={target.database} "
            f"user=postgres\n[pgbouncer]\nlisten_addr = {self.host}\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        return [self._program, "pgbouncer.ini"]


@pytest.fixture
def pooled(postgres_server, postgres_ledger):
    with PgBouncer(postgres_server, postgres_ledger) as pool:
        yield pool.url


@pytest.fixture
def ledger_with(postgres_server, postgres_ledger):
    def alter(**settings):
        for name, value in settings.items():
            database = make_url(postgres_ledger).database
            postgres_server._execute(f"ALTER DATABASE {database} SET {name} = '{value}'")
        return postgres_ledger

    return alter


def opened(url):
    return closing(bare_ledger(url))


def test_behind_a_pool_one_job_has_a_lock_until_it_ends(pooled):
    with opened(pooled) as first, opened(pooled) as second:
        with first.lock("profile main") as taken:
            assert taken
            for _ in range(8):
                with second.lock("profile main") as taken_again:
                    assert not taken_again
        with second.lock("profile main") as taken:
            assert taken


def test_behind_a_pool_payments_go_once(pooled, tmp_path):
    with Office(tmp_path, pooled) as office:
        office.bank.refuse_account("62000000002")
        office.pay(payment("A", account_number="62000000002", request="first"), payment("B"), payment("C"))
        assert office.paid() == ["B", "C"]
        office("audit", "verify", exit=0)


def test_the_servers_time_limits_take_no_lock_and_end_no_statement(ledger_with):
    limits = ("idle_session_timeout", "idle_in_transaction_session_timeout", "statement_timeout")
    url = ledger_with(**dict.fromkeys(limits, "500ms"))
    with opened(url) as first, first.lock("profile main") as taken:
        assert taken
        with first.write(shell_user()) as tx:
            tx.conn.exec_driver_sql("SELECT pg_sleep(0.6)")
        time.sleep(0.6)
        with first.lock("profile main") as taken_again:
            assert not taken_again


def test_a_jobs_lock_holds_back_no_vacuum_and_keeps_out_a_session_lock(postgres_ledger):
    holders = "FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE locktype = 'advisory'"
    with opened(postgres_ledger) as ledger, ledger.lock("profile main"), ledger.read() as conn:
        key = "(classid::bigint << 32) + objid::bigint"
        query = f"SELECT backend_xmin, backend_xid, pg_try_advisory_lock({key}) {holders}"
        assert conn.exec_driver_sql(query).all() == [(None, None, False)]


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_a_commit_always_waits_for_the_disk(ledger_with, given, used):
    with opened(ledger_with(synchronous_commit=given)) as ledger, ledger.write(shell_user()) as tx:
        assert tx.conn.exec_driver_sql("SHOW synchronous_commit").scalar() == used


def test_an_sql_ascii_database_keeps_every_name(postgres_server, tmp_path):
    url = postgres_server.create_database("template0 ENCODING 'SQL_ASCII'")
    with Office(tmp_path, url) as office:
        office.pay(payment("A", account_name="Ṱhavhani O’Brien"))
        assert (office.payment("A")["account_name"], office.paid()) == ("Ṱhavhani O’Brien", ["A"])
        office("audit", "verify", exit=0)


def test_an_sql_ascii_database_takes_and_knows_an_id_with_an_accent(postgres_server, tmp_path):
    url = postgres_server.create_database("template0 ENCODING 'SQL_ASCII'")
    rows = payment("Zoë-1", reference="A"), payment('"Ṱ\\u00e9", {2}', reference="B")
    with Office(tmp_path, url) as office:
        office.pay(*rows)
        assert "Skipped 2 rows" in office.queue(*rows).output
        assert office.paid() == ["A", "B"]


def test_doctor_names_a_server_that_can_lose_commits_or_names(postgres_server, tmp_path):
    with Office(tmp_path, postgres_server.create_database("template0 ENCODING 'LATIN1'")) as office:
        said = office("doctor", exit=0).output
    assert "fsync = off" in said
    assert "LATIN1" in said


@pytest.mark.parametrize(
    ("version", "warned"),
    [
        *((version, True) for version in [(3, 40, 1), (3, 44, 5), (3, 45, 9), (3, 50, 6), (3, 51, 2)]),
        *((version, False) for version in [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 52, 0)]),
    ],
)
def test_doctor_names_an_sqlite_that_can_lose_commits(sqlite_office, monkeypatch, version, warned):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    assert ("can lose a commit" in sqlite_office("doctor", exit=0).output) == warned


def test_sqlite_asks_for_a_full_fsync(tmp_path):
    with opened(f"sqlite:///{tmp_path}/ledger.db") as ledger, ledger.read() as conn:
        assert conn.exec_driver_sql("PRAGMA fullfsync").scalar() == 1
