"""Keeps a ledger and archive of this release in the middle of a day, with every kind of work unfinished.

python -m tests.releases.under_way VERSION
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from absa_bridge.simulator.http_server import Drop
from absa_bridge.simulator.payout_bank import PayoutBank
from tests.envelopes.helpers import scheme_of
from tests.payouts.helpers import API_KEY, Desk
from tests.support.office import Office, payment

FOLDER = Path(__file__).parent


def prepare_bank(scheme):
    scheme.office.bank.refuse_account("62000000902")
    scheme.fund(10_000)


def return_debit_order(bank):
    bank.return_payment(next(one for one in bank.paid if one.reference == "RETURNED"), "002")
    bank.send_output()


def fill(office, scheme, desk):
    prepare_bank(scheme)
    office.pay(
        payment("ACCEPTED"),
        payment("REJECTED", account_number="62000000902"),
        payment("RETURNED", kind="debit_order"),
    )
    return_debit_order(office.bank)
    scheme.envelope("GRANT-QUEUED", "D1")
    scheme.sponsor.pay.faults.append(Drop())
    scheme.envelope("PENSION-UNKNOWN", "D2", program="PENSION")
    desk.bank.faults.extend([Drop()] * 3)
    desk.queue("UNANSWERED")
    office.queue(payment("SUBMITTED"))
    office.wait(hours=1)
    office("run")
    office.queue(payment("PENDING"), payment("HELD", reference="ACCEPTED"))
    scheme.create("GRANT-HALF", 2, "200.00")
    scheme.add("GRANT-HALF", "D3")
    scheme.envelope("PENSION-NEW", "D5", program="PENSION")
    desk.queue("WAITING")


def main(version):
    os.environ["PAYOUTS_API_KEY"] = API_KEY
    with (
        tempfile.TemporaryDirectory() as folder,
        Office(Path(folder)) as office,
        scheme_of(office) as scheme,
        PayoutBank(API_KEY, lambda: office.now) as bank,
    ):
        office.settings["payouts"] = {"base_url": bank.url, "api_key_env": "PAYOUTS_API_KEY"}
        desk = Desk(office, bank)
        fill(office, scheme, desk)
        kept = {"now": office.now.isoformat(), "payout_key": desk.keys()[0], "attention": office.attention()}
        kept["head"] = office("audit", "verify").stdout.split()[-1].rstrip(".")
        (office.folder / "kept.json").write_text(json.dumps(kept, indent=1))
        with ZipFile(FOLDER / f"{version}-under-way.zip", "x", ZIP_DEFLATED) as zip:
            for pattern in ("kept.json", "archive/**/*", "bank/in/*", "ledger.db", "ledger.db-wal"):
                for part in sorted(office.folder.glob(pattern)):
                    zip.write(part, part.relative_to(office.folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
