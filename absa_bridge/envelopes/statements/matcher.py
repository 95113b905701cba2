"""Finds the disbursement that each line names, and works out what its lines show."""

import datetime as dt
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, select

from absa_bridge.envelopes.attention import report_unpayable
from absa_bridge.envelopes.statements import naming
from absa_bridge.envelopes.statements.facts import lines_of
from absa_bridge.envelopes.statements.tables import Fact, Line, facts
from absa_bridge.envelopes.statuses import State
from absa_bridge.envelopes.store import change_where, envelope_by_key
from absa_bridge.envelopes.tables import IN_DOUBT, disbursements, envelopes
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.ledger.columns import among, insert_many
from absa_bridge.ledger.rows import all_rows, select_fields
from absa_bridge.ledger.tables import files
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import money
from absa_bridge.text import excerpt, first_few, mask

REVERSED = "disbursement_reversed"
BATCH = 200


class Named(NamedTuple):
    pk: int
    id: str
    state: State
    amount_cents: int
    envelope_pk: int
    envelope: str
    currency: str
    account: str | None


class Finding(NamedTuple):
    kind: str
    cause: Sequence[object]
    text: str
    cents: int
    lines: Sequence[Line]
    severity: Severity | None = None


_NAMED = (
    select_fields(Named, disbursements, envelopes, envelope=envelopes.c.id)
    .select_from(disbursements.join(envelopes, envelopes.c.pk == disbursements.c.envelope_pk))
    .where(envelopes.c.connector != "absa")
)


def match(tx: Transaction, given: Sequence[Line]) -> tuple[list[Line], list[Named]]:
    """The lines, with the key of the disbursement that each names, and those disbursements."""
    known = _find(tx.conn, {line.reference for line in given})
    # Our own reference decides, unless the bank may have cut it.
    words = {
        line.digest: naming.words_of_text(line)
        for line in given
        if naming.is_perhaps_cut(line.reference) or not _on_account(known, line, [line.reference])
    }
    unsure = [line for line in given if line.digest in words]
    references = {line.digest: _words_of_reference(line, words[line.digest]) for line in unsure}
    known |= _find(tx.conn, set().union(*words.values(), *references.values()) - known.keys())
    alone = [line.reference for line in unsure if line.reference not in words[line.digest]]
    longer = _longer_ids(tx.conn, [id for id in alone if naming.is_perhaps_cut(id) and id in known])
    matched, named = [], {}
    for line in given:
        ids = [line.reference]
        if line.digest in words:
            own = _on_account(known, line, references[line.digest])
            ids = naming.longest({*own, *_on_account(known, line, words[line.digest])})
            if line.reference in ids and naming.is_perhaps_cut(line.reference):
                is_confirmed = line.reference in words[line.digest] or line.reference not in longer
                ids = [line.reference] if is_confirmed else [line.reference, longer[line.reference]]
        if len(ids) > 1:
            _report(tx, _ambiguous(line, ids), None)
        if len(ids) == 1:
            named[ids[0]] = known[ids[0]]
        matched.append(line._replace(disbursement_pk=known[ids[0]].pk) if len(ids) == 1 else line)
    return matched, list(named.values())


def _words_of_reference(line: Line, words: Collection[str]) -> set[str]:
    reference = line.reference
    if not naming.is_perhaps_cut(reference):
        return naming.words_in(reference)
    goes_on = reference not in words and any(word.startswith(reference) for word in words)
    return set() if goes_on else {reference}


def _find(conn: Connection, ids: Collection[str]) -> dict[str, Named]:
    if not ids:
        return {}
    return {
        row.id: row for row in all_rows(conn, Named, _NAMED.where(among(conn, disbursements.c.id, [*ids])))
    }


def _on_account(known: dict[str, Named], line: Line, ids: Collection[str]) -> list[str]:
    """A connector from another package names no account, so any statement may show its payments."""
    found = (known[id] for id in ids if id in known)
    return [one.id for one in found if not one.account or naming.account_key(one.account) == line.account]


def _longer_ids(conn: Connection, ids: Sequence[str]) -> dict[str, str]:
    """For each id that is the start of another, that other."""
    if not ids:
        return {}
    later = disbursements.alias()
    following: ColumnElement[str] = (
        select(later.c.id)
        .where(later.c.id > disbursements.c.id)
        .order_by(later.c.id)
        .limit(1)
        .scalar_subquery()
    )
    pairs = conn.execute(select(disbursements.c.id, following).where(among(conn, disbursements.c.id, ids)))
    return {id: other for id, other in pairs if other and other.startswith(id)}


def judge(tx: Transaction, named: Sequence[Named]) -> None:
    """From all of their lines, so that the order in which those came plays no part."""
    keys = [one.pk for one in named]
    lines = lines_of(tx.conn, keys)
    rows, debited = [], []
    for one in named:
        out = [line for line in lines[one.pk] if line.amount_cents < 0]
        back = [line for line in lines[one.pk] if line.amount_cents > 0]
        debit = next((line.digest for line in out if _is_right(one, line)), None)
        reversal = _reversal(one, out, back)
        rows.append(Fact(one.pk, one.envelope_pk, one.amount_cents, debit, reversal and reversal.digest))
        for finding in _findings(one, out, back, reversal):
            _report(tx, finding, one)
        if back and not reversal:
            attention.close_item(tx, _item_id(REVERSED, [one.id]))
        if debit and not reversal and one.state == State.RESOLVED:
            debited.append(one)
    tx.execute(delete(facts).where(among(tx.conn, facts.c.disbursement_pk, keys)))
    insert_many(tx.conn, facts, Fact._fields, list(rows))
    _keep_from_going(tx, debited)


def _keep_from_going(tx: Transaction, debited: list[Named]) -> None:
    """An operator who was told that the bank had not paid them has put them back in the queue."""
    if debited:
        chosen = among(tx.conn, disbursements.c.pk, [one.pk for one in debited])
        change_where(tx, chosen, state=State.UNPAYABLE, note="The bank's statement shows that it was paid.")
    for key in sorted({one.envelope_pk for one in debited}):
        report_unpayable(tx, envelope_by_key(tx.conn, key), grown=True)


def _is_right(one: Named, line: Line) -> bool:
    return (abs(line.amount_cents), line.currency) == (one.amount_cents, one.currency)


def _reversal(one: Named, out: list[Line], back: list[Line]) -> Line | None:
    """The credit that leaves it unpaid. A fee's refund does not, nor one that undoes a second debit."""
    debits = sum(_is_right(one, line) for line in out)
    credits = [line for line in back if _is_right(one, line)]
    return next(iter(credits[max(debits - 1, 0) :]), None)


def _findings(one: Named, out: list[Line], back: list[Line], reversal: Line | None) -> Iterator[Finding]:
    what = f"Disbursement {one.id} of envelope {one.envelope} ({money(one.amount_cents, one.currency)})"
    for line in out + back:
        if not _is_right(one, line):
            how = "debited" if line.amount_cents < 0 else "credited back"
            text = f"{what} was {how} as {money(abs(line.amount_cents), line.currency)} on {line.entry_date}."
            difference = abs(abs(line.amount_cents) - one.amount_cents)
            yield Finding("amount_differs", [line.digest], f"{text} Ask the bank why.", difference, [line])
    for how, same in (("debited", out), ("credited back", back)):
        # Each further line has an item of its own, since whoever closed the last did not know of it.
        if len(same) > 1:
            for count, line in enumerate(same[1:10], 2):
                text = f"{what} was {how} {count} times, the last on {line.entry_date}. Ask the bank why."
                cause, cents = [one.id, how, count], abs(line.amount_cents)
                yield Finding("duplicate_on_statement", cause, text, cents, same[:count], Severity.CRITICAL)
    if reversal:
        text = (
            f"{what} came back on {reversal.entry_date}, so the beneficiary has not been paid. "
            f"The bank says: {excerpt(' '.join(reversal.details.split())) or 'nothing'}. "
            "If it is still owed, pay it in a new envelope under a new id."
        )
        yield Finding(REVERSED, [one.id], text, reversal.amount_cents, [reversal])
    if out and one.state not in (State.DISBURSED, *IN_DOUBT):
        text = (
            f"{what} is not recorded as paid, but the bank debited it on {out[0].entry_date}. "
            "Unless it is cancelled, cancel it at once, so that it is not paid again."
        )
        yield Finding("unexpected_contra", [one.id], text, -out[0].amount_cents, out[:1], Severity.CRITICAL)


def _ambiguous(line: Line, ids: list[str]) -> Finding:
    text = (
        f"A line of {money(line.amount_cents, line.currency)} on {line.entry_date} on account "
        f"{mask(line.account)} could be for any of the disbursements {first_few(ids)}, so it counts for "
        "none. Ask the bank which it is."
    )
    return Finding("ambiguous_match", [line.digest], text, abs(line.amount_cents), [line])


def evidence(conn: Connection, file_pk: int, line: int) -> dict[str, object]:
    path, sha256 = conn.execute(select(files.c.path, files.c.sha256).where(files.c.pk == file_pk)).one()
    return {"file": path, "sha256": sha256, "line": line}


def _item_id(kind: str, cause: Sequence[object]) -> str:
    return attention.item_id(kind, "mt940", *cause)


def _report(tx: Transaction, finding: Finding, about: Named | None) -> None:
    last = finding.lines[-1]
    item = Item(
        _item_id(finding.kind, finding.cause),
        finding.kind,
        finding.text,
        amount_cents=finding.cents if last.currency == "ZAR" else 0,
        date=dt.date.fromisoformat(last.entry_date),
        evidence=[evidence(tx.conn, line.file_pk, line.line) for line in finding.lines],
        subject={"envelope": about.envelope, "disbursement": about.id} if about else {},
        count=1,
        own_severity=finding.severity,
    )
    attention.open_item(tx, item)
