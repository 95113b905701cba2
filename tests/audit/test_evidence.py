"""Imported files, the history of the settings, the report's names, and the auditor's pack."""

import csv
import hashlib
import json
import subprocess
import sys
import textwrap
import zipfile

import pytest

from absa_bridge.actors import SYSTEM
from absa_bridge.operations.evidence import TrailFilter, read_trail, settings_history
from absa_bridge.settings.changes import loosened, without_secrets
from tests.support.office import payment

DAY = ("--from", "2027-02-03", "--to", "2027-02-03")


def history(office):
    return settings_history(office.bridge(), SYSTEM)


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_show_gives_the_archived_file_and_the_row_even_among_skipped_and_mixed_rows(office):
    office.queue(payment("P1"))
    file = office.csv(payment("P1"), payment("D1", kind="debit_order"), payment("P2", amount="5"))
    office("import", file)
    sha256 = hashlib.sha256(file.read_bytes()).hexdigest()
    source = office.payment("P2")["source"]
    assert (source["name"], source["sha256"], source["row"]) == (file.name, sha256, 4)
    assert office.payment("P1")["source"]["sha256"] != sha256
    assert f"{file.name} row 3, SHA-256 {sha256}" in office("show", "D1").stdout
    archived = office.folder / "archive" / source["path"]
    assert archived.read_bytes() == file.read_bytes()
    office("audit", "verify", exit=0)
    archived.write_text("other")
    assert source["path"] in office("audit", "verify", exit=1).stderr


def test_a_file_that_is_refused_or_only_checked_is_not_archived(sqlite_office):
    sqlite_office("import", sqlite_office.csv(payment("P1")), "--check")
    sqlite_office.queue(payment("P2", amount="much"), exit=1)
    assert list(sqlite_office.folder.glob("archive/.imports/*/*")) == []


def test_a_limit_that_is_lifted_and_put_back_leaves_two_events_and_one_item(office):
    for limit in ("1000", "1000", "9000", "1000"):
        office.settings["guards"] = {"payment_limit": limit}
        office("run")
    assert [(one.changes, one.loosened) for one in history(office)] == [
        ([("guards.payment_limit", "9000", "1000")], []),
        ([("guards.payment_limit", "1000", "9000")], ["guards.payment_limit"]),
        ([], []),
    ]
    assert office.attention_kinds() == ["settings_loosened"]


def test_reading_or_checking_records_no_settings(sqlite_office):
    sqlite_office("run")
    sqlite_office.settings["guards"] = {"duplicate_days": 0}
    sqlite_office("status")
    sqlite_office("import", sqlite_office.csv(payment("P1")), "--check")
    assert len(history(sqlite_office)) == 1
    sqlite_office.queue(payment("P1"), exit=(0, 3))
    assert len(history(sqlite_office)) == 2


def rule(above="0", approvers="2", **more):
    return {"approvals": [{"above": above, "approvers": approvers, **more}]}


def guard(**values):
    return {"guards": values}


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        (rule(), {}),
        (rule(), rule(above="10")),
        (rule(), rule(approvers="1")),
        (rule(), rule(kind="eft")),
        (rule(), rule(profile="main")),
        (guard(daily_limit="10"), {}),
        (guard(payment_limit="10"), guard(payment_limit="10.01")),
        ({}, guard(duplicate_days="2")),
        ({}, guard(stale_days="8")),
        ({}, guard(stale_days="0")),
        ({}, guard(stopped_accounts="false")),
        ({}, guard(payee_multiple="6")),
    ],
)
def test_loosening_counts_and_the_way_back_does_not(strict, loose):
    assert loosened(strict, loose)
    assert not loosened(loose, strict)


def test_no_secret_is_recorded():
    written = {
        "database": "postgresql://app:SECRET@db/ledger",
        "celery": {"broker_url": "redis://:SE/CRET@queue:6379/0"},
        "webhooks": [{"url": "https://hooks.example/SECRET?token=SECRET", "secret_env": "HOOK"}],
        "kafka": {"options": {"sasl.password": "SECRET"}, "options_env": {"sasl.password": "a SECRET"}},
        "envelopes": {"mapper": {"token_env": "my-SECRET"}},
    }
    recorded = json.dumps(without_secrets(written))
    assert "CRET" not in recorded
    assert all(kept in recorded for kept in ("queue:6379", "hooks.example", "HOOK"))


@pytest.mark.both_databases
def test_the_report_names_who_submitted_approved_and_corrected(office):
    office.settings["approvals"] = [{"above": 0, "approvers": 1}]
    thandi, pia = office.add_user("thandi", "clerk"), office.add_user("pia", "approver")
    thandi.queue(payment("P1"), exit=(0, 3))
    pia("approve", 1, "--total", "19.99")
    office.bank.refuse_account("62000000001")
    office.exchange()
    thandi("retry", "P1", "--account-number", "62000000002", "--reason", "typed wrongly")
    office("report", *DAY, "--out", office.folder / "report.json")
    report = json.loads((office.folder / "report.json").read_text())
    assert [(one["submitted_by"], one["approved_by"]) for one in report["requests"]] == [
        ("user:thandi", "user:pia")
    ]
    assert [(one["actor"], one["old"], one["new"]) for one in report["corrections"]] == [
        ("user:thandi", "62000000001", "62000000002")
    ]


def test_the_trail_is_filtered_and_paged_newest_first(office):
    thandi = office.add_user("thandi", "clerk")
    for id in ("P1", "P2", "P3"):
        thandi.queue(payment(id))
    bridge, wanted = office.bridge(), TrailFilter(actor="user:thandi", kind="payment")
    first = read_trail(bridge, SYSTEM, wanted, limit=2)
    second = read_trail(bridge, SYSTEM, wanted, before=first.next_before, limit=2)
    assert [one.request for one in first.entries + second.entries] == [3, 2, 1]
    assert second.next_before is None


def test_the_pack_is_checked_by_its_own_readme_and_has_an_earlier_days_source(office):
    office.at("2027-02-02 09:00")
    office.add_user("thandi", "clerk").queue(payment("P1"))
    office.at("2027-02-03 09:00")
    office.settings["guards"] = {"stale_days": 0}
    office.exchange()
    office("audit", "export", *DAY, "--out", office.folder / "pack.zip", exit=0)
    pack = office.folder / "unpacked"
    zipfile.ZipFile(office.folder / "pack.zip").extractall(pack)
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=pack, check=True)
    readme = (pack / "README.txt").read_text()
    program = textwrap.dedent(readme[readme.index("    import hashlib") : readme.index("\nWhoever")])
    checking = {"args": [sys.executable, "-c", program], "cwd": pack, "capture_output": True, "text": True}
    assert subprocess.run(**checking).stdout.strip() == office.json("audit", "trail")[0]["hash"]
    assert (pack / "files" / office.payment("P1")["source"]["path"]).is_file()
    assert {path.name.split(".")[0] for path in pack.glob("files/main/*/*")} == {"INPUT", "REPLY"}
    assert [(one["name"], one["roles"]) for one in table(pack / "users.csv")] == [("user:thandi", "clerk")]
    assert [(one["new"], one["loosened"]) for one in table(pack / "settings.csv")] == [("0", "yes")]
    assert {one["at"][:10] for one in table(pack / "trail.csv")} == {"2027-02-03"}
    trail = pack / "trail.jsonl"
    trail.write_text(trail.read_text().replace('"system"', '"other"', 1))
    assert "the chain breaks" in subprocess.run(**checking).stderr


def test_a_pack_says_what_is_missing_and_replaces_nothing(sqlite_office):
    sqlite_office.queue(payment("P1"))
    path = sqlite_office.payment("P1")["source"]["path"]
    (sqlite_office.folder / "archive" / path).unlink()
    out = sqlite_office.folder / "pack"
    sqlite_office("audit", "export", *DAY, "--out", out, exit=1)
    assert path in (out / "README.txt").read_text()
    assert sqlite_office.refusal("audit", "export", *DAY, "--out", out) == "file_exists"
