"""Reading and editing a test's own ledger, past the operations."""

from sqlalchemy import select

from absa_bridge.actors import SYSTEM


def edit(office, *statements):
    with office.bridge().ledger.write(SYSTEM) as tx:
        for statement in statements:
            tx.execute(statement)


def rows(office, table):
    with office.bridge().ledger.read() as conn:
        return [row._asdict() for row in conn.execute(select(table))]
