"""An office that has payouts and no profile, with the bank that takes them."""

import json
from contextlib import contextmanager

from sqlalchemy import select

from absa_bridge.ledger.tables import events
from absa_bridge.simulator.payout_bank import PayoutBank

API_KEY = "zq7/Xw9+Kv2Lm4Np6Rt8"
IBAN = "DE89370400440532013000"


def payout(id, **changes):
    """A row whose reference is its id, which is how the bank's record names it."""
    return {"id": id, "iban": IBAN, "amount_cents": 1999, "currency": "EUR", "reference": id} | changes


@contextmanager
def open_desk(office, monkeypatch):
    monkeypatch.setenv("PAYOUTS_API_KEY", API_KEY)
    with PayoutBank(API_KEY, lambda: office.now) as bank:
        del office.settings["profiles"]
        office.settings["payouts"] = {"base_url": bank.url, "api_key_env": "PAYOUTS_API_KEY"}
        yield Desk(office, bank)


class Desk:
    def __init__(self, office, bank):
        self.office, self.bank = office, bank

    def queue(self, *rows, exit=0):
        rows = [payout(row) if isinstance(row, str) else row for row in rows]
        return self.office("payouts", "import", self.office.csv(*rows), exit=exit)

    def run(self, exit=0):
        return self.office("payouts", "run", exit=exit)

    def payouts(self):
        return {one["id"]: one for one in self.office.json("payouts", "list")}

    def statuses(self):
        return {id: one["status"] for id, one in self.payouts().items()}

    def paid(self):
        return [one.reference for one in self.bank.created]

    def keys(self):
        return [request.headers["idempotency-key"] for request in self.bank.requests]

    def item(self):
        (item,) = self.office.attention()
        return item["text"]

    def events(self):
        with self.office.bridge().ledger.read() as conn:
            return [(row.kind, json.loads(row.data)) for row in conn.execute(select(events).order_by("pk"))]
