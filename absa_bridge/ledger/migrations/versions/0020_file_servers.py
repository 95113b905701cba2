"""The names of an upload, the files that stay in an inbox, and refused logins."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("transmissions", sa.Column("final_name", sa.String(), nullable=True))
    op.add_column("transmissions", sa.Column("temporary_name", sa.String(), nullable=True))
    # An upload that had begun may have been taken, so the next run must look for it under its name.
    name = (
        "(SELECT name FROM files WHERE files.pk = transmissions.file_pk)"
        " || CASE WHEN uploads > 1 THEN '.' || CAST(uploads AS VARCHAR) ELSE '' END"
    )
    op.execute(
        f"UPDATE transmissions SET final_name = {name}, temporary_name = '.' || {name} || '.part'"
        " WHERE ended_at IS NULL AND uploads > 0"
    )
    op.create_table(
        "fetched",
        sa.Column("profile", sa.String(), sa.ForeignKey("profiles.name"), primary_key=True),
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("stamp", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("size", BIG, nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("copy", sa.String(), nullable=True),
    )
    op.create_table(
        "refused_logins",
        sa.Column("account", sa.String(), primary_key=True),
        sa.Column("at", sa.DateTime(), nullable=False),
    )
