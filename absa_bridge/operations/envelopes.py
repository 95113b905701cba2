"""Everything that can be asked of envelopes.

An envelope that is paid through a profile belongs to that profile. Any other belongs to none.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.envelopes import actions, cancellation, intake, queries
from absa_bridge.envelopes.approval import resolved_again, settling_doubts
from absa_bridge.envelopes.bank_calls import find_abandoned
from absa_bridge.envelopes.connectors.absa import requests_of
from absa_bridge.envelopes.recovery import catch_up
from absa_bridge.envelopes.statuses import State, Status
from absa_bridge.envelopes.store import Sum, find_envelope, in_state, named_in, no_such_envelope
from absa_bridge.envelopes.tables import Envelope, Step, disbursements, steps
from absa_bridge.errors import InvalidInput
from absa_bridge.ledger.attention import Item, opened_since
from absa_bridge.ledger.payment_queries import Json
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.payments.all_or_none import ControlTotals
from absa_bridge.readers.cells import BadValue
from absa_bridge.readers.table import ReadOptions


class Page(NamedTuple):
    listed: list[Json]
    next_after: int | None
    """Where the next page starts, if there is one."""


class Outline(NamedTuple):
    """What is known of an envelope at once, whatever its size."""

    envelope: Envelope
    stage: str


class Done(NamedTuple):
    text: str
    """As the audit trail has it."""
    opened: list[Item]
    """After a restore, one answer can bring up the next question."""


def create(bridge: Bridge, actor: Actor, wanted: intake.Declaration) -> bool:
    """False if it is there already."""
    actor.require(Right.SUBMIT)
    actor.require_profile(intake.profile_of_program(bridge.settings, wanted.program))
    return intake.create(bridge, wanted, actor)


def reading_rules(bridge: Bridge, actor: Actor, id: str) -> intake.Rules:
    """How to read the amounts and narratives of disbursements for `add`."""
    return intake.rules_of(bridge.settings, _allowed(bridge, actor, Right.SUBMIT, id))


def add(bridge: Bridge, actor: Actor, id: str, entries: Sequence[intake.Entry]) -> intake.Added:
    """A request's disbursements, all or none."""
    _allowed(bridge, actor, Right.SUBMIT, id)
    return intake.add_entries(bridge, actor, id, entries)


def add_file(
    bridge: Bridge,
    actor: Actor,
    id: str,
    path: Path,
    options: ReadOptions,
    *,
    expect_count: int | None = None,
    expect_total: str | None = None,
    check_only: bool = False,
) -> intake.Added:
    """All or none. `expect_total` is text, because it is read in the envelope's currency."""
    envelope = _allowed(bridge, actor, Right.SUBMIT, id)
    try:
        cents = None if expect_total is None else intake.total_in(envelope.currency, expect_total)
    except BadValue as error:
        raise InvalidInput(f"The expected total {expect_total!r} {error}", code="bad_total") from None
    expected = ControlTotals(expect_count, cents)
    return intake.add_file(bridge, actor, envelope, path, options, expected, check_only=check_only)


def list_envelopes(bridge: Bridge, actor: Actor, *, after: int = 0, limit: int | None = None) -> Page:
    """In the order of their creation."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        found = _visible(bridge, actor, conn, after)
        page = list(islice(found, limit))
        listed = [queries.envelope_json(conn, envelope) for envelope in page]
        return Page(listed, page[-1].pk if next(found, None) else None)


def latest_envelopes(bridge: Bridge, actor: Actor, count: int) -> tuple[list[Json], int]:
    """The last `count`, and how many there are in all."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        found = list(_visible(bridge, actor, conn, 0))
        return [queries.envelope_json(conn, envelope) for envelope in found[-count:]], len(found)


def outlines(bridge: Bridge, actor: Actor, *, before: int | None = None, limit: int) -> list[Outline]:
    """Newest first. The next page is `before` the last one's key."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        found = (one for one in queries.newest_envelopes(conn, before) if _sees(bridge, actor, conn, one))
        return [Outline(one, queries.stage(conn, one)) for one in islice(found, limit)]


def outline(bridge: Bridge, actor: Actor, id: str) -> Outline:
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        envelope = _find(bridge, actor, conn, id)
        return Outline(envelope, queries.stage(conn, envelope))


def totals_of(
    bridge: Bridge,
    actor: Actor,
    id: str,
    only: Sequence[str] = (),
    state: State | None = None,
    batch: int | None = None,
) -> dict[str, Sum]:
    """By status: of the disbursements that are named, or else of those in a state, or else of all."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        envelope = _find(bridge, actor, conn, id)
        if only:
            return queries.totals_by_status(conn, named_in(conn, envelope, only))
        chosen = (
            in_state(envelope.pk, [state], batch) if state else disbursements.c.envelope_pk == envelope.pk
        )
        return queries.totals_by_status(conn, chosen)


def unknown_calls(bridge: Bridge, actor: Actor, id: str) -> list[Step]:
    """The steps whose last call to the bank has no known outcome."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        unknown = select(steps).filter_by(envelope_pk=_find(bridge, actor, conn, id).pk, unknown=True)
        return all_rows(conn, Step, unknown.order_by(steps.c.pk))


def get_envelope(bridge: Bridge, actor: Actor, id: str) -> Json:
    """With its jobs and batches."""
    with show_envelope(bridge, actor, id) as (summary, _):
        return summary


@contextmanager
def show_envelope(
    bridge: Bridge, actor: Actor, id: str, status: Status | None = None
) -> Iterator[tuple[Json, Iterator[Json]]]:
    """The envelope and its disbursements, as they stood at one moment."""
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        envelope = _find(bridge, actor, conn, id)
        listed = map(queries.disbursement_json, queries.list_disbursements(conn, envelope, status))
        yield queries.detailed_json(conn, envelope), listed


def list_disbursements(
    bridge: Bridge, actor: Actor, id: str, status: Status | None, *, after: int, limit: int
) -> Page:
    actor.require(Right.READ)
    with bridge.ledger.read() as conn:
        found = queries.list_disbursements(conn, _find(bridge, actor, conn, id), status, after=after)
        page = list(islice(found, limit))
        return Page(list(map(queries.disbursement_json, page)), page[-1].pk if next(found, None) else None)


def cancel(bridge: Bridge, actor: Actor, id: str, only: Sequence[str], reason: str) -> cancellation.Cancelled:
    """The whole envelope, unless `only` names disbursements."""
    _allowed(bridge, actor, Right.CHANGE, id)
    return cancellation.cancel(bridge, id, only, reason, actor)


def resolve_again(bridge: Bridge, actor: Actor, id: str, only: Sequence[str], reason: str) -> Done:
    """It can change the account that is paid, so it takes the right to correct a payment."""

    def act(tx: Transaction, envelope: Envelope) -> str:
        text = actions.resolve_again(tx, envelope, only, reason)
        resolved_again(tx, bridge.settings, envelope)
        return text

    return _act(bridge, actor, Right.CHANGE, id, act)


def reset(bridge: Bridge, actor: Actor, id: str, reason: str) -> Done:
    return _act(bridge, actor, Right.OPERATE, id, lambda tx, one: actions.reset(tx, one, reason))


def record_block(bridge: Bridge, actor: Actor, id: str, reference: str | None, reason: str) -> Done:
    """With no reference, the bank did not block."""
    return _act(
        bridge, actor, Right.OPERATE, id, lambda tx, one: actions.record_blocked(tx, one, reference, reason)
    )


def record_payment(
    bridge: Bridge, actor: Actor, id: str, which: actions.UnknownPayments, reason: str, *, paid: bool
) -> Done:
    def record(tx: Transaction, envelope: Envelope) -> str:
        with settling_doubts(tx, bridge.settings, envelope):
            return actions.record_paid(tx, envelope, which, reason, paid=paid)

    return _act(bridge, actor, Right.OPERATE, id, record)


def _act(
    bridge: Bridge, actor: Actor, right: Right, id: str, action: Callable[[Transaction, Envelope], str]
) -> Done:
    key = _allowed(bridge, actor, right, id).pk
    find_abandoned(bridge)
    with bridge.ledger.write(actor) as tx:
        text = action(tx, find_envelope(tx.conn, id))
    catch_up(bridge, key)
    with bridge.ledger.read() as conn:
        return Done(text, [item for item in opened_since(conn, tx.last_event) if actor.sees(item.profile)])


def _allowed(bridge: Bridge, actor: Actor, right: Right, id: str) -> Envelope:
    actor.require(right)
    with bridge.ledger.read() as conn:
        return _find(bridge, actor, conn, id)


def _find(bridge: Bridge, actor: Actor, conn: Connection, id: str) -> Envelope:
    envelope = find_envelope(conn, id)
    if not _sees(bridge, actor, conn, envelope):
        raise no_such_envelope(id)
    return envelope


def _visible(bridge: Bridge, actor: Actor, conn: Connection, after: int) -> Iterator[Envelope]:
    return (one for one in queries.list_envelopes(conn, after=after) if _sees(bridge, actor, conn, one))


def _sees(bridge: Bridge, actor: Actor, conn: Connection, envelope: Envelope) -> bool:
    if actor.profiles is None:
        return True
    # Its EFTs say who paid it, even if the settings have moved the programme since.
    paid_by = conn.scalars(requests_of(envelope).with_only_columns(requests.c.profile)).all()
    return all(map(actor.sees, paid_by or [intake.profile_of_program(bridge.settings, envelope.program)]))
