"""The full day on a PostgreSQL server of its own, with the settings that a new one has."""

from benchmarks.day import TURNS, full_day, in_words, median_of, quick_commands, take_turn
from benchmarks.measuring import Site
from tests.support.servers import PostgresServer


class DurableServer(PostgresServer):
    def command(self) -> list[object]:
        # The tests' server does not wait for the disk.
        return [*super().command(), "-c", "fsync=on"]


def measure() -> dict[str, str]:
    on_sqlite, turns = full_day(), []
    for _ in range(TURNS):
        with DurableServer() as server, Site() as site:
            site.settings["database"] = server.create_database()
            turns.append(take_turn(site))
            idle = quick_commands(site)
    median = median_of(turns)
    times = median.ratio / on_sqlite.median.ratio
    return {f"{on_sqlite.payments:,} payments: {step}": str(cost) for step, cost in median.costs.items()} | {
        "The full day on PostgreSQL": f"{in_words(turns)}, {times:.2f} times SQLite's",
        "Idle, on the full ledger": idle,
    }
