"""How long a REST request waits while a second full day is imported, sent and answered."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks.day import EACH, REQUESTS, full_day, write_payments
from benchmarks.measuring import COMMAND, Site, scaled
from benchmarks.rest import HOST, listening

PAUSE = 0.1


def keep_asking(client: httpx.Client, step: str, done: threading.Event) -> list[float]:
    """Debit orders for a later day, which leave the day's file as it is."""
    waits: list[float] = []
    while not done.wait(PAUSE):
        id = f"{step}-{len(waits)}"
        payee = {"account_name": "A Naidoo", "branch_code": "250655", "account_number": "62000000001"}
        payment = payee | {"id": id, "amount": "19.99", "reference": id}
        request = {"id": id, "kind": "debit_order", "date": "2027-06-01", "payments": [payment]}
        started = time.perf_counter()
        client.post("/v1/requests", json=request).raise_for_status()
        waits.append(time.perf_counter() - started)
    return waits


def beside(site: Site, client: httpx.Client, step: str, *arguments: object) -> str:
    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking, client, step, done)
        try:
            cost = site.time(*arguments)
        finally:
            done.set()
    return f"{max(asking.result()):.2f} s, in a command of {cost.seconds:.1f} s"


def measure() -> dict[str, str]:
    day = full_day()
    site, path = day.site, day.site.folder / "second.csv"
    site.next_weekday()
    write_payments(path, scaled(REQUESTS), EACH, day=2)
    key = site.output("keys", "create", "benchmark", "--role", "submit").strip()
    before = site.count("accepted")
    with (
        listening(site, [*COMMAND, "serve", "--port"]) as port,
        httpx.Client(
            base_url=f"http://{HOST}:{port}",
            headers={"Authorization": f"Bearer {key}"},
            timeout=600,
            trust_env=False,
        ) as client,
    ):
        waits = {"`import`": beside(site, client, "import", "import", path)}
        waits["the `run` that sends"] = beside(site, client, "send", "run")
        site.bank.process()
        waits["the `run` that applies"] = beside(site, client, "apply", "run")
    if (accepted := site.count("accepted") - before) != day.payments:
        raise RuntimeError(f"{accepted} payments were accepted, not {day.payments}.")
    return {f"The longest wait of a REST request beside {step}": wait for step, wait in waits.items()}
