"""Each list and detail page of the console, with the full day in the ledger."""

import html
import re
import statistics
import subprocess
import time

import httpx

from absa_bridge.actors import Role
from benchmarks.day import EACH, full_day, write_payments
from benchmarks.measuring import Site
from benchmarks.rest import HOST, listening

PASSWORD = "for the benchmark"
PAGES = [
    "/",
    "/attention",
    "/import",
    "/approvals",
    "/requests",
    "/requests?name=R1-7",
    "/requests/1",
    "/payments",
    "/payments?status=rejected",
    "/payments?status=cancelled",
    "/payments?kind=debit_order",
    "/payments?account=1234567890",
    "/payments?search=Naidoo",
    "/payments?search=nobody",
    "/payments?search=P1-0000007",
    "/payments?from=2020-01-01&to=2020-01-31",
    "/payments/P1-0000007",
    "/unpaids",
    "/unpaids?code=012&open=yes",
    "/stops",
    "/cash",
    "/cash/receipts",
    "/reconciliation",
    "/bank-files",
    "/bank-files/1",
    "/bank-files/link",
    "/audit",
    "/audit?kind=request",
    "/audit?by=nobody",
    "/audit/settings",
    "/admin",
]
# The first such link on a list leads to a detail page.
DETAILS = {"/attention": r"/attention/[^?\"]+", "/approvals": r"/approvals/\d+"}


def prepare(site: Site) -> None:
    """The day's unpaids have come back, and one request waits for approval."""
    if site.bank.state.returns:
        site.next_weekday()
        site.bank.send_output()
        site.output("run")
    site.settings["approvals"] = [{"above": 0, "approvers": 1}]
    write_payments(site.folder / "payments.csv", 1, EACH, day=99)
    site.output("import", site.folder / "payments.csv")
    adding = [*site.command, "users", "add", "anna", *(f"--role={role}" for role in Role), "--password-stdin"]
    subprocess.run(adding, input=PASSWORD, text=True, env=site.environment(), capture_output=True, check=True)


def milliseconds(client: httpx.Client, path: str) -> float:
    """The median of five, after one that compiles the template."""
    times = []
    for _ in range(6):
        started = time.perf_counter()
        client.get(path).raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times[1:])


def measure() -> dict[str, str]:
    site = full_day().site
    prepare(site)
    with (
        listening(site, [*site.command, "serve", "--port"]) as port,
        httpx.Client(base_url=f"http://{HOST}:{port}", trust_env=False, timeout=120) as client,
    ):
        token = re.findall(r'name="csrf_token" value="(\w+)"', client.get("/login").text)[0]
        client.post("/login", data={"csrf_token": token, "username": "anna", "password": PASSWORD})
        details = [re.findall(f'href="({link})"', client.get(path).text)[0] for path, link in DETAILS.items()]
        times = {path: milliseconds(client, path) for path in [*PAGES, *map(html.unescape, details)]}
    del site.settings["approvals"]
    slowest = max(times, key=times.__getitem__)
    return {f"`{path}`": f"{taken:.0f} ms" for path, taken in times.items()} | {
        f"{len(times)} pages: the median, and the slowest": (
            f"{statistics.median(times.values()):.0f} ms, and {times[slowest]:.0f} ms for `{slowest}`"
        )
    }
