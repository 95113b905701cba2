import pytest

from absa_bridge.actors import SYSTEM
from absa_bridge.errors import Unavailable
from tests.support.office import payment


@pytest.fixture
def paid(office):
    office.pay(payment("P1"), payment("P2"), payment("LATER", date="2027-03-01"))
    office("hold", "LATER", "--reason", "wait")
    return office("audit", "verify", exit=0).stdout.split()[-1].rstrip(".")


def tamper(office, statement):
    with office.bridge().ledger.write(SYSTEM) as tx:
        triggers = ["no_update", "no_delete"] if tx.conn.dialect.name == "sqlite" else ["no_change ON events"]
        for trigger in triggers:
            tx.conn.exec_driver_sql(f"DROP TRIGGER events_{trigger}")
        assert tx.conn.exec_driver_sql(statement).rowcount


@pytest.mark.parametrize("statement", ["DELETE FROM events", "UPDATE events SET actor = 'x'"])
@pytest.mark.both_databases
def test_database_refuses_to_change_the_trail(office, paid, statement):
    with pytest.raises(Unavailable, match="append-only"), office.bridge().ledger.write(SYSTEM) as tx:
        tx.conn.exec_driver_sql(statement)


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("UPDATE events SET actor = 'someone' WHERE kind = 'import'", "(import) was changed"),
        ("UPDATE events SET data = 'x' WHERE pk = 2", "Event 2"),
        ("DELETE FROM events WHERE pk = 4", "lacks events 4 to 4"),
        ("DELETE FROM events WHERE pk = (SELECT max(pk) FROM events)", "but its head is"),
        ("UPDATE payments SET amount_cents = 5 WHERE id = 'P2'", "Payment P2 disagrees with line 4"),
        ("UPDATE payments SET account_number = '5' WHERE id = 'P1'", "Payment P1 disagrees with line 3"),
        ("UPDATE payments SET account_name = 'B Botha' WHERE id = 'P1'", "Payment P1 disagrees"),
        ("UPDATE payments SET id = 'P7' WHERE id = 'P1'", "Payment P7 disagrees"),
        ("UPDATE payments SET account_number = '5' WHERE id = 'LATER'", "LATER has another"),
        ("UPDATE payments SET status = 'pending' WHERE id = 'P1'", "accepted by the audit trail"),
        ("DELETE FROM payments WHERE id = 'P2'", "another count or total"),
        ("UPDATE contras SET amount_cents = 1", "A contra disagrees"),
        ("UPDATE contras SET own_branch = '250655'", "A contra disagrees"),
        ("UPDATE sets SET last_sequence = 9", "A set disagrees with line 6"),
        ("UPDATE requests SET kind = 'debit_order'", "sent as another kind"),
        ("UPDATE sets SET state = 'rejected'", "is rejected in the ledger, but"),
        ("UPDATE profiles SET transmission = 0", "has transmission 0"),
        ("UPDATE counters SET generation = 7", "has generation 7"),
        ("UPDATE files SET type = NULL WHERE type = 'reply'", "another kind of file"),
        ("DELETE FROM counters", "has sequence 0"),
        ("UPDATE payments SET account_type = 2 WHERE id = 'LATER'", "does not match its seal"),
        ("UPDATE files SET sha256 = 'x' WHERE type = 'reply'", "disagree about the archive"),
    ],
)
def test_edited_ledger_is_found(office, paid, statement, finding):
    tamper(office, statement)
    assert finding in office("audit", "verify", exit=1).stderr


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("DELETE FROM returns", "lacks the return on line"),
        ("UPDATE returns SET reason = '002'", "is in no OUTPUT"),
        ("UPDATE returns SET payment_pk = payment_pk - 1", "matched to another payment"),
        ("DELETE FROM statement_lines WHERE sort = 'unpaid'", "or some of its lines"),
        ("UPDATE statement_lines SET reference = 'x'", "not as any STATEMENT has it"),
        ("UPDATE statements SET counted = false", "not as any STATEMENT has it"),
        ("DELETE FROM statements", "lacks the statement"),
    ],
)
def test_edited_returns_and_statements_are_found(office, statement, finding):
    office.bank.always_unpaid("888", "012")
    office.pay(payment("P1"), payment("P2", account_number="888"))
    office.wait(days=1)
    (office.inbox / "output").write_bytes(office.bank.output())
    (office.inbox / "statement").write_bytes(office.bank.statement(office.now.date()))
    office("run")
    office("audit", "verify", exit=0)
    tamper(office, statement)
    assert finding in office("audit", "verify", exit=1).stderr


def test_an_edited_user_is_found(office):
    office.add_user("thandi", "viewer")
    tamper(office, "UPDATE users SET record = replace(record, 'viewer', 'approver')")
    assert "User thandi does not match" in office("audit", "verify", exit=1).stderr


def test_any_edited_or_missing_archive_file_is_found(office, paid):
    paths = [path for path in (office.folder / "archive").glob("main/*/*") if path.is_file()]
    assert len(paths) == 3
    for path in paths:
        content = path.read_bytes()
        path.write_bytes(content + b" ")
        assert f"{path.name} was changed" in office("audit", "verify", exit=1).stderr
        path.unlink()
        assert f"{path.name} is missing" in office("audit", "verify", exit=1).stderr
        path.write_bytes(content)


def test_older_head_must_still_be_in_the_chain(office, paid):
    office.queue(payment("P3"))
    office("audit", "verify", "--head", paid, exit=0)
    assert "rebuilt" in office("audit", "verify", "--head", paid[::-1], exit=1).stderr
