"""An office, its bank and the judge, with quick ways to look at the ledger and to turn back time."""

import copy
import os
import shutil
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import MetaData, select

from absa_bridge.actors import SYSTEM, shell_user
from absa_bridge.audit.verify import verify
from absa_bridge.exchange.counters import numbers_of
from absa_bridge.exchange.manifests import is_behind_archive
from absa_bridge.exchange.profile_lock import profile_lock
from absa_bridge.intake.file_import import import_file, read_options
from absa_bridge.jobs import runner
from absa_bridge.ledger.profiles import profile_row
from absa_bridge.ledger.tables import payments, sets, transmissions
from absa_bridge.operations.attention import open_items
from tests.safety.oracle import Judge

PAID = ("accepted", "settled")

_PAYMENTS = select(payments).order_by(payments.c.pk)
_FLIGHTS = select(transmissions).where(transmissions.c.ended_at.is_(None))
_ACCEPTED_FILES = select(transmissions).filter_by(state="accepted")
_ACCEPTED_SETS = (
    select(sets.c["transmission_pk", "user_code", "generation", "first_sequence", "last_sequence"])
    .where(sets.c.state == "accepted")
    .order_by(sets.c.pk)
)


class World:
    """It calls the jobs directly, on one warm Bridge, because it does so thousands of times."""

    def __init__(self, office):
        self.office, self.bank = office, office.bank
        self.judge = Judge(office)
        self.bridge = office.bridge()
        schema = MetaData()
        with self.bridge.ledger.read() as conn:
            schema.reflect(conn)
        self._tables = [table.name for table in schema.sorted_tables]

    def queue(self, *rows):
        path = self.office.csv(*rows)
        queued = import_file(self.bridge, shell_user(), path, read_options(self.bridge.settings)).queued
        path.unlink()
        return queued

    def run(self):
        self.office.wait(seconds=1)
        assert runner.run_once(self.bridge, ["main"]), "the run failed"
        return self.judge.look()

    def exchange(self):
        """Runs, and lets the bank answer, until nothing more is sent."""
        self.judge.look()
        self.run()
        for _ in range(30):
            if not self.judge.serve():
                return
            self.run()
        raise AssertionError("it never stops sending")

    def wait_for_the_turn(self):
        """PostgreSQL takes a moment to notice that a process has died."""
        with profile_lock(self.bridge, "main"):
            pass

    def next_morning(self):
        """07:00, when both services are open unless it is a Sunday or a holiday."""
        self.office.now = (self.office.now + timedelta(days=1)).replace(hour=7, minute=0)

    def payments(self):
        with self.bridge.ledger.read() as conn:
            return {row.id: row for row in conn.execute(_PAYMENTS)}

    def statuses(self):
        return {id: row.status for id, row in self.payments().items()}

    def flights(self):
        with self.bridge.ledger.read() as conn:
            return conn.execute(_FLIGHTS).all()

    def is_halted(self):
        with self.bridge.ledger.read() as conn:
            return bool(profile_row(conn, "main").halted)

    def is_behind_archive(self):
        with self.bridge.ledger.read() as conn:
            return is_behind_archive(self.bridge, conn, "main")

    def attention(self):
        return [item.as_json() for item in open_items(self.bridge, SYSTEM)]

    def attention_kinds(self):
        return sorted(item["kind"] for item in self.attention())

    def numbers(self):
        """The ledger's: the transmission, and each service's generation and today's sequence."""
        with self.bridge.ledger.read() as conn:
            found = numbers_of(conn, "main", self.bridge.settings.profiles["main"])
        today = self.office.now.date().isoformat()
        return found["transmission"], {
            kind: (chain["generation"], chain["sequence"] if chain["sequence_date"] == today else 0)
            for kind, chain in found["services"].items()
        }

    def banks_numbers(self):
        state, today = self.bank.state, self.office.now.date()
        codes = {kind: service["user_code"] for kind, service in self.office.profile["services"].items()}
        return state.transmission, {
            kind: (state.generations.get(code, 0), state.sequences.get(code, {}).get(today, 0))
            for kind, code in codes.items()
        }

    def accepted_numbers(self):
        """The ledger's, in the form of the judge's."""
        with self.bridge.ledger.read() as conn:
            files = {row.pk: (row.reference, (row.number, [])) for row in conn.execute(_ACCEPTED_FILES)}
            for key, *numbers in conn.execute(_ACCEPTED_SETS):
                files[key][1][1].append(tuple(numbers))
        return dict(files.values())

    def check_audit(self):
        assert verify(self.bridge).problems == []

    def check_ended(self, statuses):
        """Each payment has this status, the bank agrees, and nothing is left over but who is owed."""
        assert self.statuses() == statuses
        assert self.judge.standing() == {id: 1 for id, status in statuses.items() if status in PAID}
        assert self.numbers() == self.banks_numbers()
        assert self.flights() == []
        owed = Counter(("owed", row.item) for row in self.payments().values() if row.status == "rejected")
        assert {(item["kind"], item["id"]): item["count"] for item in self.attention()} == owed
        assert self.at_the_bank() == []
        self.check_audit()

    def at_the_bank(self):
        return sorted(path.name for path in [*self.office.outbox.iterdir(), *self.office.inbox.iterdir()])

    def copy_ledger(self):
        with self.bridge.ledger.read() as conn:
            return {table: conn.exec_driver_sql(f'SELECT * FROM "{table}"').all() for table in self._tables}

    def restore_ledger(self, rows):
        """Quicker than the databases' own tools, and leaves the same rows."""
        # The first write records the settings, and would move the trail's head after the rows are back.
        with self.bridge.ledger.write(shell_user()):
            pass
        with self.bridge.ledger.write(shell_user()) as tx, _without_triggers(tx.conn):
            mark = "?" if tx.conn.dialect.name == "sqlite" else "%s"
            for table in reversed(self._tables):
                tx.conn.exec_driver_sql(f'DELETE FROM "{table}"')
            for table in filter(rows.get, self._tables):
                marks = ", ".join([mark] * len(rows[table][0]))
                tx.conn.exec_driver_sql(f'INSERT INTO "{table}" VALUES ({marks})', [*map(tuple, rows[table])])

    def snapshot(self):
        """Everything: the ledger, the archive, the bank's folders and memory, the judge and the clock."""
        files = {
            path: (path.read_bytes(), path.stat().st_mtime)
            for folder in self._folders()
            for path in folder.rglob("*")
            if path.is_file()
        }
        return self.copy_ledger(), files, self._copied(self.bank.state, self.judge), self.office.now

    def rewind(self, snapshot):
        rows, files, memories, self.office.now = snapshot
        self.restore_ledger(rows)
        self.bank.state, self.judge = self._copied(*memories)
        for folder in self._folders():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        for path, (content, modified) in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            os.utime(path, (modified, modified))

    def _folders(self):
        return self.bridge.archive.root, self.office.outbox, self.office.inbox

    def _copied(self, *memories):
        return copy.deepcopy(memories, {id(self.office): self.office, id(self.bank): self.bank})


@contextmanager
def _without_triggers(conn):
    """They keep the audit trail from being shortened, which is just what a restore does."""
    if conn.dialect.name == "postgresql":
        conn.exec_driver_sql("SET LOCAL session_replication_role = replica")
        yield
        return
    triggers = conn.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").all()
    for name, _ in triggers:
        conn.exec_driver_sql(f"DROP TRIGGER {name}")
    yield
    for _, definition in triggers:
        conn.exec_driver_sql(definition)
