"""What an operator does to the stop list: read it, add an account, and remove one.

All profiles share the list, so it is only for those who see them all.
"""

from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import NotFound, Refused
from absa_bridge.ledger.in_spans import IN_SPAN
from absa_bridge.ledger.key_ranges import request_span
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import Request, payments, requests, stopped_accounts, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments import fields
from absa_bridge.payments.guards import GuardCheck
from absa_bridge.payments.stop_list import (
    ANY_BRANCH,
    IN_FORCE,
    Stop,
    debit_orders_sent,
    lift_stop,
    put_stops,
    stops_in_force,
)
from absa_bridge.remedies import Action
from absa_bridge.text import mask

_IS_DEBIT_ORDER = requests.c.kind == "debit_order"


class Added(NamedTuple):
    stop: Stop
    held: list[str]
    """Ids of the account's debit orders that wait."""
    in_flight: list[str]
    """Ids of those in a file that the bank has not answered. The stop is too late if that file has left."""
    enforced: bool
    """False if the settings turn the stop list off."""


class Removed(NamedTuple):
    stops: list[Stop]
    held: list[str]
    """Ids of the account's debit orders that wait. Lifting a stop collects nothing by itself."""


def list_stops(bridge: Bridge, actor: Actor, account_number: str | None = None) -> list[Stop]:
    _require(bridge, actor, Right.READ)
    numbers = None if account_number is None else [_account(account_number, None)[0]]
    with bridge.ledger.read() as conn:
        return stops_in_force(conn, numbers)


def page_of_stops(bridge: Bridge, actor: Actor, skip: int, limit: int) -> list[Stop]:
    """Newest first."""
    _require(bridge, actor, Right.READ)
    found = select(*stopped_accounts.c[Stop._fields]).where(IN_FORCE)
    found = found.order_by(stopped_accounts.c.date.desc().nulls_last(), *stopped_accounts.primary_key)
    with bridge.ledger.read() as conn:
        return all_rows(conn, Stop, found.offset(skip).limit(limit))


def add_stop(
    bridge: Bridge, actor: Actor, account_number: str, branch_code: str | None, reason: str
) -> Added:
    """Without a branch code, it stops that account number at every branch."""
    _require(bridge, actor, Right.CHANGE)
    account = _account(account_number, branch_code)
    guards = bridge.settings.guards
    with bridge.ledger.write(actor) as tx:
        stop = Stop(*account, tx.now.date(), actor=actor.name, note=reason)
        if not put_stops(tx, [stop]):
            raise Refused(
                f"{describe_account(*account)} is on the stop list already.", code="already_stopped"
            )
        tx.record_action("stops add", reason, f"Added to the stop list: {describe_account(*account)}")
        checks: dict[str, GuardCheck] = {}
        for request in all_rows(
            tx.conn, Request, select(requests).where(_IS_DEBIT_ORDER, has_any("pending"))
        ):
            guard_check = checks.setdefault(request.profile, GuardCheck(tx, guards, request.profile))
            guard_check.against_stops(request.kind, request_span(request.pk, request.size))
        return Added(stop, _held(tx, *account), _in_flight(tx, *account), guards.stopped_accounts)


def remove_stop(
    bridge: Bridge, actor: Actor, account_number: str, branch_code: str | None, reason: str
) -> Removed:
    """Without a branch code, the number must be on the list once: two banks can use one number."""
    _require(bridge, actor, Right.OVERRULE)
    number, branch = _account(account_number, branch_code)
    with bridge.ledger.write(actor) as tx:
        stops = stops_in_force(tx.conn, [number])
        if branch != ANY_BRANCH:
            stops = [stop for stop in stops if stop.branch_code in (branch, ANY_BRANCH)]
        if not stops:
            raise NotFound(f"{describe_account(number, branch)} is not on the stop list.", code="not_stopped")
        branches = [stop.branch_code for stop in stops if stop.branch_code != ANY_BRANCH]
        if len(branches) > 1:
            raise Refused(
                f"Account {mask(number)} is stopped at branches {', '.join(branches)}. Say which is meant.",
                code="several_branches",
                actions=[Action("Remove one", "stops remove", "ACCOUNT --branch-code CODE --reason TEXT")],
            )
        for stop in stops:
            lift_stop(tx, stop)
            text = f"Removed from the stop list: {describe_account(*stop[:2])} ({stop.reason})"
            tx.record_action("stops remove", reason, text)
        return Removed(stops, _held(tx, number, branch))


def describe_account(number: str, branch: str) -> str:
    return f"Account {mask(number)} at {f'branch {branch}' if branch else 'any branch'}"


def _account(account_number: str, branch_code: str | None) -> tuple[str, str]:
    number = fields.typed(fields.account_number, "account number", account_number).lstrip("0")
    if branch_code is None:
        return number, ANY_BRANCH
    return number, fields.typed(fields.branch_code, "branch code", branch_code)


def _require(bridge: Bridge, actor: Actor, right: Right) -> None:
    actor.require(right)
    for profile in bridge.settings.profiles:
        actor.require_profile(profile)


def _on(number: str, branch: str) -> ColumnElement[bool]:
    same = func.ltrim(payments.c.account_number, "0") == number
    return same if branch == ANY_BRANCH else same & (payments.c.branch_code == branch)


def _held(tx: Transaction, number: str, branch: str) -> list[str]:
    ids = select(payments.c.id).where(IN_SPAN, payments.c.status == "held", _on(number, branch))
    waiting = select(requests.c.pk, requests.c.size).where(_IS_DEBIT_ORDER, has_any("held"))
    spans = [request_span(*request) for request in tx.execute(waiting)]
    return sorted(id for first, last in spans for id in tx.conn.scalars(ids, {"first": first, "last": last}))


def _in_flight(tx: Transaction, number: str, branch: str) -> list[str]:
    sent = debit_orders_sent(tx.conn, transmissions.c.ended_at.is_(None), _on(number, branch))
    return sorted(payment.id for _, _, payment in sent)
