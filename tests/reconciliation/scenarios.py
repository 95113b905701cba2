"""Short ways to deliver the bank's files and to read what came of them."""

import csv
import json
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import text

from absa_bridge.actors import SYSTEM
from tests.support.office import OWN_ACCOUNT, payment

WHY = ("--reason", "because")


def apply(office, content):
    path = office.folder / "bank-file"
    path.write_bytes(content)
    return office("apply", path)


def statement(office, days_on=0):
    return office.bank.statement(office.now.date() + timedelta(days=days_on))


def close_day(office):
    """The day's OUTPUT and statement arrive, and the next day begins."""
    apply(office, office.bank.output())
    apply(office, statement(office))
    office.wait(days=1)


def paid(office, reference):
    """The last time that the bank paid it."""
    return [one for one in office.bank.paid if one.reference == reference][-1]


def movements(office, account=OWN_ACCOUNT):
    """What waits for the next statement. Change it at will."""
    return office.bank.state.account(account).movements


def return_again(office, payment, reason):
    office.bank.return_payment(replace(payment, returned=False), reason)


def write_report(office, suffix, first="2027-02-01", last="2027-02-28", *more):
    path = office.folder / f"report.{suffix}"
    office("report", "--from", first, "--to", last, "--out", path, *more)
    return path


def report(office, *period):
    """Every report that a test reads must add up."""
    said = json.loads(write_report(office, "json", *period).read_text())
    for row in said["bridge"]:
        unaccepted = row["rejected_upfront_cents"] + row["in_flight_cents"]
        assert row["submitted_cents"] - unaccepted == row["accepted_cents"], row
        assert row["unexplained_cents"] == 0, row
    for row in said["balances"]:
        steps = ("opening", "paid", "collected", "unpaids", "other", "gaps")
        assert sum(row[f"{step}_cents"] for step in steps) == row["closing_cents"], row
    return said


def tamper(office, sql):
    with office.bridge().ledger.write(SYSTEM) as tx:
        tx.execute(text(sql))


def report_rows(office, *period):
    with write_report(office, "csv", *period).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def accept_twice(office):
    """A's first REPLY is lost, and A goes again. Returns that REPLY."""
    office.queue(payment("A"))
    office("run")
    (late,) = office.bank.replies()
    office("in-flight", "lost", *WHY)
    office(
        "numbers", "set", "--transmission", 1, "--service", "eft", "--generation", 1, "--sequence", 2, *WHY
    )
    office("release", "--all", *WHY)
    office.exchange()
    assert office.paid() == ["A", "A"]
    return late
