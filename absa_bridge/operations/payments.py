"""Listing and showing payments, and holding, releasing, cancelling and retrying them."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.ledger import payment_queries
from absa_bridge.ledger.payment_queries import Filter, Json, as_json, find_payment
from absa_bridge.ledger.source_files import source_of_payment

# The others import the actions when they are called, so that `show` starts quickly.
if TYPE_CHECKING:
    from absa_bridge.payments.actions import ActionResult
    from absa_bridge.payments.selection import PaymentAction, Selection

CORRECTABLE = ("account_number", "branch_code", "account_type")


@contextmanager
def list_payments(bridge: Bridge, actor: Actor, wanted: Filter) -> Iterator[Iterator[Json]]:
    """In the order received or, for a search, newest first."""
    actor.require(Right.READ)
    wanted = replace(wanted, profile=_profile(bridge, actor, wanted.profile))
    with bridge.ledger.read() as conn:
        yield map(payment_queries.as_listed, _lister(wanted)(conn, wanted, actor.profiles))


def total_of_payments(bridge: Bridge, actor: Actor, wanted: Filter) -> dict[str, tuple[int, int]]:
    """The count and cents of each kind, over all that `list_payments` gives. A search has no total."""
    actor.require(Right.READ)
    if wanted.search is not None:
        return {}
    wanted = replace(wanted, profile=_profile(bridge, actor, wanted.profile))
    with bridge.ledger.read() as conn:
        return payment_queries.list_totals(conn, wanted, actor.profiles)


def page_of_payments(bridge: Bridge, actor: Actor, wanted: Filter, *, after: int, limit: int) -> Json:
    """`after` is the last page's `next_cursor`. A profile that has left the settings can still be listed."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        found = _lister(wanted)(conn, wanted, actor.profiles, after=after, size=limit + 1)
        return payment_queries.as_page(list(islice(found, limit + 1)), limit)


def show_payment(bridge: Bridge, actor: Actor, id: str) -> Json:
    """With the file that it was imported from, and its history."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        payment = find_payment(conn, id, actor.profiles)
        source = source_of_payment(conn, payment.request_pk, payment.pk)
        return as_json(payment) | {"source": source, "history": payment_queries.history(conn, payment)}


def change_payments(
    bridge: Bridge,
    actor: Actor,
    action: "PaymentAction",
    selection: "Selection",
    reason: str,
    *,
    corrections: Mapping[str, str] | None = None,
    day: dt.date | None = None,
    dry_run: bool = False,
) -> "ActionResult":
    """Holds, releases, cancels or retries, all or none. A dry run does the same work and stores nothing.

    `corrections` are for a retry of one payment, and `day` for any retry. The right that a release takes
    depends on each hold's cause.
    """
    from absa_bridge.exchange.unfinished_inputs import void_before_stopping
    from absa_bridge.payments import actions, fields
    from absa_bridge.payments.approval import efts

    if action != "release" or not (actor.may(Right.OVERRULE) or actor.may(Right.OPERATE)):
        actor.require(Right.CHANGE)
    if corrections and (action != "retry" or len(selection.ids) != 1):
        raise InvalidInput("Details are corrected in a retry of one payment at a time.", code="one_at_a_time")
    if action != "retry" and (day or selection.code is not None):
        raise InvalidInput("Only a retry takes a date or a reason's code.", code="only_for_retry")
    if selection.code is not None:
        selection = replace(selection, code=fields.unpaid_code(selection.code))
    details = _corrected(corrections or {})
    selection = replace(selection, profile=_profile(bridge, actor, selection.profile))
    guards = bridge.settings.guards
    with bridge.ledger.write(actor) as tx:
        if dry_run:
            tx.discard()
        if action == "release":
            result = actions.release(tx, selection, reason, guards)
            return result._replace(waiting=efts.released(tx, bridge.settings, result.spans))
        if action == "retry":
            result = actions.retry(tx, selection, reason, guards, details, day)
            return result._replace(waiting=efts.needs_approval_again(tx, bridge.settings, result.spans))
        if not (selection.ids or selection.item):
            void_before_stopping(bridge, tx, action, selection)
        return {"hold": actions.hold, "cancel": actions.cancel}[action](tx, selection, reason)


def cancel_payment(bridge: Bridge, actor: Actor, id: str, reason: str) -> Json:
    """Gives the payment. Cancelling it again changes nothing, so a program may repeat the call."""
    from absa_bridge.payments import actions
    from absa_bridge.payments.selection import Selection

    actor.require(Right.CHANGE)
    with bridge.ledger.write(actor) as tx:
        if find_payment(tx.conn, id, actor.profiles).status != "cancelled":
            actions.cancel(tx, Selection(ids=[id]), reason)
        return as_json(find_payment(tx.conn, id))


def _lister(wanted: Filter) -> Callable[..., Iterator[payment_queries.PaymentView]]:
    if wanted.search is None:
        return payment_queries.list_payments
    from absa_bridge.payments.search import search_payments

    return search_payments


def _profile(bridge: Bridge, actor: Actor, name: str | None) -> str | None:
    if not name:
        return name
    actor.require_profile(name)
    return bridge.settings.pick_profile(name)


def _corrected(given: Mapping[str, str]) -> dict[str, object]:
    from absa_bridge.payments import fields

    if others := sorted(set(given) - set(CORRECTABLE)):
        raise InvalidInput(f"A retry cannot correct {', '.join(others)}.", code="not_correctable")
    return {name: fields.typed(getattr(fields, name), name, text) for name, text in given.items()}
