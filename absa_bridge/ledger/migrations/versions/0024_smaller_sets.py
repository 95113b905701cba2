"""How often a request fell over single payments, and where its rest is split."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column("requests", sa.Column("falls", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("requests", sa.Column("set_starts", sa.String(), nullable=True))
