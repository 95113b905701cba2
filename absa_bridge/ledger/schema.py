"""Brings a ledger's tables up to this program's version."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from absa_bridge.errors import Refused

MIGRATIONS = Path(__file__).with_name("migrations")
# Read from the file names, because loading Alembic would double every command's start-up time.
REVISIONS = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def is_current(conn: Connection) -> bool:
    if not inspect(conn).has_table("alembic_version"):
        return False
    revision = conn.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision is not None and revision not in REVISIONS:
        raise Refused(
            f"The ledger is at version {revision}, which is newer than this program's {REVISIONS[-1]}. "
            "Upgrade absa-bridge on this host."
        )
    return revision == REVISIONS[-1]


def upgrade(conn: Connection, revision: str = "head") -> None:
    """Runs inside the caller's transaction, so it happens whole or not at all."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
