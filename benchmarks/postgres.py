"""The full day on a PostgreSQL server of its own, with the settings that a new one has."""

from benchmarks.day import EACH, REQUESTS, full_day, quick_commands, seconds, work_a_day
from benchmarks.measuring import Site, scaled
from tests.support.servers import PostgresServer


class DurableServer(PostgresServer):
    def command(self) -> list[object]:
        # The tests' server does not wait for the disk.
        return [*super().command(), "-c", "fsync=on"]


def measure() -> dict[str, str]:
    on_sqlite = full_day()
    with DurableServer() as server, Site() as site:
        site.settings["database"] = server.create_database()
        costs = work_a_day(site, scaled(REQUESTS), EACH)
        times = seconds(costs) / seconds(on_sqlite.costs)
        return {f"{on_sqlite.payments:,} payments: {step}": str(cost) for step, cost in costs.items()} | {
            "The full day on PostgreSQL": f"{seconds(costs):.1f} s, {times:.2f} times SQLite's",
            "Idle, on the full ledger": quick_commands(site),
        }
