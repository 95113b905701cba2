"""Verifying and reporting a full day."""

from benchmarks.day import full_day


def measure() -> dict[str, str]:
    day = full_day()
    site = day.site
    period = ["--from", site.now.date().replace(day=1), "--to", site.now.date()]
    costs = {"`audit verify`": site.time("audit", "verify")}
    for suffix in ("csv", "html", "xlsx", "json"):
        costs[f"`report`, {suffix}"] = site.time("report", *period, "--out", site.folder / f"day.{suffix}")
    return {name: f"{cost}, {day.over_floor(cost.seconds)}" for name, cost in costs.items()}
