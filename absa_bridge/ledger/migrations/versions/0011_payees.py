"""A payment's payee and ledger code, and the layout that a request was imported with."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("payments", sa.Column("payee", sa.String(), nullable=True))
    op.add_column("payments", sa.Column("ledger_code", sa.String(), nullable=True))
    op.add_column("requests", sa.Column("layout", sa.String(), nullable=True))
    op.add_column("requests", sa.Column("import_pk", BIG, nullable=True))
    for name, table, columns in (
        ("ix_payments_payee", "payments", ["payee", "pk"]),
        ("ix_requests_layout", "requests", ["layout", "import_pk"]),
    ):
        given = sa.text(f"{columns[0]} IS NOT NULL")
        op.create_index(name, table, columns, sqlite_where=given, postgresql_where=given)
