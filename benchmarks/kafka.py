"""Requests a second that `consume` stores from a backlog, on librdkafka's mock cluster."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing

from confluent_kafka import Producer

from benchmarks.measuring import COMMAND, Site

REQUESTS = 5000


def _request(number: int) -> bytes:
    payee = {"account_name": "A Naidoo", "branch_code": "250655", "account_number": f"62{number:09}"}
    payment = payee | {"id": f"P{number}", "amount": "19.99", "reference": f"INV {number}"}
    return json.dumps({"id": f"R{number}", "kind": "eft", "payments": [payment]}).encode()


def _wait_for_more(site: Site, consumer: subprocess.Popen[bytes], than: int) -> tuple[int, float]:
    """How many requests the ledger then has, and the time."""
    with closing(sqlite3.connect(site.folder / "ledger.db")) as ledger:
        while (stored := ledger.execute("SELECT count(*) FROM requests").fetchone()[0]) <= than:
            if consumer.poll() is not None:
                raise RuntimeError("The consumer stopped.")
            time.sleep(0.02)
    return stored, time.perf_counter()


def measure() -> dict[str, str]:
    cluster = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = cluster.list_topics(timeout=30).brokers.values()
    for number in range(REQUESTS):
        cluster.produce("requests", _request(number), str(number))
    cluster.flush()
    with Site() as site:
        topics = {"requests_topic": "requests", "dead_letter_topic": "refused"}
        site.settings["kafka"] = {"bootstrap_servers": f"{broker.host}:{broker.port}", **topics}
        site.output("status")
        with subprocess.Popen(
            [*COMMAND, "consume"], env=site.environment(), stdout=subprocess.DEVNULL
        ) as consumer:
            try:
                # From the first stored request, since joining a group takes some seconds.
                first, started = _wait_for_more(site, consumer, 0)
                last, ended = _wait_for_more(site, consumer, REQUESTS - 1)
            finally:
                consumer.terminate()
    return {"`consume`, requests of one payment": f"{(last - first) / (ended - started):,.0f} a second"}
