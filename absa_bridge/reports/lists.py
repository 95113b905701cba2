"""The report's lists. Each is read only as far as a format wants it."""

import datetime as dt
import json
from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Select, String, case, cast, func, select

from absa_bridge.formats.codes import unpaid_meaning
from absa_bridge.ledger.attention import IS_OPEN, Item
from absa_bridge.ledger.columns import total
from absa_bridge.ledger.statuses import SETS_IN_FLIGHT
from absa_bridge.ledger.tables import contras, events, files, items, members, payments, sets, transmissions
from absa_bridge.reconciliation.exceptions import KINDS
from absa_bridge.reconciliation.tables import (
    IS_RETURNED,
    LineSort,
    ReturnOutcome,
    ReturnType,
    awaited_unpaids,
    lines,
    matches,
    pairs,
    returns,
    statements,
)
from absa_bridge.reports.balances import shows_account
from absa_bridge.reports.period import Period, Row, source, source_headings
from absa_bridge.reports.section import Section
from absa_bridge.reports.totals import IS_OURS, LINE_PROFILE, LINES, OF_STATEMENT, SENT

_REPLIES, _SHOWN_IN = files.alias("replies"), files.alias("shown_in")
_EXCEPTION = {"id": "Id", "kind": "Kind", "amount_cents": "Amount", "date": "Date", "text": "What happened"}
_NEXT_STEP = {"next_step": "What to do"}
_SET = {
    "date": "Action date",
    "kind": "Kind",
    "own_account": "Own account",
    "transmission": "Transmission",
    "user_code": "User code",
    "generation": "Generation",
    "payments": "Payments",
    "amount_cents": "Amount",
}
_PAYEE = {
    "date": "Reported",
    "id": "Payment",
    "kind": "Kind",
    "account_name": "Name",
    "branch_code": "Branch",
    "account_number": "Account",
    "reference": "Reference",
    "amount_cents": "Amount",
}
_LINE = {
    "date": "Statement date",
    "own_account": "Own account",
    "description": "Description",
    "reference": "Reference",
    "amount_cents": "Amount",
}


def _listed(period: Period, query: Select[*tuple[Any, ...]]) -> Iterator[Row]:
    accounts: dict[str, str | None] = {}
    for row in period.rows(query):
        row["date"] = str(row["date"])
        if number := row.get("own_account"):
            if number not in accounts:
                accounts[number] = period.own_account(number)["own_account"]
            row["own_account"] = accounts[number]
        yield row


def _exceptions(period: Period) -> Select[*tuple[Any, ...]]:
    columns = select(*(items.c[name] for name in _EXCEPTION), items.c.evidence)
    return columns.where(items.c.kind.in_(KINDS), period.of_profile(items.c.profile))


def _with_evidence(row: Row) -> Row:
    """The first piece has columns. JSON and HTML also show the list."""
    evidence: list[Row] = json.loads(row["evidence"])
    # Release 0.1.0 stored the command as part of the text.
    text = row["text"].removesuffix(
        f" Once it is explained: `absa-bridge resolve {row['id']} --reason TEXT`."
    )
    return row | evidence[0] | {"evidence": evidence, "text": text}


def _next_step(item: Item) -> str:
    return " ".join(f"{action.label}: `{action.command}`." for action in item.actions)


def open_exceptions(period: Period, today: dt.date) -> Section:
    """Older ones too, since they are still owed an explanation."""
    query = _exceptions(period).where(IS_OPEN, items.c.date <= period.last)
    rows: list[Row] = [
        _with_evidence(row) | {"age_days": max((today - dt.date.fromisoformat(row["date"])).days, 0)}
        for row in _listed(period, query)
    ]
    for row in rows:
        row["next_step"] = _next_step(Item(row["id"], row["kind"], row["text"]))
    rows.sort(key=lambda row: (row["date"], -row["amount_cents"], row["id"]))
    columns = _EXCEPTION | {"age_days": "Age in days"} | source_headings("Evidence") | _NEXT_STEP
    return Section("exceptions", "Exceptions", columns, rows)


def resolved_exceptions(period: Period) -> Section:
    query = _exceptions(period).add_columns(items.c.closed_at, items.c.resolved_by, items.c.resolution)
    query = query.where(items.c.resolved_by.is_not(None))
    # One that is dated outside the period still explains a line on the period's statements.
    of_lines = select(func.coalesce(returns.c.item, lines.c.item)).select_from(LINES)
    of_lines = of_lines.where(period.has(statements.c.date), IS_OURS)
    query = query.where(
        period.has(items.c.date) | period.has_moment(items.c.closed_at) | items.c.id.in_(of_lines)
    )
    rows = []
    for row in _listed(period, query.order_by(items.c.date, items.c.id)):
        row["resolved_at"] = row.pop("closed_at").isoformat(timespec="seconds")
        rows.append(_with_evidence(row))
    how = {"resolved_at": "When", "resolved_by": "Who", "resolution": "Why"}
    return Section("resolved", "Resolved exceptions", _EXCEPTION | how | source_headings("Evidence"), rows)


def other_items(period: Period, attention: Iterable[Item]) -> Section:
    """As they stand now, whatever the period."""
    rows = [
        {"id": item.id, "kind": item.kind, "text": item.text, "next_step": _next_step(item)}
        for item in attention
        if item.kind not in KINDS and (period.profile is None or item.profile in (None, period.profile))
    ]
    columns = {name: _EXCEPTION[name] for name in ("id", "kind", "text")}
    return Section("attention", "Other items for a person", columns | _NEXT_STEP, rows)


def actions(period: Period) -> Section:
    query = select(events).where(events.c.kind == "operator", period.has_moment(events.c.at))
    query = query.where(period.of_profile(events.c.profile)).order_by(events.c.pk)

    def rows() -> Iterator[Row]:
        for row in period.rows(query):
            data = json.loads(row["data"])
            said = {name: data.get(name) for name in ("action", "text", "reason")}
            yield {
                "at": row["at"].isoformat(timespec="seconds"),
                "actor": row["actor"],
                **said,
                "event": row["pk"],
            }

    columns = {"at": "When", "actor": "Who", "action": "Command", "text": "What", "reason": "Why"}
    return Section("actions", "Operators' actions", columns | {"event": "Audit event"}, rows())


def returns_by_reason(period: Period) -> Section:
    keys = (returns.c.kind, returns.c.reason, returns.c.qualifier)
    cents = total(returns.c.amount_cents)
    query = select(*keys, func.count(), cents).where(period.has(returns.c.date), IS_RETURNED)
    query = query.where(period.of_profile(returns.c.profile)).group_by(*keys).order_by(cents.desc(), *keys)
    rows = [
        {"code": code, "reason": unpaid_meaning(code, qualifier), "kind": kind}
        | {"payments": count, "amount_cents": cents}
        for kind, code, qualifier, count, cents in period.conn.execute(query)
    ]
    columns = {"code": "Code", "reason": "Reason", "kind": "Kind", "payments": "Payments"}
    return Section("returns_by_reason", "Returns by reason", columns | {"amount_cents": "Amount"}, rows)


def _output_items(period: Period, type: str) -> Select[*tuple[Any, ...]]:
    # The payment's own digits, with their leading zeros, unless they have been corrected since.
    same = func.ltrim(payments.c.account_number, "0") == returns.c.account_number
    account = case((same, payments.c.account_number), else_=returns.c.account_number)
    exception = case(
        (returns.c.outcome != ReturnOutcome.MATCHED, returns.c.item), else_=awaited_unpaids.c.item
    )
    said = ("date", "kind", "branch_code", "reference", "amount_cents", "user_code", "sequence", "outcome")
    return (
        select(*(returns.c[name] for name in said), payments.c.id, payments.c.account_name)
        .add_columns(account.label("account_number"), cast(returns.c.transmission_date, String).label("sent"))
        .add_columns(exception.label("exception"))
        .add_columns(*source(files, returns.c.line))
        .join_from(returns, files, files.c.pk == returns.c.file_pk)
        .outerjoin(awaited_unpaids, awaited_unpaids.c.pk == returns.c.pk)
        .outerjoin(
            payments,
            (payments.c.pk == returns.c.payment_pk) & (returns.c.outcome != ReturnOutcome.OTHER_ACCOUNT),
        )
        .where(period.has(returns.c.date), period.of_profile(returns.c.profile), returns.c.type == type)
        .order_by(returns.c.date, returns.c.pk)
    )


_OF_OUTPUT = {"user_code": "User code", "sent": "Sent", "sequence": "Sequence", "outcome": "Match"}
_OF_OUTPUT |= {"exception": "Exception"} | source_headings("OUTPUT")


def unpaids(period: Period) -> Section:
    query = (
        _output_items(period, ReturnType.UNPAID)
        .add_columns(returns.c.reason.label("code"), returns.c.qualifier)
        .add_columns(*source(_SHOWN_IN, lines.c.line, "statement_"))
        .outerjoin(pairs, pairs.c.return_pk == returns.c.pk)
        .outerjoin(lines, lines.c.pk == pairs.c.line_pk)
        .outerjoin(statements, statements.c.pk == lines.c.statement_pk)
        .outerjoin(_SHOWN_IN, _SHOWN_IN.c.pk == statements.c.file_pk)
    )
    rows = (row | {"reason": unpaid_meaning(row["code"], row["qualifier"])} for row in _listed(period, query))
    columns = _PAYEE | {"code": "Code", "qualifier": "Qualifier", "reason": "Reason"} | _OF_OUTPUT
    return Section("returns", "Returns", columns | source_headings("Statement", "statement_"), rows)


def redirects(period: Period) -> Section:
    query = _output_items(period, ReturnType.REDIRECT).add_columns(
        returns.c.new_branch_code, returns.c.new_account_number
    )
    new = {"new_branch_code": "New branch", "new_account_number": "New account"}
    return Section("redirects", "Redirects", _PAYEE | new | _OF_OUTPUT, _listed(period, query))


def sent_contras(period: Period) -> Select[*tuple[Any, ...]]:
    """Every attempt with an action date in the period, with its three sources."""
    return (
        select(contras.c.action_date.label("date"), sets.c.kind, contras.c.own_account)
        .add_columns(transmissions.c.number.label("transmission"), sets.c.user_code, sets.c.generation)
        .add_columns(
            contras.c.payments, contras.c.amount_cents, sets.c.state, matches.c.standing.label("match")
        )
        .add_columns(*source(files, contras.c.line), *source(_REPLIES, sets.c.reply_line, "reply_"))
        .add_columns(*source(_SHOWN_IN, lines.c.line, "statement_"))
        .select_from(SENT.outerjoin(matches))
        .join(files, files.c.pk == transmissions.c.file_pk)
        .outerjoin(_REPLIES, _REPLIES.c.pk == sets.c.reply_pk)
        .outerjoin(lines, lines.c.pk == matches.c.line_pk)
        .outerjoin(statements, statements.c.pk == lines.c.statement_pk)
        .outerjoin(_SHOWN_IN, _SHOWN_IN.c.pk == statements.c.file_pk)
        .where(period.has(contras.c.action_date), period.of_profile(transmissions.c.profile))
        .order_by(contras.c.action_date, contras.c.pk)
    )


SET_SOURCES = source_headings("INPUT") | source_headings("REPLY", "reply_")
SET_SOURCES |= source_headings("Statement", "statement_")


def user_sets(period: Period) -> Section:
    columns = _SET | {"state": "State", "match": "Match"} | SET_SOURCES
    return Section("sets", "Sets", columns, _listed(period, sent_contras(period)))


def rollbacks(period: Period) -> Section:
    query = sent_contras(period).add_columns(contras.c.pk, sets.c.note)
    query = query.where(sets.c.state.not_in([*SETS_IN_FLIGHT, "accepted"]))

    def rows() -> Iterator[Row]:
        for row in _listed(period, query):
            contra_pk = row.pop("pk")
            yield row | {"since": _fate(period, contra_pk)}

    columns = _SET | {"state": "State", "note": "Why", "since": "Its payments now"} | SET_SOURCES
    return Section("rollbacks", "Rollbacks and resubmissions", columns, rows())


def _fate(period: Period, contra_pk: int) -> str:
    now = (payments.c.status, payments.c.contra_pk, transmissions.c.number)
    query = select(*now, func.count()).where(members.c.contra_pk == contra_pk)
    query = query.join_from(
        members, payments, payments.c.pk.between(members.c.first_payment, members.c.last_payment)
    )
    query = query.outerjoin(SENT, contras.c.pk == payments.c.contra_pk).group_by(*now).order_by(*now[::-1])
    counts: dict[str, int] = {}
    for status, under, number, count in period.conn.execute(query):
        where = status if under in (None, contra_pk) else f"in transmission {number}"
        counts[where] = counts.get(where, 0) + count
    return "; ".join(f"{count:,} {where}" for where, count in sorted(counts.items()))


def _lines(period: Period) -> Select[*tuple[Any, ...]]:
    return (
        select(statements.c.date, statements.c.account.label("own_account"), lines.c.description)
        .add_columns(lines.c.reference, lines.c.cents.label("amount_cents"), *source(files, lines.c.line))
        .where(period.has(statements.c.date), statements.c.counted, files.c.pk == statements.c.file_pk)
        .order_by(statements.c.date, statements.c.pk, lines.c.pk)
    )


def our_lines(period: Period) -> Section:
    unpaired = (lines.c.sort == LineSort.UNPAID) & pairs.c.line_pk.is_(None)
    finding = case(
        (unpaired, "unmatched"), (lines.c.sort == LineSort.UNPAID, "returned"), else_=lines.c.finding
    )
    exception = case((unpaired | (lines.c.sort == LineSort.ENTRY), lines.c.item))
    query = _lines(period).add_columns(finding.label("match"), exception.label("exception"))
    query = query.select_from(LINES).where(IS_OURS, period.of_profile(LINE_PROFILE))
    columns = _LINE | {"match": "Match", "exception": "Exception"} | source_headings("Statement")
    return Section("our_lines", "Our statement lines", columns, _listed(period, query))


def other_activity(period: Period) -> Section:
    query = _lines(period).select_from(statements.join(lines, OF_STATEMENT))
    query = query.where(~IS_OURS, shows_account(period))
    return Section(
        "other_activity", "Other activity", _LINE | source_headings("Statement"), _listed(period, query)
    )


def archived(period: Period) -> Section:
    state = func.coalesce(transmissions.c.state, files.c.state).label("state")
    query = select(
        files.c.date, files.c.type, files.c.name.label("file"), files.c.sha256, files.c.path, state
    )
    query = query.outerjoin(transmissions, transmissions.c.file_pk == files.c.pk)
    query = query.where(period.has(files.c.date), period.of_profile(files.c.profile))
    columns = {"date": "Date", "type": "Type", "file": "File", "state": "State", "sha256": "SHA-256"}
    rows = _listed(period, query.order_by(files.c.date, files.c.pk))
    return Section("files", "Files", columns | {"path": "In the archive"}, rows)
