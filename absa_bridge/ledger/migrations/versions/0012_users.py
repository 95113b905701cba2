"""Users, the changes to them that wait for a second admin, and the profiles of an API key."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("profiles", sa.String(), nullable=True))
    op.create_table(
        "users",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("record", sa.String(), nullable=False),
    )
    op.create_table(
        "user_changes",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("number", BIG, nullable=False),
        sa.Column("record", sa.String(), nullable=False),
    )
    op.create_table(
        "wrong_passwords",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("in_a_row", sa.Integer(), nullable=False),
        sa.Column("last_at", sa.DateTime(), nullable=False),
    )
