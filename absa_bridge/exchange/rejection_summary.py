"""Says whom the bank rejected, why, and what becomes of the other payments."""

import json
from collections import Counter
from datetime import datetime

from sqlalchemy import select

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.departure import departure
from absa_bridge.ledger.profiles import profile_row
from absa_bridge.ledger.tables import events, payments, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.text import NAMED, first_few, plural

_MOVES = ("payment.rejected", "payment.pending", "payment.held")


class RejectionSummary:
    """Make it just before a REPLY is applied: it reads what follows in the audit trail."""

    def __init__(self, tx: Transaction, bridge: Bridge, profile: str) -> None:
        self.tx, self.bridge, self.profile = tx, bridge, profile
        self._start = tx.last_event
        self._requests: dict[str, None] = {}
        self._faults: list[str] = []
        self._again: Counter[str] = Counter()
        self._held = 0
        self._why_held = ""

    def read(self) -> None:
        """After the rejected sets' payments have moved, and before anything else moves any."""
        moves = (
            select(events.c.kind, events.c.data, requests.c.name, requests.c.kind, payments.c.id)
            .join_from(events, requests, requests.c.pk == events.c.request_pk)
            .outerjoin(payments, payments.c.pk == events.c.payment_pk)
            .where(events.c.pk > self._start, events.c.kind.in_(_MOVES))
            .order_by(events.c.pk)
        )
        for event, text, request, kind, id in self.tx.execute(moves):
            data = json.loads(text)
            if event == "payment.pending":
                self._again[kind] += data["count"]
                continue
            self._requests[request] = None
            if event == "payment.held":
                self._held += data["count"]
                self._why_held = self._why_held or data["reason"]["text"]
            else:
                self._faults.append(f"{id}, {data['reason']['text'].lower()}")

    def cause(self) -> list[str]:
        if not self._faults:
            return [self._why_held] if self._why_held else []
        count = "one account" if len(self._faults) == 1 else plural(len(self._faults), "account")
        named = "; ".join(self._faults[:NAMED]) + (" and more" if len(self._faults) > NAMED else "")
        return [f"The bank rejected {first_few(list(self._requests))} because of {count} ({named})."]

    def rest(self) -> list[str]:
        """Last, because the REPLY may halt the profile."""
        by_time: Counter[str] = Counter()
        for kind, count in self._again.items():
            by_time[self._when(kind)] += count
        opening = "The other " if self._faults and len(by_time) == 1 and not self._held else ""
        sentences = [
            f"{opening}{plural(count, 'payment')} {'goes' if count == 1 else 'go'} again {when}."
            for when, count in by_time.items()
        ]
        if self._held:
            verb = "is" if self._held == 1 else "are"
            sentences.append(
                f"{plural(self._held, 'payment')} {verb} held for a person to release or cancel."
            )
        return sentences

    def _when(self, kind: str) -> str:
        if profile_row(self.tx.conn, self.profile).halted:
            return "once the halt is lifted"
        leaving = departure(self.bridge, self.profile, kind, None, self.tx.now)
        return _from_now(leaving.leaves_at, self.tx.now) if leaving else "once the service has hours"


def _from_now(moment: datetime, now: datetime) -> str:
    if moment <= now:
        return "now"
    day = {0: "today", 1: "tomorrow"}.get((moment.date() - now.date()).days, f"on {moment:%a %Y-%m-%d}")
    return f"{day} at {moment:%H:%M}"
