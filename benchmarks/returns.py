"""Unpaids that are scattered over a full day, and sending a fifth of them again."""

from benchmarks.day import EACH, REQUESTS, UNPAID_REASONS, full_day, send_and_apply, time_floor, work_a_day
from benchmarks.measuring import Cost, scaled


def measure() -> dict[str, str]:
    day = full_day()
    site, unpaids = day.site, len(day.site.bank.state.returns)
    site.next_weekday()
    site.bank.send_output()
    applying = site.time("run")
    times = applying.seconds / time_floor(site).seconds
    if (rejected := site.count("rejected")) != unpaids:
        raise RuntimeError(f"{rejected} payments came back, not {unpaids}.")

    site.next_weekday()
    queuing = site.time("retry", "--code", UNPAID_REASONS[0], "--reason", "Funded", "--yes")
    count = site.count("pending")
    again = {"retry": queuing} | send_and_apply(site, count)
    fresh = work_a_day(site, scaled(20), EACH, day=3)
    spread = work_a_day(site, scaled(REQUESTS), 20, day=4)
    return {
        f"An OUTPUT of {unpaids:,} scattered unpaids": f"{applying}, {times:.2f} times the floor",
        **{f"{count:,} scattered retries: {step}": str(cost) for step, cost in again.items()},
        f"Sending them, over fresh ones in {scaled(20)} requests": _over(again["send"], fresh["send"]),
        f"Sending them, over fresh ones in {scaled(REQUESTS)} requests": _over(again["send"], spread["send"]),
    }


def _over(retries: Cost, fresh: Cost) -> str:
    return f"{retries.seconds:.2f} s over {fresh.seconds:.2f} s, {retries.seconds / fresh.seconds:.2f} times"
