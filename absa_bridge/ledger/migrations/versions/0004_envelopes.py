"""Envelopes, their disbursements, and the jobs' work on them."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "disbursements",
        sa.Column("pk", BIG, nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("envelope_pk", BIG, nullable=False),
        sa.Column("batch", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("beneficiary_id", sa.String(), nullable=False),
        sa.Column("beneficiary_name", sa.String(), nullable=False),
        sa.Column("amount_cents", BIG, nullable=False),
        sa.Column("narrative", sa.String(), nullable=False),
        sa.Column("fa", sa.String(), nullable=True),
        sa.Column("resolved_name", sa.String(), nullable=True),
        sa.Column("phone", sa.String(), nullable=True),
        sa.Column("email", sa.String(), nullable=True),
        sa.Column("note", sa.String(), nullable=True),
        sa.Column("withdrawn", sa.String(), nullable=True),
        sa.Column("payment_pk", BIG, nullable=True),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_disbursements_id", "disbursements", ["id"], unique=True)
    op.create_index("ix_disbursements_order", "disbursements", ["envelope_pk", "pk"])
    op.create_index("ix_disbursements_state", "disbursements", ["envelope_pk", "state", "batch", "pk"])
    op.create_table(
        "envelopes",
        sa.Column("pk", BIG, nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("program", sa.String(), nullable=False),
        sa.Column("cycle", sa.String(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("currency", sa.String(), nullable=False),
        sa.Column("declared_count", BIG, nullable=False),
        sa.Column("declared_cents", BIG, nullable=False),
        sa.Column("added_count", BIG, nullable=False),
        sa.Column("added_cents", BIG, nullable=False),
        sa.Column("freed_count", BIG, nullable=False),
        sa.Column("freed_cents", BIG, nullable=False),
        sa.Column("batches", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("completed_at", sa.DateTime(), nullable=True),
        sa.Column("cancelled_at", sa.DateTime(), nullable=True),
        sa.Column("connector", sa.String(), nullable=True),
        sa.Column("account", sa.String(), nullable=True),
        sa.Column("block_cents", BIG, nullable=False),
        sa.Column("block_reference", sa.String(), nullable=True),
        sa.Column("reserved_cents", BIG, nullable=False),
        sa.Column("unpayable_item", sa.String(), nullable=True),
        sa.Column("incomplete_item", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_envelopes_id", "envelopes", ["id"], unique=True)
    op.create_index(
        "ix_envelopes_incomplete",
        "envelopes",
        ["date"],
        sqlite_where=sa.text("completed_at IS NULL AND cancelled_at IS NULL"),
        postgresql_where=sa.text("completed_at IS NULL AND cancelled_at IS NULL"),
    )
    op.create_table(
        "envelope_calls",
        sa.Column("envelope_pk", BIG, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["envelope_pk"],
            ["envelopes.pk"],
        ),
        sa.PrimaryKeyConstraint("envelope_pk", "name"),
    )
    op.create_table(
        "envelope_steps",
        sa.Column("pk", BIG, nullable=False),
        sa.Column("envelope_pk", BIG, nullable=False),
        sa.Column("job", sa.String(), nullable=False),
        sa.Column("batch", sa.Integer(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("done", sa.Boolean(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=True),
        sa.Column("error_code", sa.String(), nullable=True),
        sa.Column("error_text", sa.String(), nullable=True),
        sa.Column("call", sa.String(), nullable=True),
        sa.Column("unknown", sa.Boolean(), nullable=False),
        sa.Column("item", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["envelope_pk"],
            ["envelopes.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
        sa.UniqueConstraint("envelope_pk", "job", "batch"),
    )
    op.create_index(
        "ix_envelope_steps_calling",
        "envelope_steps",
        ["pk"],
        sqlite_where=sa.text("call IS NOT NULL"),
        postgresql_where=sa.text("call IS NOT NULL"),
    )
    op.create_index(
        "ix_envelope_steps_open",
        "envelope_steps",
        ["job", "envelope_pk"],
        sqlite_where=sa.text("ended_at IS NULL"),
        postgresql_where=sa.text("ended_at IS NULL"),
    )
