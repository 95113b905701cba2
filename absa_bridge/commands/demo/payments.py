"""The demo's story: a cascade, an unpaid, two statements and one difference. All its people are made up."""

import shutil
from datetime import date
from pathlib import Path

from absa_bridge.commands.common import print_table
from absa_bridge.commands.demo.stage import Stage
from absa_bridge.errors import BridgeError
from absa_bridge.money import rand

MISTYPED, CORRECT = "1029384750", "1029384756"
EMPTY_ACCOUNT = "4055120986"


def tell(stage: Stage) -> None:
    _cascade(stage)
    _next_days(stage)
    _compare(stage)


def _cascade(stage: Stage) -> None:
    bank = stage.bank
    bank.open_account(**stage.profile["accounts"]["operating"], balance_cents=25_000_000)
    bank.set_transmission(9998)
    bank.set_generation("K101", 9997)
    bank.refuse_account(MISTYPED)
    bank.always_unpaid(EMPTY_ACCOUNT, "002")
    shutil.copyfile(Path(__file__).with_suffix(".csv"), stage.folder / "payments.csv")

    stage.say("A letting agent takes over its numbers, which are near 9999, and imports the day's payments.")
    numbers = ["--transmission", 9998, "--service", "eft", "--generation", 9997]
    stage.run("numbers", "set", *numbers, "--reason", "as the bank confirmed")
    stage.run("import", "payments.csv")
    stage.say("The file goes to a simulated bank, over real SFTP.")
    stage.run("run")
    stage.at("2027-02-03 09:05")
    (reply,) = bank.process()
    stage.say("One supplier's account is wrong. The bank rejects its set, and so every later set of EFTs.")
    stage.run("inspect", reply.relative_to(stage.folder))
    stage.say("The next run rejects that one payment, rolls the others back, and sends them again.")
    stage.run("run")
    stage.at("2027-02-03 09:10")
    bank.process()
    stage.say("This time the bank accepts them.")
    stage.run("run")


def _next_days(stage: Stage) -> None:
    bank = stage.bank
    bank.book(stage.profile["accounts"]["operating"]["account_number"], -18_500, "MONTHLY ACC FEE")
    (moved,) = [one for one in bank.paid if one.reference == "DEPOSIT UNIT 4"]
    bank.redirect(moved, "470010", "1448209911")
    stage.at("2027-02-04 08:00")
    bank.send_statement(date(2027, 2, 3))
    bank.send_output()
    stage.say("The supplier is corrected. A debit order comes back, and the statement settles the rest.")
    stage.run("retry", "SUPP-02", "--account-number", CORRECT, "--reason", "supplier sent a bank letter")
    stage.run("run")
    stage.at("2027-02-04 08:05")
    bank.process()
    stage.run("run")

    stage.at("2027-02-05 08:00")
    bank.plant.duplicate_contra(bank.paid[-1])
    bank.send_statement(date(2027, 2, 4))
    stage.say("A planted difference: the bank takes the supplier's money from the account twice.")
    stage.run("run")
    stage.say("Each step of a payment's life names its evidence, and the report opens with the difference.")
    stage.run("show", "OWNER-01")
    stage.run("report", "--from", "2027-02-03", "--to", "2027-02-04", "--out", "report.html")
    stage.run("audit", "verify")


def _compare(stage: Stage) -> None:
    stage.say("The ledger, beside the simulated bank's own record.")
    payments = stage.ask("list")
    rows = []
    for label, kind, returned in [
        ("EFTs paid", "eft", False),
        ("Debit orders collected", "debit_order", False),
        ("Debit orders returned", "debit_order", True),
    ]:
        status = "rejected" if returned else "settled"
        ours = [one["amount_cents"] for one in payments if (one["kind"], one["status"]) == (kind, status)]
        theirs = [one.amount_cents for one in stage.bank.paid if (one.kind, one.returned) == (kind, returned)]
        agree = "yes" if sorted(ours) == sorted(theirs) else "NO"
        rows.append((label, len(ours), rand(sum(ours)), len(theirs), rand(sum(theirs)), agree))
    columns = ["", "Ledger", "Ledger's total", "Bank", "Bank's total", "Agree"]
    print_table(columns, rows, right=columns[1:5])
    if any(row[-1] != "yes" for row in rows):
        raise BridgeError("The ledger and the simulated bank disagree. This is a bug: please report it.")
