"""Rows that an import skips although they went to the bank long ago.

A payroll whose ids are employee numbers repeats last month's rows exactly, and skipping them pays nobody.
"""

import datetime as dt

from sqlalchemy import select

from absa_bridge.ledger.attention import Item, item_id, open_item
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.tables import contras, sets, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.money import rand
from absa_bridge.payments.queue import Queued
from absa_bridge.text import plural

KIND = "skipped_import"
DAYS = 7


def report_old_skips(tx: Transaction, queued: Queued, name: str, sha256: str) -> list[str]:
    """Opens an attention item for them, and returns the warning."""
    if not queued.sent_rows:
        return []
    today = tx.now.date()
    old = tx.execute(
        select(contras.c.pk, transmissions.c.date, transmissions.c.profile)
        .select_from(transmissions.join(sets).join(contras))
        .where(among(tx.conn, contras.c.pk, list(queued.sent_rows)))
        .where(transmissions.c.date < today - dt.timedelta(DAYS))
    ).all()
    if not old:
        return []
    count = sum(queued.sent_rows[contra.pk] for contra in old)
    cents = sum(queued.sent_cents[contra.pk] for contra in old)
    first, last = min(contra.date for contra in old), max(contra.date for contra in old)
    when = f"on {first}" if first == last else f"between {first} and {last}"
    text = (
        f"{name} repeats {plural(count, 'payment')} ({rand(cents)}) that went to the bank {when}. "
        "A row with a known id is skipped, and nobody is paid for it. If these are new payments, give them "
        "new ids and import them again. If the file is meant to repeat old rows, the setting "
        "import.skip_known turns this warning off."
    )
    # With the day in it, because next month's file may be the same to the byte.
    id = item_id(KIND, sha256, today)
    profiles = {contra.profile for contra in old}
    profile = profiles.pop() if len(profiles) == 1 else None
    open_item(tx, Item(id, KIND, text, profile, cents, subject={"file": name}, count=count))
    return [text]
