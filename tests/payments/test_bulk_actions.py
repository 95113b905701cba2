import os
import pty

import pytest

from tests.support.office import payment, profile

WHY = ("--reason", "because")


def test_bulk_release_lifts_the_operators_holds_and_says_how_to_lift_a_guards(office):
    office.settings["guards"] = {"payment_limit": "1000"}
    office.queue(payment("SMALL", amount="840", request="X"), payment("BIG", amount="640000", request="X"))
    office("hold", "--request", "X", *WHY)
    said = office("release", "--request", "X", *WHY, exit=0).stdout
    (item,) = office.attention()
    assert "Released 1 payment (R840.00)" in said
    assert "leaves 1 payment (R640,000.00)" in said
    assert f"release --item {item['id']}" in said
    office.exchange()
    assert office.paid() == ["SMALL"]
    assert "Over the limit" in office("release", "--item", item["id"], *WHY, exit=0).stdout
    office.exchange()
    assert office.paid() == ["SMALL", "BIG"]
    office("audit", "verify", exit=0)


@pytest.mark.parametrize("limit", ["payment_limit", "daily_limit"])
def test_hold_and_release_do_not_excuse_a_limit(sqlite_office, limit):
    sqlite_office.queue(payment("P1"))
    sqlite_office("hold", "P1", *WHY)
    sqlite_office.settings["guards"] = {limit: "10"}
    sqlite_office("release", "--all", *WHY)
    sqlite_office.exchange()
    assert "Over the limit" in sqlite_office.payment("P1")["reason"]["text"]


def test_hold_and_release_do_not_excuse_a_payment_that_was_already_stale(office):
    office.queue(payment("IN TIME"), payment("STALE"), payment("STAYS"))
    office("hold", "IN TIME", *WHY)
    office.wait(days=8)
    office("hold", "--all", *WHY)
    office("release", "STALE", *WHY)
    office("hold", "STALE", *WHY)
    assert "Released 2 payments" in office("release", "IN TIME", "STALE", *WHY).stdout
    office.exchange()
    assert office.paid() == ["IN TIME"]
    assert office.payment("STALE")["reason"]["source"] == "guard"
    assert office.payment("STAYS")["reason"]["source"] == "operator"
    office("release", "STALE", *WHY)
    office.exchange()
    assert office.paid() == ["IN TIME", "STALE"]


@pytest.mark.parametrize("action", ["hold", "release", "cancel", "retry"])
def test_dry_run_gives_the_count_and_total_and_stores_nothing(sqlite_office, action):
    office = sqlite_office
    office.bank.refuse_account("666")
    office.pay(payment("REJECTED", account_number="666"))
    office.queue(payment("PENDING"), payment("HELD"))
    office("hold", "HELD", *WHY)
    before = office.statuses(), office("audit", "verify").stdout
    figures = "2 payments (R39.98)" if action == "cancel" else "1 payment (R19.99)"
    assert f"Would {action} {figures}" in office(action, "--all", "--dry-run", exit=0).stdout
    assert (office.statuses(), office("audit", "verify").stdout) == before


@pytest.mark.parametrize("action", ["hold", "release", "cancel", "retry"])
@pytest.mark.parametrize("narrowing", [("--profile", "other"), ("--received", "2027-02-02")])
def test_id_outside_the_profile_or_day_is_refused(sqlite_office, action, narrowing):
    sqlite_office.queue(payment("P1"))
    sqlite_office.settings["profiles"]["other"] = profile("07002", "other")
    assert sqlite_office.refusal(action, "P1", *narrowing, *WHY) == "outside_selection"
    assert sqlite_office.statuses() == {"P1": "pending"}


def on_terminal(office, *words, answer, meanwhile=lambda: None):
    """Returns what was shown before the question, and the exit status."""
    ours, theirs = pty.openpty()
    process = office.start(*words, *WHY, stdin=theirs, stdout=theirs)
    os.close(theirs)
    with os.fdopen(ours, "r+b", buffering=0) as terminal:
        shown = b""
        while b"[y/N]" not in shown:
            shown += terminal.read(1000)
        meanwhile()
        terminal.write(f"{answer}\n".encode())
        return shown.decode(), process.wait(60)


def test_terminal_is_asked_and_enter_means_no(sqlite_office):
    sqlite_office.queue(payment("P1"), payment("P2"))
    shown, status = on_terminal(sqlite_office, "cancel", "--all", answer="")
    assert "Would cancel 2 payments (R39.98)" in shown
    assert (status, sqlite_office.statuses()) == (1, {"P1": "pending", "P2": "pending"})


def test_yes_leaves_out_what_arrived_after_the_question(sqlite_office):
    office = sqlite_office
    office.queue(payment("P1"))
    _, status = on_terminal(
        office, "cancel", "--all", answer="y", meanwhile=lambda: office.queue(payment("P2"))
    )
    assert (status, office.statuses()) == (0, {"P1": "cancelled", "P2": "pending"})


def test_yes_does_nothing_if_the_payments_shown_have_changed(sqlite_office):
    office = sqlite_office
    office.settings["guards"] = {"payment_limit": "1000"}
    office.queue(payment("SMALL"), payment("BIG", amount="640000"))
    office("hold", "SMALL", *WHY)
    _, status = on_terminal(
        office, "release", "--all", answer="y", meanwhile=lambda: office("release", "SMALL", *WHY)
    )
    assert (status, office.statuses()) == (1, {"SMALL": "pending", "BIG": "held"})


@pytest.mark.both_databases
def test_operators_hold_does_not_hide_that_the_bank_may_have_paid(office):
    office.queue(payment("P1"), payment("P2"))
    office("run")
    office.bank.replies()
    office("in-flight", "lost", *WHY)
    office("hold", "P1", *WHY)
    numbers = ["--transmission", 1, "--service", "eft", "--generation", 1, "--sequence", 3]
    office("numbers", "set", *numbers, *WHY)
    assert "may have paid" in office.payment("P1")["reason"]["text"]
    assert "2 payments (R39.98) held for this reason" in office("release", "--all", "--dry-run").stdout
    office("audit", "verify", exit=0)
