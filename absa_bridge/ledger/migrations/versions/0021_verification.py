"""Account verification: enquiries, the sets that they went in, and a payment's ID number."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("payments", sa.Column("id_number", sa.String(), nullable=True))
    where = sa.text("id_number IS NOT NULL")
    op.create_index("ix_payments_id_number", "payments", ["pk"], sqlite_where=where, postgresql_where=where)
    texts = ("reference", "account_name", "initials", "branch_code", "account_number", "id_number", "status")
    op.create_table(
        "enquiries",
        sa.Column("pk", BIG, primary_key=True),
        sa.Column("id", sa.String(), nullable=False, unique=True),
        sa.Column("profile", sa.String(), sa.ForeignKey("profiles.name"), nullable=False),
        *(sa.Column(name, sa.String(), nullable=False) for name in texts),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("changed_at", sa.DateTime(), nullable=False),
        sa.Column("set_pk", BIG, nullable=True),
        *(sa.Column(name, sa.String(), nullable=True) for name in ("codes", "seal", "reason")),
    )
    op.create_index("ix_enquiries_reference", "enquiries", ["reference"])
    op.create_index("ix_enquiries_account", "enquiries", ["account_number"])
    op.create_index("ix_enquiries_status", "enquiries", ["status", "profile", "pk"])
    op.create_table(
        "sent_enquiries",
        sa.Column("set_pk", BIG, sa.ForeignKey("sets.pk"), primary_key=True),
        sa.Column("sequence", sa.Integer(), primary_key=True),
        sa.Column("enquiry_pk", BIG, nullable=False),
    )
    op.create_table(
        "unmatched_results",
        sa.Column("file_pk", BIG, sa.ForeignKey("files.pk"), primary_key=True),
        sa.Column("line", sa.Integer(), primary_key=True),
        *(
            sa.Column(name, sa.String(), nullable=False)
            for name in ("profile", "reference", "account_number", "id_number", "codes")
        ),
    )
