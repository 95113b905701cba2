"""REST requests a second, and their latency, beside an empty FastAPI route."""

import asyncio
import json
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from benchmarks.measuring import COMMAND, Site

HOST = "127.0.0.1"
CLIENTS = 16
SECONDS = 8

EMPTY_SERVER = """
import sys, uvicorn
from fastapi import FastAPI

app = FastAPI()

@app.post("/v1/requests", status_code=201)
async def nothing():
    return {}

uvicorn.run(app, host=sys.argv[1], port=int(sys.argv[2]), log_level="warning")
"""


class Load:
    """Clients on bare streams, because an HTTP library would take more of the machine than the server."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.numbers = count(1)
        self.created = 0

    def against(self, port: int) -> str:
        started = time.perf_counter()
        answers = asyncio.run(self._all_clients(port, started + SECONDS))
        rate = len(answers) / (time.perf_counter() - started)
        errors = sum(status != 201 for status, _ in answers)
        self.created += len(answers) - errors
        waits = [seconds * 1000 for _, seconds in answers]
        # A stall holds up only one request of each client, which the percentile can miss.
        latency = f"99% within {statistics.quantiles(waits, n=100)[-1]:,.0f} ms, slowest {max(waits):,.0f} ms"
        return f"{rate:,.0f} a second, {latency}, {errors} errors"

    async def _all_clients(self, port: int, until: float) -> list[tuple[int, float]]:
        clients = await asyncio.gather(*(self._client(port, until) for _ in range(CLIENTS)))
        return [answer for answers in clients for answer in answers]

    async def _client(self, port: int, until: float) -> list[tuple[int, float]]:
        reader, writer = await asyncio.open_connection(HOST, port)
        answers = []
        while (started := time.perf_counter()) < until:
            writer.write(self._request())
            head = (await reader.readuntil(b"\r\n\r\n")).lower().split()
            await reader.readexactly(int(head[head.index(b"content-length:") + 1]))
            answers.append((int(head[1]), time.perf_counter() - started))
        writer.close()
        return answers

    def _request(self) -> bytes:
        number = next(self.numbers)
        payee = {"account_name": "A Naidoo", "branch_code": "250655", "account_number": f"62{number:09}"}
        payment = payee | {"id": f"P{number}", "amount": "19.99", "reference": f"INV {number}"}
        body = json.dumps({"id": f"R{number}", "kind": "eft", "payments": [payment]})
        return (
            f"POST /v1/requests HTTP/1.1\r\nHost: {HOST}\r\nAuthorization: Bearer {self.key}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
        ).encode()


@contextmanager
def listening(site: Site, command: list[str]) -> Iterator[int]:
    """Starts a server whose last argument is its port."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*command, str(port)], env=site.environment(), stdout=subprocess.DEVNULL) as server:
        try:
            while not _answers(port):
                if server.poll() is not None:
                    raise RuntimeError("The server did not start.")
                time.sleep(0.1)
            yield port
        finally:
            server.terminate()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _keep_running(site: Site, done: threading.Event) -> None:
    while not done.is_set():
        site.output("run")
        site.bank.process()


def measure() -> dict[str, str]:
    figures = {}
    with Site() as site:
        with listening(site, [sys.executable, "-c", EMPTY_SERVER, HOST]) as port:
            figures[f"Empty FastAPI route, {CLIENTS} clients"] = Load("").against(port)
        load = Load(site.output("keys", "create", "benchmark", "--role", "submit").strip())
        with listening(site, [*COMMAND, "serve", "--port"]) as port, ThreadPoolExecutor() as pool:
            figures[f"POST /v1/requests, {CLIENTS} clients"] = load.against(port)
            done = threading.Event()
            runs = pool.submit(_keep_running, site, done)
            try:
                figures["The same while `run` sends them"] = load.against(port)
            finally:
                done.set()
            runs.result()
        counts = json.loads(site.output("status", "--json"))["payments"]
        if sum(counts.values()) != load.created or counts["pending"] == load.created:
            raise RuntimeError(f"{load.created} requests were acknowledged, but the ledger has {counts}.")
    return figures
