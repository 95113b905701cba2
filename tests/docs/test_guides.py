"""The guides for an ordinary day work as they are written."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import blocks, follow, section
from tests.support.office import payment

DAY = "operators/ordinary-day.md"
CHANGING = "operators/changing-payments.md"


def test_ordinary_day(sqlite_office):
    office = sqlite_office
    follow(office, f"{DAY}#check-the-file")
    assert office.statuses() == {}
    follow(office, f"{DAY}#import-it")
    office.exchange()
    follow(office, f"{DAY}#see-that-the-bank-accepted-it")
    office.bank.send_statement(office.now.date())
    office.wait(days=1)
    office("run")
    follow(office, f"{DAY}#the-next-morning", 0)
    follow(office, f"{DAY}#the-next-morning", 1)
    follow(office, f"{DAY}#when-a-payee-asks")
    follow(office, "operators/finding-payments.md", ID="FEB-001", REQUEST="request-1")
    assert office.statuses() == {"FEB-001": "settled", "FEB-002": "settled"}


def test_example_payment_file_is_queued(sqlite_office):
    follow(sqlite_office, "operators/payment-files.md")
    assert sqlite_office.statuses() == {"P1": "pending", "P2": "pending"}


def test_holding_releasing_and_cancelling(sqlite_office):
    sqlite_office.queue(payment("P1"), payment("P2"))
    follow(sqlite_office, CHANGING, 0, ID="P1")
    follow(sqlite_office, CHANGING, 1, ID="P2")
    sqlite_office.exchange()
    assert sqlite_office.paid() == ["P1"]


def test_example_payouts_are_queued_and_their_outcomes_recorded(sqlite_office):
    office = sqlite_office
    office.settings["payouts"] = {"base_url": "http://127.0.0.1", "api_key_env": "UNSET_KEY"}
    follow(office, "operators/payouts.md")
    office.wait(days=2)
    assert office.attention_kinds() == ["payout_overdue"] * 2
    follow(office, "operators/attention/payouts.md#payout_overdue", 0, ID="PO-1")
    follow(office, "operators/attention/payouts.md#payout_overdue", 1, ID="PO-2")
    assert office.attention() == []


@pytest.mark.slow
def test_rehearsal_in_a_shell(tmp_path):
    page = "getting-started/rehearse.md"
    (example,) = [token for token in section(page) if token.info == "csv payments.csv"]
    (tmp_path / "payments.csv").write_text(example.content)
    init, day = (block.content for block in blocks(page, "sh"))
    variables = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", init], cwd=tmp_path, env=variables, check=True)
    settings = tmp_path / "absa-bridge.yaml"
    settings.write_text(settings.read_text().replace("# rehearsal: true", "rehearsal: true"))
    # P2 is still owed, so the later runs exit with 3.
    allowing = 'set -e; run_it() { command absa-bridge "$@" || [ "$1 $?" = "run 3" ]; }\n'
    day = allowing + day.replace("\nabsa-bridge ", "\nrun_it ")
    printed = subprocess.check_output(["sh", "-ec", day], cwd=tmp_path, env=variables, text=True)
    assert [line.split()[2] for line in printed.splitlines() if line.startswith(("P1 ", "P2 "))] == [
        "settled",
        "rejected",
    ]


def test_payment_that_a_guard_held_is_released(sqlite_office):
    office = sqlite_office
    office.pay(payment("P1"), payment("P2", reference="P1"))
    (item,) = office.attention()
    follow(office, "operators/attention/payments.md#held", ITEM=item["id"])
    office.exchange()
    assert office.paid() == ["P1", "P1"]
    assert office.attention() == []


def test_halt_after_three_rejected_files_is_lifted(sqlite_office):
    office = sqlite_office
    office.bank.reject_next(3)
    office.pay(payment("P1"))
    assert office.attention_kinds() == ["halt"]
    follow(office, "operators/attention/halts.md#lifting-the-halt")
    office.exchange()
    assert office.paid() == ["P1"]


def test_output_that_differs_from_the_page_fails(sqlite_office):
    follow(sqlite_office, f"{DAY}#import-it")
    with pytest.raises(AssertionError, match="printed"):
        follow(sqlite_office, f"{DAY}#import-it")


def test_account_is_stopped_and_allowed_again(sqlite_office):
    follow(sqlite_office, "operators/stop-list.md")
    sqlite_office.pay(payment("D1", kind="debit_order"))
    assert sqlite_office.paid() == ["D1"]


def test_dry_run_of_a_cancellation_changes_nothing(sqlite_office):
    sqlite_office.queue(payment("P1", request="wages"))
    follow(sqlite_office, f"{CHANGING}#several-payments-at-once", REQUEST="wages")
    assert sqlite_office.statuses() == {"P1": "pending"}
