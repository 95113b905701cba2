"""Gives each stop its cause, and fills the stop list from the unpaids that the ledger has."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

# An unpaid names the account that it is about. The payment's details are better where the bank's field was
# too short for them, unless `retry` has corrected them since.
UNPAIDS = """
SELECT r.date, r.reason, r.contra_pk, r.payment_pk, p.id,
    ltrim(CASE WHEN fixed.payment_pk IS NULL AND length(ltrim(p.account_number, '0')) > 16
        THEN p.account_number ELSE r.account_number END, '0') AS account,
    CASE WHEN fixed.payment_pk IS NULL AND ltrim(p.account_number, '0') = ltrim(r.account_number, '0')
        THEN p.branch_code ELSE r.branch_code END AS branch
FROM returns r
JOIN payments p ON p.pk = r.payment_pk
LEFT JOIN (SELECT DISTINCT payment_pk FROM events WHERE kind = 'payment.corrected') fixed
    ON fixed.payment_pk = p.pk
WHERE r.outcome IN ('matched', 'second') AND (r.reason IN ('018', '034')
    OR r.kind = 'debit_order' AND r.reason IN ('002', '004', '012', '026', '030', '032', '036'))
ORDER BY r.date, r.transmission_date, r.pk
"""
# CROSS JOIN makes SQLite look the payments up by key, and not search the members for each.
PRESENTED = """
SELECT ltrim(p.account_number, '0') AS account, p.branch_code AS branch, c.pk AS contra_pk, p.pk
FROM transmissions t
JOIN sets s ON s.transmission_pk = t.pk
JOIN contras c ON c.set_pk = s.pk
JOIN members m ON m.contra_pk = c.pk
CROSS JOIN payments p
WHERE p.pk BETWEEN m.first_payment AND m.last_payment AND s.kind = 'debit_order' AND s.state = 'accepted'
ORDER BY t.date, c.pk, p.pk
"""
PUT = """
INSERT INTO stopped_accounts (account_number, branch_code, date, code, payment)
VALUES (:account, :branch, :date, :reason, :id)
ON CONFLICT (account_number, branch_code)
DO UPDATE SET date = excluded.date, code = excluded.code, payment = excluded.payment
WHERE stopped_accounts.code IS NULL
"""


def upgrade() -> None:
    op.add_column("stopped_accounts", sa.Column("date", sa.Date(), nullable=True))
    for name in ("code", "payment", "actor", "note"):
        op.add_column("stopped_accounts", sa.Column(name, sa.String(), nullable=True))
    op.add_column("stopped_accounts", sa.Column("lifted_at", sa.DateTime(), nullable=True))
    conn = op.get_bind()
    unpaids = conn.execute(sa.text(UNPAIDS)).all()
    causes = [row for row in unpaids if row.reason != "002"]
    causes += _twice_running(conn, [row for row in unpaids if row.reason == "002"])
    if causes:
        conn.execute(sa.text(PUT), [row._asdict() for row in causes])


def _twice_running(conn: sa.Connection, unfunded: list[Any]) -> Iterator[Any]:
    counts = Counter((row.account, row.branch) for row in unfunded)
    if all(count < 2 for count in counts.values()):
        return
    by_attempt = {(row.contra_pk, row.payment_pk): row for row in unfunded}
    last_was_unfunded = set()
    for account, branch, contra_pk, key in conn.execute(sa.text(PRESENTED).execution_options(yield_per=5000)):
        row = by_attempt.get((contra_pk, key))
        if row is None:
            last_was_unfunded.discard((account, branch))
        elif (row.account, row.branch) in last_was_unfunded:
            yield row
        else:
            last_was_unfunded.add((row.account, row.branch))
