"""What each receiver of alerts has been told, and a mark that holds the files left in a drop folder."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("receiver", sa.String(), primary_key=True),
        sa.Column("item", sa.String(), primary_key=True),
        sa.Column("severity", sa.String(), nullable=True),
        sa.Column("sent_at", sa.DateTime(), nullable=True),
    )
    # Only a ledger that has been used gets the mark, so a new installation holds nothing.
    op.execute(
        "INSERT INTO job_runs (name, at) SELECT 'drop folder upgrade', at FROM "
        "(SELECT at FROM job_runs UNION ALL SELECT at FROM events WHERE pk = 1) AS used LIMIT 1"
    )
