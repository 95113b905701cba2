"""100,000 disbursements from added to sent, against the simulator's mapper over HTTP."""

import json
import random
from datetime import timedelta
from pathlib import Path

from absa_bridge.money import decimal
from absa_bridge.simulator.openg2p import Mapper, bank_account
from benchmarks.day import BRANCHES, FIRST_NAMES, SURNAMES
from benchmarks.measuring import Cost, Site

COUNT = 100_000


def write_disbursements(path: Path, mapper: Mapper) -> int:
    """Tells the mapper of each beneficiary, and returns the total in cents."""
    chance = random.Random(7)
    total = 0
    with path.open("w", encoding="utf-8") as out:
        print("id,beneficiary_id,beneficiary_name,amount,narrative", file=out)
        for number in range(COUNT):
            beneficiary = f"B{chance.randrange(10**12, 10**13)}"
            account = str(chance.randrange(10**9, 10**11))
            mapper.addresses[beneficiary] = bank_account(account, chance.choice(BRANCHES))
            name = f"{chance.choice(FIRST_NAMES)} {chance.choice(SURNAMES)}"
            cents = chance.randrange(37_000, 231_000)
            total += cents
            print(f"D{number:07},{beneficiary},{name},{decimal(cents)},GRANT FEB {number}", file=out)
    return total


def fund(site: Site, cents: int) -> None:
    """Yesterday's statement shows that much."""
    today, own = site.now, site.settings["profiles"]["main"]["accounts"]["operating"]
    site.now -= timedelta(days=1)
    site.bank.open_account(**own)
    site.bank.book(own["account_number"], cents, "PROGRAMME FUNDING")
    yesterday, site.now = site.now.date(), today
    site.bank.send_statement(yesterday)


def measure() -> dict[str, str]:
    with Site() as site, Mapper() as mapper:
        programs = {"GRANT": {"connector": "absa"}}
        site.settings["envelopes"] = {"mapper": {"url": mapper.resolve_url}, "programs": programs}
        path = site.folder / "disbursements.csv"
        total = write_disbursements(path, mapper)
        fund(site, total)
        figures = ["--date", site.now.date(), "--count", COUNT, "--total", decimal(total)]
        site.output("envelopes", "create", "E1", "--program", "GRANT", "--cycle", "1", *figures)
        add, run = site.time("envelopes", "add", "E1", path), site.time("run")
        (envelope,) = json.loads(site.output("envelopes", "list", "--json"))
        if envelope["totals"] != {"submitted": {"count": COUNT, "cents": total}}:
            raise RuntimeError(f"Not all were sent: {envelope}")
        both = Cost(
            add.seconds + run.seconds, max(add.megabytes, run.megabytes), add.cpu_seconds + run.cpu_seconds
        )
        return {
            f"{COUNT:,} disbursements: add": str(add),
            f"{COUNT:,} disbursements: run": str(run),
            "From added to sent": str(both),
            "`envelopes show`": str(site.time("envelopes", "show", "E1")),
        }
