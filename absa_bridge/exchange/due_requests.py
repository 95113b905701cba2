"""Says why a profile has nothing to send just now."""

from sqlalchemy import func, select

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.counters import clock_is_behind, read_counter
from absa_bridge.exchange.enquiry_builder import due_enquiries, has_pending
from absa_bridge.exchange.enquiry_hours import why_no_enquiries
from absa_bridge.exchange.restored import forgotten
from absa_bridge.exchange.sequencer import action_date
from absa_bridge.exchange.verified_payments import awaits_verification
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.profiles import in_flight, profile_row
from absa_bridge.ledger.tables import requests
from absa_bridge.payments.approval.efts import waiting_requests
from absa_bridge.text import KIND_NOUNS
from absa_bridge.verification.store import counted


def why_nothing_goes(bridge: Bridge, name: str) -> str:
    now = bridge.clock()
    services = bridge.settings.profiles[name].services
    waiting = select(
        requests.c.kind, func.min(func.coalesce(requests.c.deferred_to, requests.c.waiting_since))
    )
    waiting = waiting.where(requests.c.profile == name, has_any("pending")).group_by(requests.c.kind)
    reasons = []
    with bridge.ledger.read() as conn:
        profile = bridge.settings.profiles[name]
        if why := forgotten(bridge, conn) or clock_is_behind(conn, name, profile, now.date()):
            return why
        if halted := profile_row(conn, name).halted:
            return f"The profile is halted. {halted}"
        if flight := in_flight(conn, name):
            return f"Transmission {flight.number} is in flight ({flight.state})."
        for kind, first_due in conn.execute(waiting).all():
            noun = KIND_NOUNS[kind]
            if kind not in services:
                reasons.append(f"The settings have no {kind} service.")
            elif not (hours := bridge.hours(name, kind)).is_open(now):
                opening = hours.next_opening(now)
                reasons.append(
                    f"{kind} is closed" + (f" until {opening:%a %Y-%m-%d %H:%M}." if opening else ".")
                )
            elif first_due > action_date(kind, now.date(), bridge.calendar):
                reasons.append(f"The next {noun} is for {first_due}.")
            elif not read_counter(conn, name, services[kind].user_code).chain(now.date()).room:
                reasons.append(f"{kind} has used up today's sequence numbers.")
            elif any(waiting_requests(bridge, conn, requests.c.profile == name, requests.c.kind == kind)):
                reasons.append(f"The {noun} requests that are due wait for approval, or are held by a guard.")
            elif awaits_verification(bridge, conn, (requests.c.profile == name) & (requests.c.kind == kind)):
                reasons.append(f"The {noun}s that are due wait for their accounts to be verified.")
            else:
                reasons.append(f"No {noun} that is due gets past the guards.")
        if due := due_enquiries(bridge, conn, name, now):
            reasons.append(f"A file of {counted(len(due))} would go.")
        elif has_pending(conn, name):
            reasons.append(f"Enquiries wait, because {why_no_enquiries(bridge, name, now)}.")
    return " ".join(reasons) or "Nothing is pending."
