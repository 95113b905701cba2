"""The story of `demo envelopes`: one envelope, to a reconciled statement. All its people are made up."""

from datetime import date

from absa_bridge.commands.demo.installation import Installation
from absa_bridge.errors import BridgeError
from absa_bridge.money import rand
from absa_bridge.simulator.openg2p import Mapper, bank_account
from absa_bridge.text import plural

ENVELOPE = "GRANT-FEB"
CLOSED_ACCOUNT = "1400220004"
DISBURSEMENTS = """\
id,beneficiary_id,beneficiary_name,amount,narrative
FEB-1,B-101,Thandi Mokoena,560.00,CHILD GRANT FEB
FEB-2,B-101,Thandi Mokoena,560.00,CHILD GRANT FEB
FEB-3,B-102,Pieter Botha,2310.00,OLD AGE GRANT FEB
FEB-4,B-103,Aisha Pillay,1250.00,FOSTER GRANT FEB
FEB-5,B-104,Sipho Dlamini,370.00,RELIEF GRANT FEB
"""


def tell(site: Installation) -> None:
    with Mapper() as mapper:
        mapper.addresses = {
            "B-101": bank_account("62000000101", "250655", phone="+27820000101"),
            "B-102": bank_account("4047120102", "632005"),
            "B-104": bank_account(CLOSED_ACCOUNT, "470010"),
        }
        site.settings["envelopes"] = {
            "mapper": {"url": mapper.resolve_url},
            "programs": {"GRANT": {"connector": "absa", "profile": "main", "account": "operating"}},
        }
        _declare(site)
        _pay(site, mapper)
    _reconcile(site)


def _declare(site: Installation) -> None:
    bank, own = site.bank, site.profile["accounts"]["operating"]
    bank.open_account(**own)
    bank.always_unpaid(CLOSED_ACCOUNT, "012")
    site.at("2027-02-02 15:00")
    bank.book(own["account_number"], 1_000_000, "PROGRAMME FUNDING")
    (site.folder / "grants.csv").write_text(DISBURSEMENTS)
    site.say(
        "A programme declares tomorrow's envelope. It knows people by id; one has two children's grants."
    )
    figures = ["--date", "2027-02-03", "--count", 5, "--total", "5050.00"]
    site.run("envelopes", "create", ENVELOPE, "--program", "GRANT", "--cycle", "2027-02", *figures)
    site.run("envelopes", "add", ENVELOPE, "grants.csv")


def _pay(site: Installation, mapper: Mapper) -> None:
    site.at("2027-02-03 08:00")
    site.bank.send_statement(date(2027, 2, 2))
    site.say("One pass reads the balance, resolves the ids with a simulated mapper, reserves funds and pays.")
    site.run("run")
    site.at("2027-02-03 10:00")
    site.bank.process()
    mapper.addresses["B-103"] = bank_account("1000330103", "198765")
    site.say(
        "The one whom the mapper did not know held up no others. She registers her account, and is paid."
    )
    site.run("envelopes", "resolve-again", ENVELOPE, "--reason", "registered this morning")
    site.run("run")
    site.at("2027-02-03 10:05")
    site.bank.process()
    site.run("run")


def _reconcile(site: Installation) -> None:
    site.at("2027-02-03 18:00")
    site.bank.send_output()
    site.at("2027-02-04 08:00")
    site.bank.send_statement(date(2027, 2, 3))
    site.say("The statement settles the payments, but one comes back from a closed account.")
    site.run("run")
    site.run("envelopes", "show", ENVELOPE)
    site.run("report", "--from", "2027-02-02", "--to", "2027-02-03", "--out", "report.html")
    site.run("audit", "verify")

    settled = site.ask("envelopes", "show", ENVELOPE)["totals"].get("settled")
    paid = [one.amount_cents for one in site.bank.paid if not one.returned]
    if settled != {"count": len(paid), "cents": sum(paid)} or site.ask("status")["attention"]:
        raise BridgeError("The ledger and the simulated bank disagree. This is a bug: please report it.")
    site.say(
        f"The ledger and the bank's own record agree: {plural(len(paid), 'payment')}, {rand(sum(paid))}."
    )
