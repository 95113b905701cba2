"""How soon `watch` sends again what a REPLY in a local inbox rolled back."""

import statistics
import subprocess
import time
from pathlib import Path

from benchmarks.measuring import COMMAND, Site

ROUNDS = 20
BAD_ACCOUNT, GOOD_ACCOUNT = "62000000002", "62000000001"


def wait_for_input(outbox: Path) -> None:
    deadline = time.monotonic() + 30
    while not any(outbox.glob("INPUT.*")):
        if time.monotonic() > deadline:
            raise RuntimeError("`watch` sent nothing.")
        time.sleep(0.002)


def resubmission_seconds(site: Site, round: int) -> float:
    """The first of ten requests has a bad account, which takes the other nine down."""
    path = site.folder / "payments.csv"
    with path.open("w") as out:
        print("id,kind,account_name,branch_code,account_number,amount,reference,request", file=out)
        for number in range(100):
            id, account = f"P{round}-{number}", GOOD_ACCOUNT if number else BAD_ACCOUNT
            print(f"{id},eft,A Naidoo,250655,{account},19.99,{id},R{number // 10}", file=out)
    site.output("import", path)
    wait_for_input(site.bank.inbox)
    start = time.perf_counter()
    site.bank.process()
    wait_for_input(site.bank.inbox)
    seconds = time.perf_counter() - start
    site.bank.process()
    return seconds


def measure() -> dict[str, str]:
    with Site() as site:
        site.bank.refuse_account(BAD_ACCOUNT)
        with subprocess.Popen(
            [*COMMAND, "watch"], env=site.environment(), stdout=subprocess.DEVNULL
        ) as watch:
            try:
                times = [resubmission_seconds(site, round) for round in range(ROUNDS)]
            finally:
                watch.terminate()
    figure = f"median {statistics.median(times):.2f} s, slowest {max(times):.2f} s of {ROUNDS}"
    return {"from a rejection to the next INPUT": figure}
