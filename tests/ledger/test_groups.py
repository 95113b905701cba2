"""Requests and sets are worked on in groups, which must change nothing but the time."""

from contextlib import suppress

import pytest
from sqlalchemy import select

from absa_bridge.actors import SYSTEM
from absa_bridge.ledger import groups
from absa_bridge.ledger.tables import events, payments, requests, sets, tallies
from tests.support.office import Office, payment

WHY = ("--reason", "why")


def test_a_group_ends_at_either_limit_and_a_large_member_stands_alone(monkeypatch):
    monkeypatch.setattr(groups, "MOST_MEMBERS", 3)
    monkeypatch.setattr(groups, "MOST_PAYMENTS", 10)
    found = groups.in_groups([1, 1, 1, 1, 9, 1, 11, 2], int)
    assert list(found) == [[1, 1, 1], [1, 9], [1], [11], [2]]


def work_a_story(office):
    """A guard's hold, a rejection that takes sets down, unpaids, and retries with and without a date."""
    office.bank.refuse_account("666")
    rows = [payment(f"P{n}", request=f"R{n // 3}", account_number=f"620000000{n:02}") for n in range(21)]
    rows[10]["account_number"] = "666"
    office.queue(*rows)
    office.settings["guards"] = {"payment_limit": "50.00"}
    office.queue(payment("BIG", request="R7", amount="51.00"), payment("LAST", request="R8"), exit=(0, 3))
    office.exchange()
    for paid in office.bank.paid[::2]:
        office.bank.return_payment(paid, "002")
    office.bank.send_output()
    office.wait(days=1)
    office("run")
    office("retry", "P0", "P4", "--date", "2027-06-01", *WHY)
    office("retry", "--code", "002", "--yes", *WHY)
    office.exchange()
    office("audit", "verify", exit=0)
    assert set(office.statuses().values()) == {"accepted", "pending", "held", "rejected"}


def contents(office):
    history = select(events.c.kind, events.c.request_pk, events.c.data).where(events.c.kind.like("payment.%"))
    with office.bridge().ledger.read() as conn:
        stored = [conn.execute(select(one)).all() for one in (payments, requests, sets, tallies)]
        return [*stored, conn.execute(history.order_by(events.c.pk)).all()]


def test_the_ledger_is_the_same_whatever_the_size_of_a_group(tmp_path, monkeypatch):
    results = []
    for size in (1, 2, 100):
        monkeypatch.setattr(groups, "MOST_MEMBERS", size)
        (folder := tmp_path / str(size)).mkdir()
        with Office(folder, migrated=False) as office:
            work_a_story(office)
            results.append(contents(office))
    assert results[0] == results[1] == results[2]


def test_a_write_that_lost_some_events_to_an_error_is_not_stored(sqlite_office):
    def go_on_after_an_error(tx):
        with suppress(KeyError), tx.recording_together():
            tx.record("test", {})
            raise KeyError

    with pytest.raises(AssertionError), sqlite_office.bridge().ledger.write(SYSTEM) as tx:
        go_on_after_an_error(tx)
    sqlite_office("audit", "verify", exit=0)
