"""Moments at which a command has durable work to do, and how each story must end whatever befalls it."""

from itertools import product
from typing import NamedTuple

from tests.safety.crash_points import dying_after
from tests.support.office import payment

BAD_ACCOUNT = "666"
ROWS = [
    payment("A1", request="A"),
    payment("B1", request="B"),
    payment("B2", request="B", account_number=BAD_ACCOUNT),
    payment("C1", request="C"),
    payment("D1", request="D", kind="debit_order"),
]
ACCEPTED = {"A1": "accepted", "B1": "accepted", "B2": "rejected", "C1": "accepted", "D1": "accepted"}


class Scene(NamedTuple):
    command: tuple
    ending: dict


def sending(world):
    """Four requests are due. The bank will refuse one payment, and with it two sets."""
    world.bank.refuse_account(BAD_ACCOUNT)
    world.queue(*ROWS)
    return Scene(("run",), ACCEPTED)


def applying(world):
    """That REPLY is in the inbox. The run must accept, reject, roll back and send again."""
    sending(world)
    world.run()
    world.judge.serve()
    return Scene(("run",), ACCEPTED)


def reconciling(world):
    """An OUTPUT with an unpaid and the day's STATEMENT are in the inbox."""
    sending(world)
    world.exchange()
    world.bank.return_payment(world.bank.paid[0], "012")
    world.judge.deliver(world.bank.output(), "OUTPUT")
    world.judge.deliver(world.bank.statement(world.office.now.date()), "STATEMENT")
    return Scene(("run",), dict.fromkeys(ACCEPTED, "settled") | {"A1": "rejected", "B2": "rejected"})


def voiding(world):
    """A file was uploaded and never renamed, and the bank has closed."""
    sending(world)
    die_at(world, ("before", "name INPUT in the outbox"))
    world.office.now = world.office.now.replace(hour=16)
    return Scene(("run",), ACCEPTED)


def die_at(world, point):
    start = world.snapshot()
    with dying_after(1000) as points:
        world.run()
    world.rewind(start)
    with dying_after(points.index(point)):
        world.run()


def carry_on(world, *, bank_first=False, after_closing=False):
    """Cron runs again, at once or after closing time, and then until all is done."""
    world.judge.look()
    if bank_first:
        world.judge.serve()
    if after_closing:
        world.office.now = world.office.now.replace(hour=16)
        assert world.run() == [], "a file went after closing time"
        world.judge.serve()
        world.next_morning()
    world.exchange()


def carry_on_in_every_way(world, scene, *, vary=True):
    """Before and after closing time, and with the bank coming in between if it has a file."""
    aftermath = world.snapshot() if vary else None
    ways = product({False, vary and bool(world.judge.waiting())}, {False, vary})
    for count, (bank_first, after_closing) in enumerate(ways):
        if count:
            world.rewind(aftermath)
        carry_on(world, bank_first=bank_first, after_closing=after_closing)
        world.check_ended(scene.ending)
