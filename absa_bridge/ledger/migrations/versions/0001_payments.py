"""Payments, their numbers and files, attention and the audit trail."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _create_tables()
    first_row = "INSERT INTO meta (ledger_id, last_event, last_hash) VALUES (:id, 0, '')"
    op.execute(sa.text(first_row).bindparams(id=uuid.uuid4().hex))
    _make_events_append_only()


def _make_events_append_only() -> None:
    complaint = "'the audit trail is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER events_no_{change} BEFORE {change} ON events "
                f"BEGIN SELECT RAISE(ABORT, {complaint}); END"
            )
    else:
        op.execute(
            f"CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE {complaint}; END$$"
        )
        op.execute(
            "CREATE TRIGGER events_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON events "
            "EXECUTE FUNCTION refuse()"
        )


def _create_tables() -> None:
    op.create_table(
        "events",
        sa.Column("pk", BIG, autoincrement=False, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("profile", sa.String(), nullable=True),
        sa.Column("request_pk", BIG, nullable=True),
        sa.Column("payment_pk", BIG, nullable=True),
        sa.Column("data", sa.String(), nullable=False),
        sa.Column("hash", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_events_kind", "events", ["kind", "at"])
    op.create_index("ix_events_subject", "events", ["request_pk", "payment_pk"])
    op.create_table(
        "items",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("profile", sa.String(), nullable=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("payments", BIG, nullable=False),
        sa.Column("amount_cents", BIG, nullable=True),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("evidence", sa.String(), nullable=False),
        sa.Column("opened_at", sa.DateTime(), nullable=False),
        sa.Column("closed_at", sa.DateTime(), nullable=True),
        sa.Column("resolved_by", sa.String(), nullable=True),
        sa.Column("resolution", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "ix_items_open",
        "items",
        ["kind"],
        sqlite_where=sa.text("closed_at IS NULL"),
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_table(
        "job_runs",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "meta",
        sa.Column("ledger_id", sa.String(), nullable=False),
        sa.Column("last_event", BIG, nullable=False),
        sa.Column("last_hash", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("ledger_id"),
    )
    op.create_table(
        "payments",
        sa.Column("pk", BIG, autoincrement=False, nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("request_pk", BIG, nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("amount_cents", BIG, nullable=False),
        sa.Column("branch_code", sa.String(), nullable=False),
        sa.Column("account_number", sa.String(), nullable=False),
        sa.Column("account_type", sa.Integer(), nullable=False),
        sa.Column("account_name", sa.String(), nullable=False),
        sa.Column("bank_name", sa.String(), nullable=False),
        sa.Column("reference", sa.String(), nullable=False),
        sa.Column("fingerprint", BIG, nullable=False),
        sa.Column("contra_pk", BIG, nullable=True),
        sa.Column("sequence", sa.Integer(), nullable=True),
        sa.Column("reason_source", sa.String(), nullable=True),
        sa.Column("reason_code", sa.String(), nullable=True),
        sa.Column("reason_text", sa.String(), nullable=True),
        sa.Column("item", sa.String(), nullable=True),
        sa.Column("guard", sa.Integer(), server_default="0", nullable=False),
        sa.Column("cleared", sa.Integer(), server_default="0", nullable=False),
        sa.Column("requeued_on", sa.Date(), nullable=True),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_payments_fingerprint", "payments", ["fingerprint", "pk"])
    op.create_index("ix_payments_id", "payments", ["id"], unique=True)
    op.create_index(
        "ix_payments_item",
        "payments",
        ["item", "pk"],
        sqlite_where=sa.text("item IS NOT NULL"),
        postgresql_where=sa.text("item IS NOT NULL"),
    )
    op.create_table(
        "profiles",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("client_code", sa.String(), nullable=False),
        sa.Column("mode", sa.String(), nullable=False),
        sa.Column("transmission", sa.Integer(), nullable=False),
        sa.Column("transmission_date", sa.Date(), nullable=True),
        sa.Column("rejections", sa.Integer(), nullable=False),
        sa.Column("halted", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "stopped_accounts",
        sa.Column("account_number", sa.String(), nullable=False),
        sa.Column("branch_code", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("account_number", "branch_code"),
    )
    op.create_table(
        "arriving",
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("size", BIG, nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["profile"],
            ["profiles.name"],
        ),
        sa.PrimaryKeyConstraint("profile", "name"),
    )
    op.create_table(
        "counters",
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("user_code", sa.String(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("generation_date", sa.Date(), nullable=True),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("sequence_date", sa.Date(), nullable=True),
        sa.ForeignKeyConstraint(
            ["profile"],
            ["profiles.name"],
        ),
        sa.PrimaryKeyConstraint("profile", "user_code"),
    )
    op.create_table(
        "files",
        sa.Column("pk", BIG, nullable=False),
        sa.Column("profile", sa.String(), nullable=True),
        sa.Column("type", sa.String(), nullable=True),
        sa.Column("client_code", sa.String(), nullable=True),
        sa.Column("mode", sa.String(), nullable=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=True),
        sa.Column("records", BIG, nullable=False),
        sa.Column("date", sa.Date(), nullable=True),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("note", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["profile"],
            ["profiles.name"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_files_fingerprint", "files", ["fingerprint"], unique=True)
    op.create_index("ix_files_path", "files", ["path"])
    op.create_index("ix_files_state", "files", ["state"])
    op.create_table(
        "requests",
        sa.Column("pk", BIG, nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("account", sa.String(), nullable=True),
        sa.Column("own_branch", sa.String(), nullable=True),
        sa.Column("own_account", sa.String(), nullable=True),
        sa.Column("date", sa.Date(), nullable=True),
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("received_at", sa.DateTime(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("pending", sa.Integer(), nullable=False),
        sa.Column("held", sa.Integer(), nullable=False),
        sa.Column("waiting_since", sa.Date(), nullable=False),
        sa.Column("cut", sa.Boolean(), nullable=False),
        sa.Column("withdrawn", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["profile"],
            ["profiles.name"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index(
        "ix_requests_held",
        "requests",
        ["profile", "pk"],
        sqlite_where=sa.text("held > 0"),
        postgresql_where=sa.text("held > 0"),
    )
    op.create_index("ix_requests_name", "requests", ["name"])
    op.create_index(
        "ix_requests_pending",
        "requests",
        ["profile", "pk"],
        sqlite_where=sa.text("pending > 0"),
        postgresql_where=sa.text("pending > 0"),
    )
    op.create_table(
        "tallies",
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("payments", BIG, nullable=False),
        sa.ForeignKeyConstraint(
            ["profile"],
            ["profiles.name"],
        ),
        sa.PrimaryKeyConstraint("profile", "status"),
    )
    op.create_table(
        "transmissions",
        sa.Column("pk", BIG, nullable=False),
        sa.Column("profile", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("reference", sa.String(), nullable=False),
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("file_pk", BIG, nullable=False),
        sa.Column("adopted", sa.Boolean(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("uploads", sa.Integer(), nullable=False),
        sa.Column("resends", sa.Integer(), nullable=False),
        sa.Column("built_at", sa.DateTime(), nullable=False),
        sa.Column("sent_at", sa.DateTime(), nullable=True),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.Column("reply_pk", BIG, nullable=True),
        sa.Column("note", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["file_pk"],
            ["files.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["profile"],
            ["profiles.name"],
        ),
        sa.ForeignKeyConstraint(
            ["reply_pk"],
            ["files.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_transmissions_date", "transmissions", ["date"])
    op.create_index(
        "ix_transmissions_in_flight",
        "transmissions",
        ["profile"],
        unique=True,
        sqlite_where=sa.text("ended_at IS NULL"),
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_index("ix_transmissions_reference", "transmissions", ["profile", "reference", "number"])
    op.create_table(
        "sets",
        sa.Column("pk", BIG, nullable=False),
        sa.Column("transmission_pk", BIG, nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("user_code", sa.String(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("first_sequence", sa.Integer(), nullable=False),
        sa.Column("last_sequence", sa.Integer(), nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("reply_pk", BIG, nullable=True),
        sa.Column("reply_line", sa.Integer(), nullable=True),
        sa.Column("note", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["reply_pk"],
            ["files.pk"],
        ),
        sa.ForeignKeyConstraint(
            ["transmission_pk"],
            ["transmissions.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
        sa.UniqueConstraint("transmission_pk", "user_code", "generation"),
    )
    op.create_table(
        "contras",
        sa.Column("pk", BIG, nullable=False),
        sa.Column("set_pk", BIG, nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("payments", sa.Integer(), nullable=False),
        sa.Column("amount_cents", BIG, nullable=False),
        sa.Column("own_branch", sa.String(), nullable=False),
        sa.Column("own_account", sa.String(), nullable=False),
        sa.Column("action_date", sa.Date(), nullable=False),
        sa.Column("reference", sa.String(), nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["set_pk"],
            ["sets.pk"],
        ),
        sa.PrimaryKeyConstraint("pk"),
    )
    op.create_index("ix_contras_action_date", "contras", ["action_date"])
    op.create_index("ix_contras_reference", "contras", ["reference"])
    op.create_index("ix_contras_set_pk", "contras", ["set_pk"])
    op.create_table(
        "members",
        sa.Column("contra_pk", BIG, nullable=False),
        sa.Column("first_sequence", sa.Integer(), nullable=False),
        sa.Column("first_payment", BIG, nullable=False),
        sa.Column("last_payment", BIG, nullable=False),
        sa.ForeignKeyConstraint(
            ["contra_pk"],
            ["contras.pk"],
        ),
        sa.PrimaryKeyConstraint("contra_pk", "first_sequence"),
    )
