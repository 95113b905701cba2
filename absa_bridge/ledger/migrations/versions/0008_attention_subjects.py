"""An attention item's subject, count and severity."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("items", sa.Column("subject", sa.String(), nullable=True))
    op.add_column("items", sa.Column("size", BIG, nullable=True))
    op.add_column("items", sa.Column("severity", sa.String(), nullable=True))
