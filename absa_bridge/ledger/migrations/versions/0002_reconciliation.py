"""What OUTPUT and STATEMENT files say, and their matches."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "returns",
        sa.Column("pk", BIG, autoincrement=False, nullable=False),
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("file_pk", BIG, nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("user_code", sa.String(), nullable=False),
        sa.Column("transmission_date", sa.Date(), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("own_account", sa.String(), nullable=False),
        sa.Column("branch_code", sa.String(), nullable=False),
        sa.Column("account_number", sa.String(), nullable=False),
        sa.Column("amount_cents", BIG, nullable=False),
        sa.Column("reference", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=True),
        sa.Column("qualifier", sa.String(), nullable=True),
        sa.Column("new_branch_code", sa.String(), nullable=True),
        sa.Column("new_account_number", sa.String(), nullable=True),
        sa.Column("digest", BIG, nullable=False),
        sa.Column("likeness", BIG, nullable=True),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("contra_pk", BIG, nullable=True),
        sa.Column("payment_pk", BIG, nullable=True),
        sa.Column("item", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_returns_date", "returns", ["date"])
    op.create_index(
        "ix_returns_likeness",
        "returns",
        ["likeness"],
        sqlite_where=sa.text("likeness IS NOT NULL"),
        postgresql_where=sa.text("likeness IS NOT NULL"),
    )
    op.create_index("ix_returns_numbers", "returns", ["transmission_date", "user_code", "sequence"])
    op.create_index(
        "ix_returns_waiting",
        "returns",
        ["transmission_date", "user_code"],
        sqlite_where=sa.text("outcome <> 'matched'"),
        postgresql_where=sa.text("outcome <> 'matched'"),
    )
    op.create_table(
        "statement_lines",
        sa.Column("pk", BIG, autoincrement=False, nullable=False),
        sa.Column("statement_pk", BIG, nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("processing_date", sa.Date(), nullable=False),
        sa.Column("effective_date", sa.Date(), nullable=False),
        sa.Column("cents", BIG, nullable=False),
        sa.Column("description", sa.String(), nullable=False),
        sa.Column("reference", sa.String(), nullable=False),
        sa.Column("sort", sa.String(), nullable=False),
        sa.Column("ours", sa.Integer(), nullable=False),
        sa.Column("likeness", BIG, nullable=True),
        sa.Column("finding", sa.String(), nullable=True),
        sa.Column("contra_pk", BIG, nullable=True),
        sa.Column("item", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index(
        "ix_lines_effective",
        "statement_lines",
        ["effective_date"],
        sqlite_where=sa.text("sort = 'entry'"),
        postgresql_where=sa.text("sort = 'entry'"),
    )
    op.create_index(
        "ix_lines_likeness",
        "statement_lines",
        ["likeness"],
        sqlite_where=sa.text("likeness IS NOT NULL"),
        postgresql_where=sa.text("likeness IS NOT NULL"),
    )
    op.create_index(
        "ix_lines_processed",
        "statement_lines",
        ["processing_date"],
        sqlite_where=sa.text("sort = 'entry'"),
        postgresql_where=sa.text("sort = 'entry'"),
    )
    op.create_index(
        "ix_lines_reference",
        "statement_lines",
        ["reference"],
        sqlite_where=sa.text("sort = 'entry'"),
        postgresql_where=sa.text("sort = 'entry'"),
    )
    op.create_table(
        "unpaid_pairs",
        sa.Column("line_pk", BIG, autoincrement=False, nullable=False),
        sa.Column("return_pk", BIG, nullable=False),
        sa.PrimaryKeyConstraint("line_pk"),
    )
    op.create_index("ix_unpaid_pairs_return_pk", "unpaid_pairs", ["return_pk"])
    op.create_table(
        "statements",
        sa.Column("pk", BIG, autoincrement=False, nullable=False),
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("account", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("opening_cents", BIG, nullable=False),
        sa.Column("closing_cents", BIG, nullable=False),
        sa.Column("file_pk", BIG, nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("issued", sa.Date(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.Column("first_key", BIG, nullable=False),
        sa.Column("last_key", BIG, nullable=False),
        sa.Column("item", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["file_pk"],
            ["files.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_statements_account", "statements", ["account", "mode", "date"])
    op.create_index("ix_statements_date", "statements", ["date"])
    op.create_table(
        "matches",
        sa.Column("contra_pk", BIG, autoincrement=False, nullable=False),
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("account", sa.String(), nullable=False),
        sa.Column("cents", BIG, nullable=False),
        sa.Column("standing", sa.String(), nullable=False),
        sa.Column("line_pk", BIG, nullable=True),
        sa.Column("item", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["contra_pk"],
            ["contras.pk"],
        ),
        sa.PrimaryKeyConstraint("contra_pk"),
    )
    op.create_index(
        "ix_matches_awaited",
        "matches",
        ["account"],
        sqlite_where=sa.text("standing = 'awaited'"),
        postgresql_where=sa.text("standing = 'awaited'"),
    )
