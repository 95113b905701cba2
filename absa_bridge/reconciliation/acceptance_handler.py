"""Matches the bank's returns and statement lines to accepted sets."""

import datetime as dt
from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, case, exists, insert, literal, select

from absa_bridge.bridge import Bridge
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.tables import contras, sets, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.reconciliation.contra_matcher import find_missing, match_contras
from absa_bridge.reconciliation.missing_unpaids import await_lines, find_missing_unpaids
from absa_bridge.reconciliation.return_matcher import Batch, match_returns
from absa_bridge.reconciliation.tables import IS_ENTRY, IS_WAITING, ReturnOutcome, lines, matches, returns


def after_acceptance(tx: Transaction, bridge: Bridge, profile: str, set_pks: Sequence[int]) -> None:
    """Lets OUTPUT and STATEMENT files that came before these sets' REPLY find them."""
    mode = bridge.settings.profiles[profile].mode
    accepted = among(tx.conn, sets.c.pk, set_pks)
    _await_contras(tx, profile, mode, accepted)

    traits = select(sets.c.user_code, transmissions.c.date, contras.c.own_account, contras.c.action_date)
    found = tx.execute(
        traits.select_from(sets.join(transmissions).join(contras)).where(accepted).distinct()
    ).all()
    for batch in sorted({Batch(profile, row.user_code, row.date) for row in found}):
        if tx.execute(select(returns.c.pk).where(batch.rows, IS_WAITING).limit(1)).first():
            match_returns(tx, batch, returns.c.outcome != ReturnOutcome.MATCHED)
            await_lines(tx, batch.rows)
            find_missing_unpaids(tx, bridge.calendar)

    shown = exists().where(IS_ENTRY, lines.c.reference == contras.c.reference)
    references = tx.execute(select(contras.c.reference).join(sets).where(accepted, shown)).scalars().all()
    days = {row.action_date for row in found}
    if references or _has_entries(tx, days):
        match_contras(tx, mode, references, days)
    for account in sorted({row.own_account for row in found}):
        find_missing(tx, bridge.calendar, mode, account)


def _await_contras(tx: Transaction, profile: str, mode: str, accepted: ColumnElement[bool]) -> None:
    cents = case((sets.c.kind == "eft", -contras.c.amount_cents), else_=contras.c.amount_cents)
    rows = select(
        contras.c.pk, literal(profile), literal(mode), contras.c.own_account, cents, literal("awaited")
    )
    columns = ["contra_pk", "profile", "mode", "account", "cents", "standing"]
    tx.execute(insert(matches).from_select(columns, rows.join_from(contras, sets).where(accepted)))


def _has_entries(tx: Transaction, days: Collection[dt.date]) -> bool:
    return any(
        tx.execute(select(lines.c.pk).where(IS_ENTRY, column.in_(days)).limit(1)).first()
        for column in (lines.c.processing_date, lines.c.effective_date)
    )
