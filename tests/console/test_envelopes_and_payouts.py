import pytest

from absa_bridge.console.pages.envelopes import listing
from absa_bridge.payouts import bank_calls
from absa_bridge.simulator.http_server import Drop
from tests.envelopes.helpers import disbursement, scheme_of
from tests.payouts.helpers import IBAN, open_desk, payout
from tests.support.console import link, refusal, text_of


@pytest.fixture
def scheme(console):
    with scheme_of(console.office) as scheme:
        yield scheme


@pytest.fixture
def desk(console, monkeypatch):
    monkeypatch.setattr(bank_calls, "PAUSES", (0, 0))
    with open_desk(console.office, monkeypatch) as desk:
        yield desk


def upload(office, *rows):
    return {"file": ("rows.csv", office.csv(*rows).read_bytes())}


def test_clerk_declares_an_envelope_and_adds_a_file_after_seeing_its_total(console, scheme):
    clerk = console.user("clerk")
    terms = {"id": "A/1", "program": "PENSION", "cycle": "2027-02", "date": "2027-02-03", "count": "2"}
    assert refusal(clerk.confirm("/envelopes/new", total="lots", **terms)) == "bad_value"
    form = link(clerk.confirm("/envelopes/new", total="200.00", **terms), "Add disbursements")
    file = upload(scheme.office, disbursement("D1"), disbursement("D2"))
    assert refusal(clerk.post(form, files=file, expect_total="199.00"))
    page = clerk.post(form, files=file)
    assert "Disbursements 2 Total R200.00" in text_of(page)
    assert scheme.statuses("A/1") == {}
    assert "Added 2 disbursements" in text_of(clerk.confirm(page))
    assert list(scheme.statuses("A/1")) == ["D1", "D2"]


def test_file_that_was_checked_for_one_envelope_goes_into_no_other(console, scheme):
    for id in ("E1", "E2"):
        scheme.create(id, 1, "100")
    clerk = console.user("clerk")
    page = clerk.post("/envelopes/add?envelope=E1", files=upload(scheme.office, disbursement("D1")))
    assert refusal(clerk.get(str(page.url).replace("E1", "E2"))) == "no_such_upload"


def test_cancelling_shows_and_stops_only_what_was_chosen(console, scheme):
    scheme.envelope("E1", "D1", "D2", "D3")
    clerk = console.user("clerk")
    whole = clerk.get("/envelopes/cancel?envelope=E1")
    assert "Disbursements 3 Total R300.00" in text_of(whole)
    clerk.confirm("/envelopes/cancel?envelope=E1&disbursement=D2")
    assert refusal(clerk.confirm(whole)) == "stale_page"
    assert scheme.statuses("E1") == {"D1": "unresolved", "D2": "cancelled", "D3": "unresolved"}


def test_operator_settles_an_unknown_block_and_an_unknown_payment_from_their_items(console, scheme):
    scheme.sponsor.block.faults.append(Drop(acted=False))
    scheme.sponsor.pay.faults.append(Drop())
    scheme.envelope("E1", "D1", program="PENSION")
    operator = console.user("operator")
    for button in ("The bank did not block", "The bank paid"):
        scheme.office("run", exit=3)
        page = operator.get(link(operator.get("/envelopes/show?envelope=E1"), button))
        assert "Disbursements 1 Total R100.00" in text_of(page)
        assert refusal(operator.confirm(page)) is None
    assert (scheme.statuses("E1"), scheme.sponsor_paid()) == ({"D1": "disbursed"}, ["D1"])


def test_banks_word_on_one_call_does_not_settle_the_next(console, scheme):
    scheme.sponsor.pay.faults.extend([Drop(acted=False), Drop()])
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.office("run", exit=3)
    operator = console.user("operator")
    old = operator.get(link(operator.get("/attention"), "The bank did not pay"))
    scheme.operate("outcome", "E1", "not-paid")
    scheme.office.wait(minutes=5)
    scheme.office("run", exit=3)
    assert refusal(operator.confirm(old)) == "stale_page"
    assert scheme.statuses("E1") == {"D1": "unknown"}


def test_unpayable_beneficiary_is_asked_for_again_and_paid(console, scheme):
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    address = scheme.mapper.addresses.pop("B-D2")
    scheme.office("run", exit=3)
    scheme.mapper.addresses["B-D2"] = address
    clerk = console.user("clerk")
    assert "62000000001" not in clerk.text("/envelopes/show?envelope=E1")
    page = clerk.get(link(clerk.get("/attention"), "Ask the mapper again"))
    assert "Disbursements 1 Total R100.00" in text_of(page)
    clerk.confirm(page)
    scheme.office("run")
    assert scheme.sponsor_paid() == ["D1", "D2"]


def test_large_envelope_is_added_up_only_when_asked(console, scheme, monkeypatch):
    monkeypatch.setattr(listing, "COUNTED_AT_ONCE", 1)
    scheme.envelope("E1", "D1", "D2")
    viewer = console.user("viewer")
    assert "Pending 2 R200.00" in viewer.text("/envelopes")
    assert "By status" not in viewer.text("/envelopes/show?envelope=E1")
    assert "Unresolved 2 R200.00" in text_of(viewer.post("/envelopes/progress?envelope=E1"))


def test_a_guard_s_hold_on_a_payout_is_offered_for_release_only_to_an_approver(console, desk):
    clerk, approver = console.user("clerk"), console.user("approver")
    for id in ("A", "B"):
        clerk.confirm(clerk.post("/payouts/import", files=upload(desk.office, payout(id, reference="SAME"))))
    for path in (
        "/attention",
        "/payouts/show?payout=B",
        f"/payouts?request={desk.payouts()['B']['request']}",
    ):
        assert "/payouts/release" in approver.get(path).text, path
        assert "/payouts/release" not in clerk.get(path).text, path
        assert "Releasing takes the role approver." in clerk.text(path), path


def test_payouts_are_imported_held_released_and_sent_with_their_totals(console, desk):
    user = console.user("clerk", "operator")
    page = user.post(
        "/payouts/import", files=upload(desk.office, payout("A"), payout("B"), payout("C", currency="JPY"))
    )
    assert "Payouts 3 Total EUR 39.98 + JPY 1,999" in text_of(page)
    assert IBAN not in user.confirm(page).text
    request = desk.payouts()["A"]["request"]
    assert "Held 2 payouts" in text_of(user.confirm(f"/payouts/hold?request={request}"))
    user.confirm(link(user.get("/payouts/show?payout=A"), "Release"))
    page = user.get("/payouts/run")
    assert "Payouts 2 Total EUR 19.99 + JPY 1,999" in text_of(page)
    assert "Sent 2 payouts" in text_of(user.confirm(page))
    user.confirm("/payouts/cancel?payout=B")
    assert sorted(desk.paid()) == ["A", "C"]
    assert "No payout waits" in user.text("/payouts?show=open")


def test_overdue_payouts_are_recorded_as_the_bank_says(console, desk):
    desk.queue("A", "B")
    desk.office.wait(hours=25)
    operator = console.user("operator")
    assert "No longer sent" in operator.text("/payouts")
    operator.confirm("/payouts/paid?payout=A", bank_ref="po_77")
    operator.confirm("/payouts/not-paid?payout=B")
    assert {id: one["recorded"] for id, one in desk.payouts().items()} == {"A": "paid", "B": "not_paid"}
