"""Only a file that has passed the gate goes to the bank, and only until its transmission ends."""

import pytest

from tests.approvals.helpers import EVERYTHING, approve, sql
from tests.support.office import Office, payment

RESEND = ("in-flight", "resend", "--reason", "The bank has nothing")


@pytest.fixture
def foreign(tmp_path):
    (tmp_path / "other").mkdir()
    with Office(tmp_path / "other") as other:
        other.queue(payment("FOREIGN", amount="900000.00"))
        other("run")
        return next(other.outbox.iterdir())


def test_only_the_shell_sends_an_adopted_file_and_only_without_approval_rules(sqlite_office, foreign):
    office, operator = sqlite_office, sqlite_office.add_user("sipho", "operator")
    operator("adopt", foreign)
    office("audit", "verify", exit=0)
    assert operator.refusal(*RESEND) == "not_our_file"
    office.settings["approvals"] = EVERYTHING
    assert office.refusal(*RESEND) == "not_our_file"
    assert list(office.outbox.iterdir()) == []
    del office.settings["approvals"]
    office(*RESEND)
    office.exchange()
    assert office.paid() == ["FOREIGN"]


def test_an_operator_sends_our_own_file_again_without_another_approval(sqlite_office):
    office = sqlite_office
    office.settings["approvals"] = EVERYTHING
    office.queue(payment("P1"))
    approve(office, 1, "19.99")
    office("run")
    next(office.outbox.iterdir()).unlink()
    office.add_user("sipho", "operator")(*RESEND)
    office.exchange()
    assert office.paid() == ["P1"]


def test_an_adopted_file_that_is_edited_to_look_unsent_is_not_sent(sqlite_office, foreign):
    office = sqlite_office
    office.settings["approvals"] = EVERYTHING
    office("adopt", foreign)
    sql(office, "UPDATE transmissions SET state = 'built', adopted = FALSE")
    office.exchange()
    assert office.paid() == []
    assert "database_edited" in office.attention_kinds()


def test_a_file_that_was_given_up_is_not_revived_by_an_edit(office):
    office.queue(payment("P1"))
    office("run")
    next(office.outbox.iterdir()).unlink()
    office("in-flight", "lost", "--reason", "The bank has nothing")
    office("cancel", "P1", "--reason", "Not to be paid")
    sql(office, "UPDATE transmissions SET state = 'built', ended_at = NULL, temporary_name = NULL")
    assert (
        "Transmission 1 of profile main does not match its seal"
        in office("audit", "verify", exit=(1, 3)).output
    )
    office.exchange()
    assert "database_edited" in office.attention_kinds()
    assert office.refusal(*RESEND) == "not_our_file"
    office("in-flight", "lost", "--reason", "It was an edit")
    office.pay(payment("P2"))
    assert office.paid() == ["P2"]


def test_a_file_in_flight_is_sealed_again_when_a_lost_key_is_replaced(sqlite_office):
    office = sqlite_office
    office.queue(payment("P1"))
    office("run")
    next(office.outbox.iterdir()).unlink()
    (office.folder / "archive/.seal-key").unlink()
    office("seal", "reset", "--reason", "The key is lost")
    office("audit", "verify", exit=0)
    office(*RESEND)
    office.exchange()
    assert office.paid() == ["P1"]
