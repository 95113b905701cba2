"""NotifyMe's receipts, and MT940 statements with what they show of disbursements."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _required(kind: sa.types.TypeEngine, *names: str) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "receipts",
        sa.Column("pk", BIG, primary_key=True),
        *_required(sa.String(), "id", "account_number", "time", "currency", "reference", "description"),
        *_required(sa.String(), "checksum"),
        *_required(BIG, "event", "amount_cents", "balance_cents", "file_pk"),
        *_required(sa.Date(), "date"),
        *_required(sa.Boolean(), "cleared"),
    )
    op.create_index("ix_receipts_id", "receipts", ["id"], unique=True)
    op.create_index("ix_receipts_order", "receipts", ["date", "account_number", "event"])
    op.create_table(
        "notify_me_files",
        sa.Column("file_pk", BIG, primary_key=True, autoincrement=False),
        *_required(sa.String(), "client", "created"),
        *_required(BIG, "number"),
    )
    op.create_index("ix_notify_me_files_order", "notify_me_files", ["client", "created"])
    op.create_table(
        "mt940_pages",
        sa.Column("digest", sa.String(), primary_key=True),
        *_required(sa.String(), "account", "currency"),
        *_required(sa.Integer(), "number", "page"),
        *_required(sa.Date(), "opening_date", "closing_date"),
        *_required(BIG, "opening_cents", "closing_cents", "file_pk", "line"),
        sa.Column("item", sa.String(), nullable=True),
    )
    op.create_index("ix_mt940_pages_order", "mt940_pages", ["account", "closing_date"])
    op.create_table(
        "mt940_lines",
        sa.Column("digest", sa.String(), primary_key=True),
        *_required(sa.String(), "account", "currency", "value_date", "entry_date"),
        *_required(sa.String(), "reference", "bank_reference", "supplement", "details"),
        *_required(sa.Integer(), "number", "page", "position"),
        *_required(BIG, "amount_cents", "balance_cents", "file_pk", "line"),
        sa.Column("disbursement_pk", BIG, nullable=True),
    )
    op.create_index("ix_mt940_lines_day", "mt940_lines", ["account", "entry_date"])
    op.create_index("ix_mt940_lines_disbursement", "mt940_lines", ["disbursement_pk"])
    op.create_table(
        "disbursement_facts",
        sa.Column("disbursement_pk", BIG, primary_key=True, autoincrement=False),
        *_required(BIG, "envelope_pk", "amount_cents"),
        sa.Column("debit", sa.String(), nullable=True),
        sa.Column("reversal", sa.String(), nullable=True),
    )
    op.create_index("ix_disbursement_facts_envelope", "disbursement_facts", ["envelope_pk"])
