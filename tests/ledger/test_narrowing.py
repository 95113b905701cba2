"""A filter that reads only some ranges of keys must find what reading them all finds."""

import datetime as dt

import pytest

from absa_bridge.ledger import narrowing, payment_queries
from absa_bridge.ledger.payment_queries import Filter, list_payments
from absa_bridge.ledger.statuses import STATUSES
from tests.reconciliation.scenarios import apply, close_day, paid
from tests.support.office import payment

ACCOUNTS = ["62000000001", "0062000000001", "71000000001", "123", "1" * 20]


def rows(name, **changes):
    return [
        payment(f"{name}{place}", request=name, account_number=account, **changes)
        for place, account in enumerate(ACCOUNTS)
    ]


@pytest.mark.both_databases
def test_each_filter_finds_the_same_as_reading_every_payment(office, monkeypatch):
    office.pay(*rows("A"), *rows("B", kind="debit_order"))
    close_day(office)
    office.pay(*rows("C"))
    for id in ("A0", "A3", "C2"):
        office.bank.return_payment(paid(office, id), "002")
    apply(office, office.bank.output())
    office("retry", "A3", "--date", "2027-02-15", "--reason", "Funded")
    office.queue(*rows("D"), *rows("E", date="2027-02-17"))
    office("cancel", "E1", "--reason", "Not owed")
    office("hold", "E2", "--reason", "In doubt")
    office("run")

    days = [dt.date(2027, 2, day) for day in range(2, 19)]
    filters = [
        *(Filter(status=status) for status in STATUSES),
        *(Filter(account_number=account) for account in ACCOUNTS),
        *(Filter(first_day=day, last_day=day) for day in days),
        Filter(kind="debit_order"),
        Filter(from_account="operating", status="rejected", last_day=days[5]),
    ]

    def found(conn):
        return [[one.id for one in list_payments(conn, wanted)] for wanted in filters]

    with office.bridge().ledger.read() as conn:
        narrowed = found(conn)
        assert all(narrowed[: len(STATUSES) + len(ACCOUNTS)])
        for limit in ("MOST_RANGES", "MOST_FOUND"):
            monkeypatch.setattr(narrowing, limit, 1)
            assert found(conn) == narrowed
        monkeypatch.setattr(payment_queries, "key_ranges", lambda *_: narrowing.EVERYWHERE)
        assert found(conn) == narrowed
