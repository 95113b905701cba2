"""Rand totals beside the counts, and since when a request's payments are expected to go."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
FIRST = "requests.pk * 10000000"
OF_REQUEST = f"FROM payments WHERE payments.pk BETWEEN {FIRST} AND {FIRST} + requests.size"
GUARDED = f"{OF_REQUEST} AND status = 'held' AND item IS NOT NULL AND guard <> 4"
CENTS = "SELECT coalesce(sum(amount_cents), 0)"


def upgrade() -> None:
    for name in ("pending_cents", "guarded", "guarded_cents"):
        op.add_column("requests", sa.Column(name, BIG, nullable=False, server_default="0"))
    op.add_column("requests", sa.Column("expected_at", sa.DateTime(), nullable=True))
    op.add_column("tallies", sa.Column("cents", BIG, nullable=False, server_default="0"))
    op.execute(
        f"UPDATE requests SET pending_cents = ({CENTS} {OF_REQUEST} AND status = 'pending'), "
        f"guarded = (SELECT count(*) {GUARDED}), guarded_cents = ({CENTS} {GUARDED}) "
        "WHERE pending > 0 OR held > 0"
    )
    totals = sa.text(
        "SELECT profile, status, sum(amount_cents) FROM payments "
        "JOIN requests ON requests.pk = payments.request_pk GROUP BY profile, status"
    )
    storing = sa.text("UPDATE tallies SET cents = :cents WHERE profile = :profile AND status = :status")
    conn = op.get_bind()
    for profile, status, cents in conn.execute(totals).all():
        conn.execute(storing, {"profile": profile, "status": status, "cents": int(cents)})
