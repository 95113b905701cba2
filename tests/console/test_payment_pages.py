import io
import zipfile

import pytest

from absa_bridge.console.pages.payments import changing
from absa_bridge.operations import browsing
from absa_bridge.payments import paging
from tests.console.payroll import press
from tests.support.console import link, refusal, text_of
from tests.support.office import payment, profile


def debit_order(id, number, **changes):
    return payment(id, kind="debit_order", account_number=f"6200000000{number}", **changes)


@pytest.fixture
def unpaids(console):
    """D1 and D2 lacked funds, and D3's account is closed."""
    office = console.office
    office.queue(*(debit_order(f"D{n}", n) for n in (1, 2, 3, 4)))
    codes = {1: "002", 2: "002", 3: "012"}
    for n, code in codes.items():
        office.bank.always_unpaid(f"6200000000{n}", code)
    office.exchange()
    office.at("2027-02-08T09:00")
    office.bank.send_output()
    office("run")
    assert [office.statuses()[f"D{n}"] for n in codes] == ["rejected"] * 3
    return office


def test_list_is_searched_and_filtered_with_masked_accounts_and_text_stays_text(console):
    console.office.queue(payment("P1", account_name="<i>Zoë</i> Müller"), payment("P2", amount="75.25"))
    viewer = console.user("viewer")
    page = viewer.get("/payments?search=zoe")
    assert "&lt;i&gt;Zoë" in page.text
    assert "P2" not in text_of(page)
    assert "62000000001" not in page.text
    assert "P1" not in viewer.text("/payments?search=75.25")
    assert "No payment fits" in viewer.text("/payments?status=held")
    assert refusal(viewer.get("/payments?from=soon")) == "bad_date"


@pytest.mark.parametrize("start", ["/payments", "/requests/1"])
def test_pages_give_every_payment_once(console, start):
    console.office.queue(*(payment(f"P{n:03}") for n in range(101)))
    viewer, seen = console.user("viewer"), ""
    page = viewer.get(start)
    while "Next page" in page.text:
        seen, page = seen + page.text, viewer.get(link(page, "Next page"))
    assert {(seen + page.text).count(f'href="/payments/P{n:03}"') for n in range(101)} == {1}


def test_search_that_stops_early_says_so_and_can_go_on(console, monkeypatch):
    monkeypatch.setattr(paging, "LOOKED_THROUGH", 2)
    console.office.queue(payment("P1"), payment("P2", account_name="Old Timer"), payment("P3"), payment("P4"))
    viewer = console.user("viewer")
    page = viewer.get("/payments?search=timer")
    assert "Old Timer" not in page.text
    assert "Old Timer" in press(viewer, page, "Search the rest").text
    assert "Old Timer" in viewer.text("/payments?search=P2")


def test_history_leads_to_the_bank_s_line_and_a_proof_is_downloaded(console):
    console.office.pay(payment("A/1"))
    viewer = console.user("viewer")
    page = viewer.get(link(viewer.get("/payments"), "A Naidoo"))
    assert "62000000001" in text_of(press(viewer, page, "Show line"))
    assert viewer.download(press(viewer, page, "Proof of payment")).content.startswith(b"%PDF")
    proofs = viewer.download(press(viewer, viewer.get("/requests/1"), "Proofs of payment"))
    assert zipfile.ZipFile(io.BytesIO(proofs.content)).namelist() == ["A_1.pdf"]


def test_exports_have_the_filtered_list_and_no_formula(console):
    console.office.queue(payment("P1", account_name="=SUM(A1) Smit"), payment("P2"))
    viewer = console.user("viewer")
    page = viewer.get("/payments?search=smit")
    text = viewer.download(press(viewer, page, "CSV")).text
    assert "'=SUM(A1) Smit" in text
    assert "P2" not in text
    sheet = zipfile.ZipFile(io.BytesIO(viewer.download(press(viewer, page, "Export to Excel")).content)).read(
        "xl/worksheets/sheet1.xml"
    )
    assert b"<f>" not in sheet
    assert b"<v>19.99</v>" in sheet


def test_a_request_s_buttons_leave_another_of_the_same_name_alone(console):
    office = console.office
    office.queue(payment("P1", request="RENT"))
    office.queue(payment("P2", request="RENT"))
    clerk = console.user("clerk")
    assert "dated Fri 26 Feb 2027" in text_of(clerk.confirm("/requests/2/date", day="2027-02-26"))
    assert office.payment("P1")["date"] is None
    for label, status in (("Hold", "held"), ("Release", "pending"), ("Cancel", "cancelled")):
        page = clerk.get(link(clerk.get("/requests/2"), label))
        assert "Payments 1 Total R19.99" in text_of(page)
        clerk.confirm(page)
        assert office.statuses() == {"P1": "pending", "P2": status}


@pytest.mark.parametrize("is_large", [False, True])
def test_cancel_does_nothing_if_the_payments_changed_after_they_were_counted(console, monkeypatch, is_large):
    monkeypatch.setattr(browsing, "LARGE", 1 if is_large else 5)
    console.office.queue(payment("P1"), payment("P2"))
    clerk = console.user("clerk")
    request = clerk.get("/requests/1")
    page = press(clerk, request, "Cancel") if is_large else clerk.get(link(request, "Cancel"))
    console.office("correct", "P2", "--amount", "5", "--reason", "typo")
    assert refusal(clerk.confirm(page)) == ("selection_changed" if is_large else "stale_page")
    assert set(console.office.statuses().values()) == {"pending"}


def test_only_an_approver_releases_a_guard_s_hold_from_its_item(console):
    console.office.pay(payment("P1"))
    console.office.queue(payment("P2", reference="P1"), exit=(0, 3))
    approver = console.user("approver")
    items = approver.get("/attention")
    assert "P2" in approver.text(link(items, "See the payments"))
    assert console.user("clerk").get(link(items, "Release them")).status_code == 403
    page = approver.get(link(items, "Release them"))
    assert "This overrules the hold on 1 payment" in text_of(page)
    approver.confirm(page)
    assert console.office.statuses()["P2"] == "pending"


def test_release_is_offered_only_to_those_who_may_and_the_others_are_told_who(console):
    console.office.pay(payment("P1"))
    console.office.queue(payment("P2", reference="P1"), payment("P3"), exit=(0, 3))
    (item,) = console.office.attention()
    users = {role: console.user(role) for role in ("clerk", "approver", "operator")}

    def check(path, who):
        for role, user in users.items():
            page = user.get(path)
            assert ("/change/release" in page.text) == (role == who), (path, role)
            assert (f"Releasing takes the role {who}." in text_of(page)) == (role != who), (path, role)

    for path in ("/", "/attention", f"/attention/{item['id']}", "/payments/P2", "/requests/2"):
        check(path, "approver")
    console.office("hold", "P3", "--reason", "query")
    for path in ("/payments/P3", "/requests/2"):
        check(path, "clerk")


def test_another_profile_s_payments_and_requests_are_not_there(console):
    office = console.office
    office.add_bank("07002", "other")
    office.settings["profiles"]["other"] = profile("07002", "other")
    office.settings["approvals"] = [{"above": 0, "approvers": 1}]
    office("import", office.csv(payment("P1", request="RENT")), "--profile", "main")
    user = console.user("clerk", "approver", profiles=["other"])
    for path in (
        "/payments/P1",
        "/requests/1",
        "/approvals/1",
        "/approvals/1/decline",
        "/change/cancel?request=1",
        "/change/hold?id=P1",
    ):
        assert user.get(path).status_code == 404, path
    for path in ("/payments", "/payments?request=1", "/requests", "/approvals", "/stops", "/unpaids"):
        assert "R19.99" not in user.text(path), path
    assert "P1" not in user.download(user.post("/export/payments?format=csv&request=1")).text


def test_one_reason_is_collected_again_on_a_date_without_what_was_written_off(console, unpaids):
    console.user("operator").confirm("/change/write-off?id=D2")
    clerk = console.user("clerk")
    page = clerk.get("/unpaids")
    assert "Insufficient funds Debit order · code 002 R39.98 2 payments R19.99 1 payment" in text_of(page)
    assert "Written off by operator: Checked" in text_of(page)
    assert "Queued again for 2027-02-25" in text_of(
        clerk.confirm(link(page, "Collect again"), day="2027-02-25")
    )
    assert [unpaids.statuses()[id] for id in ("D1", "D2", "D3")] == ["pending", "rejected", "rejected"]
    assert "insufficient funds" in clerk.download(press(clerk, page, "CSV")).text


def test_collecting_again_takes_nothing_from_outside_the_period(console, unpaids):
    assert (
        refusal(console.user("clerk").get("/unpaids/again?code=002&from=2027-01-01&to=2027-01-31"))
        == "nothing_to_change"
    )


def test_corrected_account_goes_again_and_its_approver_sees_the_change(console, unpaids):
    unpaids.settings["approvals"] = [{"above": 0, "approvers": 1}]
    clerk = console.user("clerk")
    address = link(clerk.get("/payments/D3"), "Correct the account")
    assert clerk.confirm(address, account_number="12x", branch_code="250655").status_code == 422
    clerk.confirm(address, account_number="62000007777", branch_code="250655")
    assert "FNB ****7777 was FNB ****0003" in clerk.text("/approvals/1")


def test_clerk_stops_an_account_and_only_an_approver_takes_it_off(console):
    console.office.queue(debit_order("D1", 1))
    clerk, approver = console.user("clerk"), console.user("approver")
    assert "It has 1 held debit order: D1" in text_of(
        clerk.confirm("/stops/add?id=D1", account_number="62000000001")
    )
    address = link(approver.get("/stops?account=62000000001"), "Take off")
    assert clerk.get(address).status_code == 403
    assert "No account is stopped" in text_of(approver.confirm(address))


def test_writing_off_one_payment_leaves_the_others_owed(office):
    office.queue(*(payment(f"P{n}", account_number=f"6200000000{n}") for n in (1, 2)))
    for n in (1, 2):
        office.bank.always_unpaid(f"6200000000{n}", "012")
    office.exchange()
    office.at("2027-02-08T09:00")
    office.bank.send_output()
    office("run")
    office("write-off", "P1", "--reason", "paid by hand")
    assert [(one["count"], one["amount_cents"]) for one in office.attention() if one["kind"] == "owed"] == [
        (1, 1999)
    ]
    assert office.refusal("write-off", "P1", "--reason", "again") == "unchanged"
    office("retry", "--all", "--reason", "put right")
    assert office.statuses() == {"P1": "rejected", "P2": "pending"}
    assert office.refusal("write-off", "P2", "--reason", "no") == "wrong_status"
    office("audit", "verify", exit=0)


def test_a_payment_is_cancelled_while_others_keep_arriving(console, monkeypatch):
    office, change_payments = console.office, changing.change_payments

    def after_another_request(*arguments, dry_run=False, **options):
        if not dry_run:
            office.queue(payment("OTHER"))
        return change_payments(*arguments, dry_run=dry_run, **options)

    monkeypatch.setattr(changing, "change_payments", after_another_request)
    office.queue(payment("P1"))
    console.user("clerk").confirm("/change/cancel?id=P1")
    assert office.statuses() == {"P1": "cancelled", "OTHER": "pending"}


def test_a_reason_is_one_short_line_as_on_the_command_line(console):
    console.office.queue(payment("P1"))
    clerk = console.user("clerk")
    assert refusal(clerk.confirm("/change/hold?id=P1", reason="x" * 501)) == "bad_reason"
    clerk.confirm("/change/hold?id=P1", reason="From\ta\N{NO-BREAK SPACE}cell\x1b")
    assert console.office.payment("P1")["reason"]["text"] == "From a cell?"
