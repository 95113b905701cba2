"""Whoever can edit the database cannot change what the bank is told."""

import pytest

from absa_bridge.actors import SYSTEM
from absa_bridge.ledger.seal_key import KeyUnusable
from tests.support.office import payment

WHY = ("--reason", "why")
COLUMNS = (
    "request_pk, status, amount_cents, branch_code, account_number, account_type, account_name, bank_name"
)


def edit(office, *statements):
    with office.bridge().ledger.write(SYSTEM) as tx:
        for statement in statements:
            tx.conn.exec_driver_sql(statement)


def make_pending(office, id):
    edit(
        office, f"UPDATE payments SET status = 'pending' WHERE id = '{id}'", "UPDATE requests SET pending = 1"
    )


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE payments SET account_number = '666' WHERE id = 'A1'",
        "UPDATE payments SET amount_cents = 1 WHERE id = 'A2'",
        "UPDATE payments SET cleared = 255 WHERE id = 'A1'",
        "UPDATE payments SET status = 'cancelled' WHERE id = 'A1'",
        "DELETE FROM payments WHERE id = 'A1'",
        f"INSERT INTO payments (pk, id, reference, fingerprint, {COLUMNS}) "
        f"SELECT pk + 1, 'A3', 'A3', 0, {COLUMNS} FROM payments WHERE id = 'A2'",
        "UPDATE requests SET kind = 'debit_order' WHERE pk = 1",
        "UPDATE requests SET size = 1 WHERE pk = 1",
        "DELETE FROM seals WHERE id = '1'",
        "UPDATE seals SET (seal, parts) = (SELECT seal, parts FROM seals WHERE id = '2') WHERE id = '1'",
    ],
)
def test_an_edited_request_is_held_for_good_and_others_go(office, statement):
    office.queue(payment("A1"), payment("A2"))
    office.queue(payment("B1"))
    edit(office, statement)
    office.exchange()
    assert office.paid() == ["B1"]
    assert [(one["kind"], one["severity"]) for one in office.attention()] == [("seal_broken", "critical")]
    assert office.refusal("release", "A2", *WHY) == "seal_broken"
    office("cancel", "A2", *WHY)


@pytest.mark.parametrize("action", ["hold", "cancel", "run"])
def test_a_status_that_is_edited_back_to_pending_sends_nothing(office, action):
    office.queue(payment("A1"))
    office.exchange() if action == "run" else office(action, "A1", *WHY)
    paid, statuses = office.paid(), office.statuses()
    make_pending(office, "A1")
    office.exchange()
    assert (office.paid(), office.statuses()) == (paid, statuses)
    assert office.attention_kinds() == ["database_edited"]


def test_a_paid_payment_that_is_made_rejected_and_retried_is_not_paid_again(office):
    office.pay(payment("A1"))
    edit(office, "UPDATE payments SET status = 'rejected'")
    office("retry", "A1", *WHY)
    office.exchange()
    assert office.paid() == ["A1"]
    assert "seal_broken" in office.attention_kinds()


def test_a_correction_does_not_seal_an_edit(office):
    office.queue(payment("A1"))
    edit(office, "UPDATE payments SET account_number = '666'")
    assert office.refusal("correct", "A1", "--amount", "5.00", *WHY) == "seal_broken"


def test_a_lost_key_is_made_again_only_by_a_person(office):
    office.queue(payment("A1"))
    key = office.folder / "archive" / ".seal-key"
    key.unlink()
    office("run", exit=(1, 3))
    edit(office, "DELETE FROM seal_key")
    assert office.refusal("import", office.csv(payment("B1"))) == KeyUnusable.code
    assert not key.exists()
    office("seal", "reset", *WHY)
    office.exchange()
    assert office.paid() == ["A1"]
