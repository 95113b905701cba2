"""Unpaids that are scattered over a full day, and sending a fifth of them again."""

from benchmarks.day import EACH, UNPAID_REASONS, full_day, seconds, send_and_apply, work_a_day
from benchmarks.measuring import scaled


def measure() -> dict[str, str]:
    day = full_day()
    site, unpaids = day.site, len(day.site.bank.state.returns)
    site.next_weekday()
    site.bank.send_output()
    applying = site.time("run")
    if (rejected := site.count("rejected")) != unpaids:
        raise RuntimeError(f"{rejected} payments came back, not {unpaids}.")

    site.next_weekday()
    queuing = site.time("retry", "--code", UNPAID_REASONS[0], "--reason", "Funded", "--yes")
    count = site.count("pending")
    again = {"retry": queuing} | send_and_apply(site, count)
    fresh = work_a_day(site, scaled(20), EACH, day=3)
    sending, all_steps = again["send"].seconds / fresh["send"].seconds, seconds(again) / seconds(fresh)
    return {
        f"An OUTPUT of {unpaids:,} scattered unpaids": f"{applying}, {day.over_floor(applying.seconds)}",
        **{f"{count:,} scattered retries: {step}": str(cost) for step, cost in again.items()},
        **{f"{scaled(20) * EACH:,} fresh payments: {step}": str(cost) for step, cost in fresh.items()},
        "Retries over fresh payments": f"{sending:.2f} times to send, {all_steps:.2f} for all three steps",
    }
