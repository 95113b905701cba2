"""Keeps a small ledger and archive of this release, on each database, for later releases to open.

python -m tests.ledger.record_release NAME
"""

import json
import os
import sys
import tempfile
from datetime import date
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from absa_bridge.simulator.http_server import Drop
from absa_bridge.simulator.payout_bank import PayoutBank
from tests.envelopes.helpers import scheme_of
from tests.payouts.helpers import API_KEY, Desk
from tests.support.office import OWN_ACCOUNT, Office, payment
from tests.support.servers import PostgresServer

RELEASES = Path(__file__).with_name("releases")
DUMP = "ledger.pgdump"


def pay_through_absa(office):
    """Leaves a payment in each final status, and an exception."""
    office.bank.refuse_account("62000000002")
    office.bank.always_unpaid("62000000003", "002")
    office.pay(
        payment("SETTLED", account_name="Zoë O’Brien", account_number="0012345678", request="first"),
        payment("REFUSED", account_number="62000000002", request="first"),
        payment("ROLLED-BACK", account_number="62000000001234", request="second"),
        payment("UNPAID", kind="debit_order", account_number="62000000003"),
    )
    office.queue(payment("CANCELLED"))
    office("cancel", "CANCELLED", "--reason", "entered by mistake")
    office.bank.book(OWN_ACCOUNT, -500, "ACB CONTRA", "KAROO RENTCONTRA 1")
    office.wait(days=1)
    office.bank.send_output()
    office.bank.send_statement(date(2027, 2, 3))
    office("run")


def leave_work_unfinished(office):
    """Leaves a file in flight whose REPLY waits in the inbox, and payments behind it."""
    office.pay(payment("ACCEPTED"))
    office.queue(payment("SUBMITTED"))
    office("run")
    office.bank.process()
    office.queue(payment("PENDING"), payment("HELD", reference="ACCEPTED"))


def use_the_controls(office):
    """Leaves users, a stop, a receipt, and a request that is approved beside one that waits."""
    office.settings["approvals"] = [{"above": 10_000, "approvers": 1}]
    approver = office.add_user("lerato", "approver")
    for id in ("APPROVED", "UNAPPROVED"):
        office.queue(payment(id, amount="20000.00", date="2027-02-25", request=id, payee=id))
    approver("approve", office.json("requests")[1]["number"], "--total", "20000.00")
    office("stops", "add", "62000000009", "--reason", "asked by telephone")
    office.bank.deposit(OWN_ACCOUNT, 850_00, "FLAT 4")
    office.bank.send_notify_me()
    office("run")


def fill(office):
    os.environ["PAYOUTS_API_KEY"] = API_KEY
    with scheme_of(office) as scheme, PayoutBank(API_KEY, lambda: office.now) as bank:
        office.settings["payouts"] = {"base_url": bank.url, "api_key_env": "PAYOUTS_API_KEY"}
        office("keys", "create", "billing", "--role", "submit")
        scheme.fund(10_000)
        scheme.envelope("GRANT-1", "D1", "D2")
        scheme.sponsor.pay.faults.append(Drop())
        scheme.envelope("PENSION-1", "D3", program="PENSION")
        desk = Desk(office, bank)
        desk.queue("SENT")
        pay_through_absa(office)
        use_the_controls(office)
        leave_work_unfinished(office)
        desk.queue("WAITING")


def answers(office):
    questions = ["status", "list", "numbers show", "files", "keys list", "payouts list", "envelopes list"]
    questions += ["requests", "users list", "stops list", "receipts", "unpaids"]
    questions += [f"show {id}" for id in office.statuses()]
    questions += ["envelopes show GRANT-1", "envelopes show PENSION-1"]
    return {question: office.json(*question.split()) for question in questions}


def keep(path, database, dump=None):
    with tempfile.TemporaryDirectory() as name, Office(Path(name), database) as office:
        fill(office)
        kept = {"now": office.now.isoformat(), "settings": office.settings, "answers": answers(office)}
        kept["head"] = office("audit", "verify").stdout.split()[-1].rstrip(".")
        (office.folder / "kept.json").write_text(json.dumps(kept, indent=1))
        if dump:
            dump(office.folder / DUMP)
        with ZipFile(path, "x", ZIP_DEFLATED) as zip:
            for pattern in ("kept.json", "archive/**/*", "bank/out/*", "ledger.db", DUMP):
                for part in sorted(office.folder.glob(pattern)):
                    zip.write(part, part.relative_to(office.folder))


def main(name):
    keep(RELEASES / f"{name}-sqlite.zip", "sqlite:///ledger.db")
    with PostgresServer() as server:
        url = server.create_database()
        keep(RELEASES / f"{name}-postgres.zip", url, lambda path: server.dump(url, path))


if __name__ == "__main__":
    main(*sys.argv[1:])
