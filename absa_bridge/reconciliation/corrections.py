"""An attempt went to the account that its payment had then, which `retry` may have corrected since."""

import json
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select

from absa_bridge.ledger.columns import among
from absa_bridge.ledger.tables import events


class Corrections:
    def __init__(self, conn: Connection, keys: Sequence[int] | None = None) -> None:
        """Those of the payments with these keys, or of all."""
        corrected = events.c.kind == "payment.corrected"
        if keys is not None:
            corrected &= among(conn, events.c.payment_pk, keys)
        self._before: dict[int, list[tuple[int, dict[str, str]]]] = defaultdict(list)
        for event in conn.execute(select(events).where(corrected).order_by(events.c.pk.desc())):
            self._before[event.payment_pk].append((event.pk, json.loads(event.data)["before"]))
        self._sent: dict[int, int] = {}
        if self._before:
            sendings = select(events.c.pk, events.c.data).where(events.c.kind == "payment.submitted")
            sendings = sendings.where(events.c.request_pk.in_(select(events.c.request_pk).where(corrected)))
            self._sent = {json.loads(data)["contra"]: pk for pk, data in conn.execute(sendings)}

    def may_concern(self, contra_pk: int) -> bool:
        return contra_pk in self._sent

    def as_sent(self, key: int, contra_pk: int) -> dict[str, str]:
        """The fields that were different when the payment went under this contra, with their values then."""
        fields: dict[str, str] = {}
        for event, before in self._before.get(key, ()) if self.may_concern(contra_pk) else ():
            if event > self._sent[contra_pk]:
                fields |= before
        return fields
