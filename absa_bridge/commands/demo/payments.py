"""The demo's story: a cascade, an unpaid, two statements and one difference. All its people are made up."""

import shutil
from datetime import date
from pathlib import Path

from absa_bridge.commands.common import print_table
from absa_bridge.commands.demo.installation import Installation
from absa_bridge.errors import BridgeError
from absa_bridge.money import rand

MISTYPED, CORRECT = "1029384750", "1029384756"
EMPTY_ACCOUNT = "4055120986"


def tell(site: Installation) -> None:
    _cascade(site)
    _next_days(site)
    _compare(site)


def _cascade(site: Installation) -> None:
    bank = site.bank
    bank.open_account(**site.profile["accounts"]["operating"], balance_cents=25_000_000)
    bank.set_transmission(9998)
    bank.set_generation("K101", 9997)
    bank.refuse_account(MISTYPED)
    bank.always_unpaid(EMPTY_ACCOUNT, "002")
    shutil.copyfile(Path(__file__).with_suffix(".csv"), site.folder / "payments.csv")

    site.say("A letting agent takes over its numbers, which are near 9999, and imports the day's payments.")
    numbers = ["--transmission", 9998, "--service", "eft", "--generation", 9997]
    site.run("numbers", "set", *numbers, "--reason", "as the bank confirmed")
    site.run("import", "payments.csv")
    site.say("The file goes to a simulated bank, over real SFTP.")
    site.run("run")
    site.at("2027-02-03 09:05")
    (reply,) = bank.process()
    site.say("One supplier's account is wrong. The bank rejects its set, and so every later set of EFTs.")
    site.run("inspect", reply.relative_to(site.folder))
    site.say("The next run rejects that one payment, rolls the others back, and sends them again.")
    site.run("run")
    site.at("2027-02-03 09:10")
    bank.process()
    site.say("This time the bank accepts them.")
    site.run("run")


def _next_days(site: Installation) -> None:
    bank = site.bank
    bank.book(site.profile["accounts"]["operating"]["account_number"], -18_500, "MONTHLY ACC FEE")
    (moved,) = [one for one in bank.paid if one.reference == "DEPOSIT UNIT 4"]
    bank.redirect(moved, "470010", "1448209911")
    site.at("2027-02-04 08:00")
    bank.send_statement(date(2027, 2, 3))
    bank.send_output()
    site.say("The supplier is corrected. A debit order comes back, and the statement settles the rest.")
    site.run("retry", "SUPP-02", "--account-number", CORRECT, "--reason", "supplier sent a bank letter")
    site.run("run")
    site.at("2027-02-04 08:05")
    bank.process()
    site.run("run")

    site.at("2027-02-05 08:00")
    bank.plant.duplicate_contra(bank.paid[-1])
    bank.send_statement(date(2027, 2, 4))
    site.say("A planted difference: the bank takes the supplier's money from the account twice.")
    site.run("run")
    site.say("Each step of a payment's life names its evidence, and the report opens with the difference.")
    site.run("show", "OWNER-01")
    site.run("report", "--from", "2027-02-03", "--to", "2027-02-04", "--out", "report.html")
    site.run("audit", "verify")


def _compare(site: Installation) -> None:
    site.say("The ledger, beside the simulated bank's own record.")
    payments = site.ask("list")
    rows = []
    for label, kind, returned in [
        ("EFTs paid", "eft", False),
        ("Debit orders collected", "debit_order", False),
        ("Debit orders returned", "debit_order", True),
    ]:
        status = "rejected" if returned else "settled"
        ours = [one["amount_cents"] for one in payments if (one["kind"], one["status"]) == (kind, status)]
        theirs = [one.amount_cents for one in site.bank.paid if (one.kind, one.returned) == (kind, returned)]
        agree = "yes" if sorted(ours) == sorted(theirs) else "NO"
        rows.append((label, len(ours), rand(sum(ours)), len(theirs), rand(sum(theirs)), agree))
    columns = ["", "Ledger", "Ledger's total", "Bank", "Bank's total", "Agree"]
    print_table(columns, rows, right=columns[1:5])
    if any(row[-1] != "yes" for row in rows):
        raise BridgeError("The ledger and the simulated bank disagree. This is a bug: please report it.")
