"""Approvals, a request number for each envelope and payout, and the payouts' holds."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NUMBER_ENVELOPES = """
INSERT INTO other_requests (number, kind, name, currency, envelope_pk, received_at)
SELECT :last + pk, 'envelope', id, currency, pk, created_at FROM envelopes
"""
# Only those that could still be sent.
GIVE_PAYOUTS_NUMBERS = """
UPDATE payouts SET request_number = :last + pk WHERE status = 'pending' AND recorded IS NULL
"""
NUMBER_PAYOUTS = """
INSERT INTO other_requests (number, kind, name, currency, received_at)
SELECT request_number, 'payout', id, currency, created_at FROM payouts WHERE request_number IS NOT NULL
"""


def upgrade() -> None:
    op.create_table(
        "other_requests",
        sa.Column("number", BIG, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("currency", sa.String(), nullable=False),
        sa.Column("envelope_pk", BIG, nullable=True),
        sa.Column("submitted_by", sa.String(), nullable=True),
        sa.Column("received_at", sa.DateTime(), nullable=False),
    )
    op.create_index("ix_other_requests_envelope_pk", "other_requests", ["envelope_pk"], unique=True)
    op.create_table(
        "approvals",
        sa.Column("number", BIG, primary_key=True, autoincrement=False),
        sa.Column("content", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
    )
    op.add_column("payouts", sa.Column("request_number", BIG, nullable=True))
    op.add_column("payouts", sa.Column("released_at", sa.DateTime(), nullable=True))
    for name in ("held", "cancelled"):
        op.add_column("payouts", sa.Column(name, sa.String(), nullable=True))
    for name in ("guard", "cleared"):
        op.add_column("payouts", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    op.create_index("ix_payouts_request_number", "payouts", ["request_number"])
    op.create_index("ix_payouts_alike", "payouts", ["iban", "amount_cents", "reference"])

    conn = op.get_bind()
    last = conn.scalar(sa.text("SELECT coalesce(max(pk), 0) FROM requests"))
    conn.execute(sa.text(NUMBER_ENVELOPES), {"last": last})
    last += conn.scalar(sa.text("SELECT coalesce(max(pk), 0) FROM envelopes"))
    conn.execute(sa.text(GIVE_PAYOUTS_NUMBERS), {"last": last})
    conn.execute(sa.text(NUMBER_PAYOUTS))
