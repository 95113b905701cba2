"""The seal key's fingerprint, and the seals. Sealing what is there needs the key, so `Bridge` does that."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table("seal_key", sa.Column("fingerprint", sa.String(), primary_key=True))
    op.create_table(
        "seals",
        sa.Column("kind", sa.String(), primary_key=True),
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("seal", sa.String(), nullable=False),
        sa.Column("parts", sa.String(), nullable=False),
    )
