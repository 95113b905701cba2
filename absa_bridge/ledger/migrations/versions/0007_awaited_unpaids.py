"""Unpaids that no statement shows yet, and an index of those that lacked funds."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "awaited_unpaids",
        sa.Column("pk", BIG, autoincrement=False, nullable=False),
        sa.Column("item", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_awaited_unpaids_item", "awaited_unpaids", ["item"])
    unfunded = sa.text("reason = '002'")
    op.create_index(
        "ix_returns_unfunded", "returns", ["account_number"], sqlite_where=unfunded, postgresql_where=unfunded
    )
    op.execute(
        "INSERT INTO awaited_unpaids (pk) SELECT pk FROM returns "
        "WHERE type = 'unpaid' AND outcome = 'matched' "
        "AND NOT EXISTS (SELECT 1 FROM unpaid_pairs WHERE return_pk = returns.pk)"
    )
