"""The profile that an envelope was created for."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("envelopes", sa.Column("profile", sa.String(), nullable=True))
