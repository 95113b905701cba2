"""The full day on a PostgreSQL server of its own, with the settings that a new one has."""

from benchmarks.day import quick_commands, seconds, work_a_day
from benchmarks.measuring import Site
from tests.support.servers import PostgresServer


class DurableServer(PostgresServer):
    def command(self) -> list[object]:
        # The tests' server does not wait for the disk.
        return [*super().command(), "-c", "fsync=on"]


def measure() -> dict[str, str]:
    with DurableServer() as server, Site() as site:
        site.settings["database"] = server.create_database()
        costs = work_a_day(site, 999, 1000)
        return {f"999,000 payments: {step}": str(cost) for step, cost in costs.items()} | {
            "the full day": f"{seconds(costs):.1f} s",
            "idle, on the full ledger": quick_commands(site),
        }
