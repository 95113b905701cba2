"""Applies a NotifyMe file: stores each new line, and publishes it."""

from sqlalchemy import insert, select

from absa_bridge.formats.notify_me import Movement, Notification
from absa_bridge.ledger import attention
from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.rows import all_rows, first_row
from absa_bridge.ledger.tables import File
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.receipts.queries import receipt_json
from absa_bridge.receipts.tables import NotifyMeFile, Receipt, notify_me_files, receipts
from absa_bridge.text import mask, plural

DIFFERS = "receipt_differs"
_BATCH = 1000


def apply_notification(
    tx: Transaction, file: File, found: Notification, owners: dict[str, str | None]
) -> str:
    """`owners` has the profile of each account."""
    new: list[int] = []
    for start in range(0, len(found.movements), _BATCH):
        stored = _store(tx, file, found.movements[start : start + _BATCH], owners)
        new += [one.amount_cents for one in stored]
    credits = [cents for cents in new if cents >= 0]
    parts = [f"{plural(len(credits), 'new receipt')} ({rand(sum(credits))})"]
    if debits := len(new) - len(credits):
        parts.append(plural(debits, "new debit"))
    if repeated := len(found.movements) - len(new):
        parts.append(f"{plural(repeated, 'line')} seen before")
    return f"NotifyMe file {found.number}: {', '.join(parts)}.{_note_number(tx, file, found)}"


def _store(
    tx: Transaction, file: File, movements: list[Movement], owners: dict[str, str | None]
) -> list[Receipt]:
    # Event numbers come round again, so the date is part of the id.
    rows = [
        Receipt(0, f"{one.account_number}-{one.date:%Y%m%d}-{one.event}", *one[1:], file.pk)
        for one in movements
    ]
    earlier = select(receipts).where(among(tx.conn, receipts.c.id, [row.id for row in rows]))
    known = {row.id: row for row in all_rows(tx.conn, Receipt, earlier)}
    new = []
    for row in rows:
        first, profile = known.setdefault(row.id, row), owners[row.account_number]
        if first is row:
            new.append(row)
            kind = "receipt.credited" if row.amount_cents >= 0 else "receipt.debited"
            text = f"{rand(row.amount_cents)} on account {mask(row.account_number)}, event {row.event}"
            tx.record(kind, {"text": text, "publish": receipt_json(row)}, profile=profile)
        elif (first.amount_cents, first.reference) != (row.amount_cents, row.reference):
            attention.open_item(tx, _differs(first, row, profile))
    if new:
        tx.execute(insert(receipts), [dict(zip(row._fields[1:], row[1:], strict=True)) for row in new])
    return new


def _differs(first: Receipt, again: Receipt, profile: str | None) -> Item:
    text = (
        f"Event {first.event} of {first.date} on account {mask(first.account_number)} came as "
        f"{rand(first.amount_cents)} with the reference {first.reference!r}, and file {again.file_pk} has it "
        f"as {rand(again.amount_cents)} with {again.reference!r}. Only the first is listed and published. "
        "See on the day's statement which is right."
    )
    id = attention.item_id(DIFFERS, again.id, again.amount_cents, again.reference)
    return Item(id, DIFFERS, text, profile, abs(again.amount_cents), count=1)


def _note_number(tx: Transaction, file: File, found: Notification) -> str:
    """Returns a warning if files before this one have not come."""
    this = NotifyMeFile(file.pk, found.client, f"{found.date:%Y%m%d}{found.time}", found.number)
    files = notify_me_files.c
    earlier = select(notify_me_files).where(files.client == this.client, files.created <= this.created)
    last = first_row(
        tx.conn, NotifyMeFile, earlier.order_by(files.created.desc(), files.number.desc()).limit(1)
    )
    tx.execute(insert(notify_me_files), this._asdict())
    if last is None or this.number <= last.number + 1:
        return ""
    missing = plural(this.number - last.number - 1, "file")
    return f" Warning: the one before it was {last.number}, so {missing} did not come."
