import json

import pytest

from absa_bridge.actors import shell_user
from absa_bridge.formats import notify_me
from absa_bridge.operations.receipts import list_receipts
from tests.support.office import OWN_ACCOUNT, payment, profile
from tests.support.samples import sample

OTHER_ACCOUNT = "4000000002"


def report_of(office):
    path = office.folder / "report.json"
    office("report", "--from", "2027-02-01", "--to", office.now.date(), "--out", path)
    return json.loads(path.read_text())


def written(office, content):
    path = office.folder / "notify.xml"
    path.write_bytes(content)
    return path


def told(office, *cents, account=OWN_ACCOUNT):
    for amount in cents:
        office.bank.deposit(account, amount, "INV  1 & <2>")
    return office.bank.notify_me()


def amounts(office):
    return [one["amount_cents"] for one in office.json("receipts")]


def second_profile(office):
    other = profile("07002")
    other["accounts"]["operating"]["account_number"] = OTHER_ACCOUNT
    office.settings["profiles"]["other"] = other


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("UPDATE receipts SET amount_cents = 5", "is in no NotifyMe file"),
        ("UPDATE receipts SET cleared = false", "is in no NotifyMe file"),
        ("DELETE FROM receipts", "lacks the receipt"),
    ],
)
def test_audit_names_an_edited_receipt(sqlite_office, statement, finding):
    office = sqlite_office
    content = told(office, 1999)
    for one in (content, content.replace(b"INV  1", b"INV  2")):
        office("apply", written(office, one))
    office("audit", "verify", exit=0)
    with office.bridge().ledger.write(shell_user()) as tx:
        tx.conn.exec_driver_sql(statement)
    assert finding in office("audit", "verify", exit=1).stderr


def test_each_sample_gives_its_known_result(sqlite_office):
    office = sqlite_office
    for name, number in (("empty", 1), ("one-credit", 736), ("composed-six-credits", 12)):
        path = sample(f"notify-me/{name}.xml")
        found = office.json("inspect", path)
        assert (found["type"], found["problems"]) == ("notify_me", [])
        assert f"NotifyMe file {number}:" in office("apply", path, exit=0).stdout
    *six, one = office.json("receipts")
    wanted = {"account_number": "4000000001", "event": 60, "amount_cents": 50000, "balance_cents": 50000}
    assert one.items() >= (wanted | {"date": "2012-06-27", "cleared": True}).items()
    assert [each["event"] for each in six] == [101, 102, 103, 105, 107, 108]
    assert (sum(each["amount_cents"] for each in six), six[-1]["balance_cents"]) == (203044, 1153044)
    assert [each["event"] for each in six if not each["cleared"]] == [105]


@pytest.mark.both_databases
def test_lines_that_look_alike_both_count_and_a_line_that_comes_again_does_not(office, hook):
    hook.add_to(office)
    content = told(office, 1999, 1999, -500)
    office.bank.deliver(content, "NMB")
    office.bank.deliver(content.replace(b"<SEQUENCE-NO>1<", b"<SEQUENCE-NO>2<"), "NMB")
    office("run", exit=0)
    assert not list(office.inbox.iterdir())
    listed = office.json("receipts", "--search", "inv  1")
    assert [(one["amount_cents"], one["reference"]) for one in listed] == [
        (cents, "INV  1 & <2>") for cents in (1999, 1999, -500)
    ]
    events = [json.loads(request.body) for request in hook.requests]
    assert [one["type"] for one in events] == ["receipt.credited", "receipt.credited", "receipt.debited"]
    assert [one["data"] for one in events] == listed


def test_a_line_that_comes_again_with_another_amount_needs_attention(sqlite_office):
    content = told(sqlite_office, 1999)
    sqlite_office("apply", written(sqlite_office, content), exit=0)
    sqlite_office("apply", written(sqlite_office, content.replace(b"19.99", b"29.99")), exit=3)
    assert (amounts(sqlite_office), sqlite_office.attention_kinds()) == ([1999], ["receipt_differs"])


def test_a_receipt_settles_nothing_and_changes_no_report(sqlite_office):
    office = sqlite_office
    office.pay(payment("P1"))
    before = report_of(office)
    office("apply", written(office, told(office, 1999, -1999)), exit=0)
    after = report_of(office)
    assert office.statuses() == {"P1": "accepted"}
    assert {key for key in after if after[key] != before[key]} <= {"audit_head", "audit_events", "files"}


def test_a_gap_in_the_file_numbers_is_only_a_warning(sqlite_office):
    first, _, third = (told(sqlite_office, 100) for _ in range(3))
    sqlite_office("apply", written(sqlite_office, first), exit=0)
    assert "1 file did not come" in sqlite_office("apply", written(sqlite_office, third), exit=0).stdout


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"  2</TOTAL-RECS>", b"  3</TOTAL-RECS>", "says 3 transactions"),
        (b"3.00</TOTAL-CR>", b"3.01</TOTAL-CR>", "says R3.01 of credits"),
        (b"0.00</TOTAL-DT>", b"1.00</TOTAL-DT>", "says R1.00 of debits"),
        (b"3.00+", b"4.00+", "the event before makes it R3.00"),
        (b"1.00</AMT>", b"1e0</AMT>", "AMT is '1e0'"),
        (b"<PDATE>20270203", b"<PDATE>20270231", "PDATE is"),
        (b"<CURR>ZAR", b"<CURR>USD", "CURR is"),
        (b"<CURR>", b"<AMT>9.00</AMT><CURR>", "AMT twice"),
        (b"<ns0:T", b'<!DOCTYPE a [<!ENTITY b "c">]><ns0:T', "DOCTYPE"),
        (b"INV", b"&b;", "undefined entity"),
        (b"utf-8", b"no-such", "damaged"),
    ],
)
def test_a_faulty_file_is_refused_whole(sqlite_office, old, new, words):
    path = written(sqlite_office, told(sqlite_office, 100, 200).replace(old, new, 1))
    assert words in sqlite_office("inspect", path, exit=1).stderr
    assert words in sqlite_office("apply", path, exit=1).stderr
    assert (amounts(sqlite_office), sqlite_office.attention_kinds()) == ([], ["bank_file"])


def test_too_many_transactions_are_refused(sqlite_office, monkeypatch):
    monkeypatch.setattr(notify_me, "MAX_MOVEMENTS", 1)
    path = written(sqlite_office, told(sqlite_office, 100, 200))
    assert "limit of 1 transactions" in sqlite_office("inspect", path, exit=1).stderr


def test_a_file_without_line_ends_reads_the_same(sqlite_office):
    content = b"\xef\xbb\xbf" + told(sqlite_office, *range(1, 100)).replace(b"\n", b"")
    sqlite_office("apply", written(sqlite_office, content), exit=0)
    assert amounts(sqlite_office) == list(range(1, 100))


def test_a_half_arrived_file_waits_in_the_inbox(sqlite_office):
    office, content = sqlite_office, told(sqlite_office, 100)
    for size in (20, 1040, 4200, content.rindex(b">")):
        (office.inbox / "NMB").write_bytes(content[:size])
        office("run", exit=0)
        assert office.json("files") == []
    assert "not a whole bank file" in office("apply", office.inbox / "NMB", exit=1).stderr
    (office.inbox / "NMB").write_bytes(content)
    office("run", exit=0)
    assert amounts(office) == [100]


def test_in_a_shared_inbox_a_receipt_belongs_to_the_profile_with_its_account(sqlite_office):
    office = sqlite_office
    second_profile(office)
    for cents, account in ((100, OWN_ACCOUNT), (200, OTHER_ACCOUNT), (300, "4999")):
        office.bank.deliver(told(office, cents, account=account), "NMB")
    office("run", exit=0)
    office("run", exit=0)
    assert sorted(amounts(office)) == [100, 200, 300]
    assert not list(office.inbox.iterdir())
    thandi = office.add_user("thandi", "viewer", profiles=["other"])
    assert amounts(thandi) == [200]
    assert thandi.json("receipts", "--account", OWN_ACCOUNT) == []


@pytest.mark.both_databases
def test_pages_go_on_where_the_last_ended(office):
    from absa_bridge.actors import SYSTEM

    office("apply", written(office, told(office, 1, 2, 3)), exit=0)
    bridge = office.bridge()
    first = list_receipts(bridge, SYSTEM, limit=2, newest_first=True)
    second = list_receipts(bridge, SYSTEM, limit=2, newest_first=True, after=first.next_after)
    assert [one["amount_cents"] for one in first.listed + second.listed] == [3, 2, 1]
    assert second.next_after is None


def test_recover_applies_again_what_the_backup_lacks(sqlite_office):
    office = sqlite_office
    office("backup", office.folder / "backup.db")
    office.bank.deliver(told(office, 100), "NMB")
    office("run", exit=0)
    office("apply", written(office, told(office, 200, account="4999")), exit=0)
    before = office.json("receipts")
    office.restore(office.folder / "backup.db")
    assert amounts(office) == []
    office("recover", "--reason", "restored")
    assert office.json("receipts") == before


def test_a_rehearsal_can_make_a_deposit(sqlite_office):
    bank = sqlite_office.folder / "bank"
    sqlite_office("simulate", "--dir", bank, "--once", "--deposit", "1,250.50:INV 7", exit=0)
    sqlite_office("run", exit=0)
    shown = sqlite_office("receipts").stdout
    assert "INV 7" in shown
    assert "R1,250.50" in shown
