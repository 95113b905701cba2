"""An index that finds the payees of an account."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    given = sa.text("payee IS NOT NULL")
    op.create_index(
        "ix_payments_payee_account",
        "payments",
        ["account_number", "payee"],
        sqlite_where=given,
        postgresql_where=given,
    )
