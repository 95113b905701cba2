"""The people at the client. Some ask the bank before they act, and some do not."""

from absa_bridge.actors import SYSTEM, shell_user
from absa_bridge.errors import Refused
from absa_bridge.exchange import recovery
from absa_bridge.operations import in_flight, stops
from absa_bridge.operations.numbers import set_numbers
from absa_bridge.payments import actions
from absa_bridge.payments.selection import Selection

WHY = "An operator said so"


class Operators:
    """They make one mistake at a time: without asking the bank what it paid, they may raise the numbers or
    release payments, but never both. The two together pay twice, and no client can prevent that.
    """

    def __init__(self, world, ids):
        self.world, self.bridge = world, world.bridge
        self.ids = ids
        """What the business wants paid. They never release anything else, such as a look-alike."""
        self.cancelled = set()
        self.unasked = None
        """"raised" or "released", until they next ask the bank."""

    @property
    def judge(self):
        return self.world.judge

    def having(self, *statuses):
        return [id for id, status in self.world.statuses().items() if status in statuses and id in self.ids]

    def act(self, action, ids):
        if ids:
            with self.bridge.ledger.write(shell_user()) as tx:
                guards = [self.bridge.settings.guards] if action == "release" else []
                getattr(actions, action)(tx, Selection(ids), WHY, *guards)
        if action == "cancel":
            self.cancelled.update(ids)

    def retry(self, id, corrections):
        self.judge.allow_retry(id)
        with self.bridge.ledger.write(shell_user()) as tx:
            actions.retry(tx, Selection([id]), WHY, self.bridge.settings.guards, corrections)

    def give_up(self):
        """`in-flight lost`, which is a mistake if the bank has the file."""
        (flight,) = self.world.flights()
        in_flight.give_up(self.bridge, SYSTEM, "main", WHY)
        self.judge.unanswered.discard(flight.reference)
        copies = [offer for offer in self.judge.copies_of(flight.reference) if offer.waiting or offer.verdict]
        for offer in copies:
            self.judge.mislead(offer.payments)
        return bool(copies)

    def resend(self):
        self.world.office.wait(seconds=1)
        in_flight.resend(self.bridge, SYSTEM, "main", WHY)
        (offer,) = self.judge.look(resent=True)
        mistaken = any(other.waiting or other.verdict for other in self.judge.copies_of(offer.reference)[:-1])
        if mistaken:
            self.judge.mislead(offer.payments)
        return mistaken

    def take_the_banks_numbers(self):
        transmission, services = self.world.banks_numbers()
        for kind, (generation, sequence) in services.items():
            numbers = {"transmission": transmission, "generation": generation, "sequence": sequence}
            set_numbers(self.bridge, SYSTEM, "main", WHY, kind=kind, **numbers)

    def settle_the_flight(self):
        """Asks the bank about the file in flight, and acts on the true answer. Returns what they did."""
        for offer in self.judge.waiting():
            self.judge.answer(offer)
        (flight,) = self.world.flights()
        answered = [offer for offer in self.judge.copies_of(flight.reference) if offer.verdict]
        if not answered and flight.state == "sent":
            self.give_up()
            return "lost"
        if flight.state == "sent" and any(offer.wholly_accepted for offer in answered):
            in_flight.take_as_accepted(self.bridge, SYSTEM, "main", WHY)
            self.judge.unanswered.discard(flight.reference)
            return "accepted"
        for offer in answered:
            self.judge.deliver_reply(offer)
        self.world.run()
        return "REPLY sent again" if answered else "run again"

    def put_right(self):
        """Asks the bank for everything, and then lets go only what it has not paid."""
        for _ in range(30):
            if not self.world.flights():
                break
            self.settle_the_flight()
        for offer in self.judge.waiting():
            self.judge.answer(offer)
        self.act("cancel", [id for id in self.having("pending", "held") if id in self.judge.used_up()])
        self.take_the_banks_numbers()
        for stop in stops.list_stops(self.bridge, SYSTEM):
            stops.remove_stop(self.bridge, SYSTEM, stop.account_number, stop.branch_code, "A new mandate")
        self.act("release", self.having("held"))
        self.unasked = None
        self.judge.misled = False
        self.judge.excused.clear()
        self.judge.unanswered.clear()

    def recover(self):
        for _ in range(100):
            try:
                return recovery.recover(self.bridge, SYSTEM, "main", WHY)
            except Refused:
                self.settle_the_flight()
        raise AssertionError("`recover` never comes to an end")
