"""What an OpenG2P partner said of its envelopes, its batches, and its signed calls."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "partner_envelopes",
        sa.Column("envelope_pk", BIG, primary_key=True, autoincrement=False),
        sa.Column("declared", sa.String(), nullable=False),
    )
    op.create_table(
        "partner_batches",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("envelope_pk", BIG, nullable=False, index=True),
        sa.Column("first_pk", BIG, nullable=False),
        sa.Column("last_pk", BIG, nullable=False),
    )
    op.create_table(
        "partner_calls",
        sa.Column("sha256", sa.String(), primary_key=True),
        sa.Column("route", sa.String(), nullable=False),
        sa.Column("refusal", sa.String(), nullable=True),
    )
