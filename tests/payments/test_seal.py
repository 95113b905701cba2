"""Whoever can edit the database cannot change what the bank is told."""

import pytest

from absa_bridge.actors import SYSTEM
from absa_bridge.ledger.seal_key import KeyUnusable
from absa_bridge.sealing import seal_on_upgrade
from tests.support.office import payment
from tests.support.trail import editing_events, keep_seals, rewrite_trail

WHY = ("--reason", "why")
COLUMNS = (
    "request_pk, status, amount_cents, branch_code, account_number, account_type, account_name, bank_name"
)


def edit(office, *statements):
    with office.bridge().ledger.write(SYSTEM) as tx:
        for statement in statements:
            tx.conn.exec_driver_sql(statement)


def edit_trail(office, statement):
    with editing_events(office.bridge()) as conn:
        conn.exec_driver_sql(statement)


def make_pending(office, id):
    edit(
        office, f"UPDATE payments SET status = 'pending' WHERE id = '{id}'", "UPDATE requests SET pending = 1"
    )


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE payments SET account_number = '666' WHERE id = 'A1'",
        "UPDATE payments SET amount_cents = 1 WHERE id = 'A2'",
        "UPDATE payments SET reference = 'A1\tA NAIDOO', bank_name = 'A1' WHERE id = 'A1'",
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


def test_payments_that_are_moved_to_other_keys_break_the_seal(office):
    """The guards would judge one payment while the bank was told of another."""
    office.queue(payment("A1"), payment("A2"))
    office("cancel", "A1", *WHY)
    edit(
        office,
        "UPDATE payments SET pk = pk + 1, status = 'cancelled' WHERE id = 'A2'",
        "UPDATE payments SET pk = pk + 1, status = 'pending' WHERE id = 'A1'",
    )
    office.exchange()
    assert (office.paid(), office.attention_kinds()) == ([], ["seal_broken"])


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


def test_a_hold_needs_no_key_and_sending_goes_on_when_the_key_is_back(office):
    office.queue(payment("A1"), payment("A2"))
    key = office.folder / "archive" / ".seal-key"
    away = key.rename(office.folder / "away")
    office("hold", "A1", *WHY)
    assert "seal key" in office("doctor", exit=1).output
    away.rename(key)
    office.exchange()
    assert office.paid() == ["A2"]
    office("audit", "verify", exit=0)


def test_after_a_new_key_users_and_api_keys_are_added_again(office):
    office.add_user("thandi", "clerk")
    office("keys", "create", "erp", "--role=read", exit=0)
    (office.folder / "archive" / ".seal-key").unlink()
    office("seal", "reset", *WHY)
    office.as_user("thandi")("status", exit=1)
    office("users", "list")
    office("users", "remove", "thandi", exit=0)
    office.add_user("thandi", "clerk").queue(payment("A1"))
    office("keys", "revoke", "erp", exit=0)
    office("keys", "create", "erp", "--role=read", exit=0)
    office("audit", "verify", exit=0)


@pytest.mark.parametrize("new_hashes", [False, True])
@pytest.mark.parametrize("action", ["hold", "cancel"])
def test_a_stop_that_is_written_out_of_the_trail_sends_nothing(office, action, new_hashes):
    office.queue(payment("A1"))
    office(action, "A1", *WHY)
    rewrite_trail(office.bridge(), "kind IN ('payment.held', 'payment.cancelled')", new_hashes=new_hashes)
    make_pending(office, "A1")
    office.queue(payment("B1"))
    assert "audit trail was changed" in office("run", exit=(1, 3)).output
    office.bank.process()
    assert office.paid() == []
    office("audit", "verify", exit=1)
    office("cancel", "A1", *WHY)
    office("seal", "reset", *WHY)
    office.exchange()
    assert office.paid() == ["B1"]


def test_the_seal_from_before_a_correction_cannot_be_put_back(office):
    office.queue(payment("A1"))
    edit(office, "CREATE TABLE kept AS SELECT * FROM seals WHERE kind = 'request'")
    office("correct", "A1", "--amount", "5.00", *WHY)
    edit(
        office,
        "UPDATE payments SET amount_cents = 1999",
        "DELETE FROM seals WHERE kind = 'request'",
        "INSERT INTO seals SELECT * FROM kept",
    )
    office.exchange()
    assert (office.paid(), office.attention_kinds()) == ([], ["seal_broken"])


def test_hiding_all_events_before_a_release_does_not_undo_a_correction(office):
    office.queue(payment("A1"))
    put_back = keep_seals(office.bridge())
    office("correct", "A1", "--amount", "5.00", *WHY)
    office("hold", "A1", *WHY)
    office("release", "A1", *WHY)
    earlier = "request_pk = 1 AND pk < (SELECT max(pk) FROM events WHERE kind = 'payment.held')"
    rewrite_trail(office.bridge(), earlier, new_hashes=False)
    put_back()
    office.exchange()
    assert (office.paid(), office.attention_kinds()) == ([], ["seal_broken"])


@pytest.mark.parametrize("key", [-1, 0])
def test_an_event_put_before_the_first_is_not_read(office, key):
    office.queue(payment("A1"))
    edit(
        office,
        f"INSERT INTO events (pk, at, actor, kind, request_pk, data, hash) SELECT {key}, at, actor, "
        "'payment.cancelled', request_pk, data, hash FROM events WHERE kind = 'payment.pending'",
    )
    office.exchange()
    assert office.paid() == ["A1"]


@pytest.mark.parametrize(
    ("key", "payment_key"), [("0", "payment_pk"), ("(SELECT max(pk) + 1 FROM events)", "NULL")]
)
def test_a_reset_counts_corrections_as_the_gate_does(office, key, payment_key):
    office.queue(payment("A1"))
    office("correct", "A1", "--amount", "5.00", *WHY)
    edit_trail(
        office,
        f"INSERT INTO events (pk, at, actor, kind, request_pk, payment_pk, data, hash) SELECT {key}, at, "
        f"actor, kind, request_pk, {payment_key}, data, hash FROM events WHERE kind = 'payment.corrected'",
    )
    office("seal", "reset", *WHY)
    office.exchange()
    assert [paid.amount_cents for paid in office.bank.paid] == [500]


def test_a_request_that_lost_its_receipt_is_paid_under_new_ids(office):
    office.bank.refuse_account("62000000002")
    office.pay(payment("A1", account_number="62000000002"))
    edit_trail(office, "DELETE FROM events WHERE kind = 'payment.pending'")
    office("seal", "reset", *WHY)
    office("retry", "A1", "--account-number=62000000005", *WHY)
    office.exchange()
    assert office.statuses() == {"A1": "held"}
    office("cancel", "A1", *WHY, exit=0)
    office.pay(payment("B1", account_number="62000000005"))
    assert office.paid() == ["B1"]


def test_a_ledger_that_is_made_to_look_old_is_not_sealed_again(sqlite_office):
    office = sqlite_office
    office.queue(payment("A1"))
    edit(office, "UPDATE payments SET account_number = '666'", "DELETE FROM seal_key", "DELETE FROM seals")
    # What an upgrade does once the migrations have run.
    with office.bridge().ledger.write(SYSTEM) as tx:
        assert not seal_on_upgrade(tx)
    office("run", exit=(1, 3))
    office.bank.process()
    assert office.paid() == []


def test_a_request_is_sealed_alike_however_its_rows_fall_into_blocks(office, monkeypatch):
    monkeypatch.setattr("absa_bridge.payments.seal.BLOCK", 2)
    office.pay(*(payment(f"A{n}", request=f"R{n % 2}", payee="7" if n else "") for n in range(9)))
    assert len(office.paid()) == 9
    office("audit", "verify", exit=0)
