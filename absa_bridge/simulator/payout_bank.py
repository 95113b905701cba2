"""A stand-in for the bank that takes payouts over REST. Tests judge by its `created`."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from absa_bridge.clock import Clock, real_time
from absa_bridge.simulator.http_server import JsonServer, Reply, Request

MEMORY = timedelta(days=7)
KEY_LENGTH = 64
FIELDS = {"iban": str, "amount": int, "currency": str, "reference": str}


@dataclass(frozen=True)
class CreatedPayout:
    id: str
    key: str | None
    at: datetime
    iban: str
    amount: int
    currency: str
    reference: str


class PayoutBank(JsonServer):
    def __init__(self, api_key: str, now: Clock = real_time, port: int = 0) -> None:
        super().__init__(self._create, port)
        self.api_key = api_key
        self.now = now
        self.created: list[CreatedPayout] = []
        self._by_key: dict[str | None, CreatedPayout] = {}

    def _create(self, request: Request) -> Reply:
        if request.path != "/v1/payouts":
            return Reply(404, {"error": "no such path"})
        if request.headers.get("authorization") != f"Bearer {self.api_key}":
            return Reply(401, {"error": "wrong key"})
        key = request.headers.get("idempotency-key")
        if key and len(key) > KEY_LENGTH:
            return Reply(400, {"error": "the Idempotency-Key is too long"})
        payout = self._by_key.get(key) if key else None
        if payout is None or self.now() - payout.at >= MEMORY:
            fields = _fields(request)
            if fields is None:
                return Reply(422, {"error": f"give {', '.join(FIELDS)}"})
            payout = CreatedPayout(f"po_{len(self.created) + 1:06}", key, self.now(), **fields)
            self.created.append(payout)
            self._by_key[key] = payout
        return Reply(201, {"id": payout.id})


def _fields(request: Request) -> dict[str, Any] | None:
    try:
        fields = request.json()
    except ValueError:
        return None
    if isinstance(fields, dict) and {name: type(value) for name, value in fields.items()} == FIELDS:
        return fields
    return None
