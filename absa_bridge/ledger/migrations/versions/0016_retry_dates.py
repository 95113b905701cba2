"""A retried payment's own date."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("payments", sa.Column("not_before", sa.Date(), nullable=True))
    op.add_column("requests", sa.Column("own_dates", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("requests", sa.Column("deferred_to", sa.Date(), nullable=True))
