"""How the ledgers in `releases/unpaids` were made. It runs on the code of release 0.1.0:

PYTHONPATH=CHECKOUT_OF_0.1.0 python tests/ledger/record_unpaids.py
"""

from pathlib import Path

from tests.reconciliation.scenes import WHY, apply, movements, paid, statement

from tests.ledger import keeping
from tests.support.office import payment

LONG = "123456789012345678"
UNPAID_BY_WEEK = [{1: "002", 2: "002"}, {1: "002", 3: "026"}, {2: "002", LONG: "030"}]


def fill(office):
    """The last week's statement waits in the inbox, and lacks its UNPAID lines."""
    office.settings["guards"] = {"stopped_accounts": "false"}
    for week, reasons in enumerate(UNPAID_BY_WEEK):
        office.pay(
            *(payment(f"{week}-{n}", kind="debit_order", account_number=n) for n in (1, 2, 3, 4, LONG))
        )
        before = len(movements(office))
        for n, reason in reasons.items():
            office.bank.return_payment(paid(office, f"{week}-{n}"), reason)
        apply(office, office.bank.output())
        office.wait(days=7)
        if reasons is UNPAID_BY_WEEK[-1]:
            del movements(office)[before:]
            office.bank.send_statement(office.now.date())
        else:
            apply(office, statement(office, -1))
    office("retry", "1-3", "--account-number", "33", *WHY)


if __name__ == "__main__":
    keeping.fill, keeping.answers = fill, lambda office: {"status": office.json("status")}
    keeping.RELEASES = Path(__file__).with_name("releases") / "unpaids"
    keeping.main("0.1.0")
