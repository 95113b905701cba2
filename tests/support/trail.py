"""What someone who can edit the database can do to its audit trail."""

from contextlib import contextmanager

from sqlalchemy import select, update

from absa_bridge.ledger.seal_key import seals
from absa_bridge.ledger.tables import events, meta, payments
from absa_bridge.ledger.trail_seal import event_hash


@contextmanager
def editing_events(bridge):
    with bridge.ledger.database.engine.connect() as conn:
        bridge.ledger.database.begin_write(conn)
        triggers = ["no_update", "no_delete"] if conn.dialect.name == "sqlite" else ["no_change ON events"]
        for trigger in triggers:
            conn.exec_driver_sql(f"DROP TRIGGER IF EXISTS events_{trigger}")
        yield conn
        conn.commit()


def keep_seals(bridge):
    """Gives a function that puts the requests' seals and the amounts back as they are now."""
    with bridge.ledger.read() as conn:
        kept = conn.execute(select(seals).filter_by(kind="request")).mappings().all()
        amounts = conn.execute(select(payments.c.pk, payments.c.amount_cents)).all()

    def put_back():
        with editing_events(bridge) as conn:
            for seal in kept:
                conn.execute(update(seals).filter_by(kind="request", id=seal["id"]).values(dict(seal)))
            for pk, cents in amounts:
                conn.execute(update(payments).filter_by(pk=pk).values(amount_cents=cents))

    return put_back


def rewrite_trail(bridge, condition, *, new_hashes):
    """Turns these events into ones that say nothing."""
    with editing_events(bridge) as conn:
        blank = "UPDATE events SET kind = 'note', request_pk = NULL, payment_pk = NULL"
        assert conn.exec_driver_sql(f"{blank} WHERE {condition}").rowcount
        if new_hashes:
            head = ""
            for event in conn.execute(select(events).order_by(events.c.pk)).mappings().all():
                head = event_hash(head, event)
                conn.execute(update(events).filter_by(pk=event["pk"]).values(hash=head))
            conn.execute(update(meta).values(last_hash=head))
