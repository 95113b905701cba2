"""Short ways to deliver the bank's files and to read what came of them."""

import csv
import json
from dataclasses import replace
from datetime import timedelta

from tests.support.office import OWN_ACCOUNT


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
    return json.loads(write_report(office, "json", *period).read_text())


def report_rows(office, *period):
    with write_report(office, "csv", *period).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))
