from dataclasses import replace

import pytest

from tests.approvals.helpers import sql
from tests.reconciliation.scenarios import (
    accept_twice,
    apply,
    close_day,
    movements,
    paid,
    report,
    return_again,
    statement,
)
from tests.support.office import OWN_ACCOUNT, payment


def test_an_unpaid_rejects_a_settled_payment_and_show_traces_it(office):
    office.pay(payment("A"), payment("B"), payment("C"))
    close_day(office)
    for reference in "BC":
        office.bank.return_payment(paid(office, reference), "012")
    output = office.bank.output()
    apply(office, output)

    assert office.statuses() == {"A": "settled", "B": "rejected", "C": "rejected"}
    shown = office.payment("C")
    assert shown["reason"] == {"source": "output", "code": "012", "text": "account closed"}
    assert b"KAROO RENTC " in output.splitlines()[shown["history"][-1]["file"]["line"] - 1]
    assert office.attention_kinds() == ["owed"]


def test_an_unpaid_before_its_reply_waits_for_it(office):
    office.queue(payment("A"), payment("B"))
    office("run")
    (reply,) = office.bank.replies()
    office.bank.return_payment(paid(office, "B"), "026")
    apply(office, office.bank.output())
    assert office.attention_kinds() == ["unmatched_return"]
    assert office.statuses() == {"A": "submitted", "B": "submitted"}

    apply(office, reply)
    assert office.statuses() == {"A": "accepted", "B": "rejected"}
    assert office.attention_kinds() == ["owed"]


def test_a_sequence_that_a_rolled_back_set_used_names_the_accepted_payment(office):
    office.bank.refuse_account("111")
    office.pay(payment("BAD", account_number="111"), payment("A"), payment("B"))
    assert paid(office, "A").sequence == 1
    office.bank.return_payment(paid(office, "A"), "012")
    close_day(office)

    assert office.statuses() == {"BAD": "rejected", "A": "rejected", "B": "settled"}
    assert office.payment("BAD")["reason"]["source"] == "reply"


def test_the_old_sets_files_leave_a_retried_payment_alone(office):
    office.pay(payment("A"))
    first = paid(office, "A")
    office.bank.return_payment(first, "012")
    apply(office, office.bank.output())
    old_statement = statement(office)
    office.wait(days=1)
    office("retry", "A", "--reason", "reopened")
    office.exchange()

    apply(office, old_statement)
    return_again(office, first, "002")
    apply(office, office.bank.output())
    assert office.statuses() == {"A": "accepted"}


def test_an_item_repeated_in_another_file_counts_once(office):
    office.pay(payment("A"))
    for _ in range(2):
        return_again(office, paid(office, "A"), "012")
        result = apply(office, office.bank.output())

    assert "Known already: 1" in result.stdout
    assert [one["event"] for one in office.payment("A")["history"]].count("rejected") == 1
    assert office.attention_kinds() == ["owed"]


def test_a_second_unpaid_with_another_reason_is_an_exception(office):
    office.pay(payment("A"))
    for reason in ("932", "012"):
        return_again(office, paid(office, "A"), reason)
        apply(office, office.bank.output())

    assert office.payment("A")["reason"]["code"] == "012"
    assert office.attention_kinds() == ["owed", "unmatched_return"]


def test_an_unpaid_with_another_amount_rejects_nothing(office):
    office.pay(payment("A"))
    office.bank.plant.other_unpaid_amount(paid(office, "A"), 100)
    close_day(office)

    (item,) = office.attention()
    assert item["kind"] == "amount_differs"
    assert "****0001" in item["text"]
    assert "62000000001" not in item["text"]
    assert office.statuses() == {"A": "settled"}


@pytest.mark.parametrize("reason", ["012", "034", "932", None], ids=lambda reason: reason or "redirect")
@pytest.mark.parametrize("reply_first", [True, False])
def test_a_return_with_another_payments_sequence_changes_no_payment(office, reason, reply_first):
    alike = {"kind": "debit_order", "amount": "350", "reference": "FEES"}
    office.queue(*(payment(id, account_number=f"6200000000{n}", **alike) for n, id in enumerate("ABC", 1)))
    office("run")
    (reply,) = office.bank.replies()
    first, _, third = office.bank.paid
    damaged = replace(first, sequence=third.sequence)
    if reason:
        office.bank.return_payment(damaged, reason)
    else:
        office.bank.redirect(damaged, "470010", "123")
    files = [reply, office.bank.output(), statement(office)]
    for content in files if reply_first else reversed(files):
        apply(office, content)

    assert set(office.statuses().values()) == {"settled"}
    assert "redirected" not in [one["event"] for one in office.payment("C")["history"]]
    (item,) = office.attention()
    assert item["kind"] == "unmatched_return"
    assert "account ****0001" in item["text"]
    assert "payment C, which went to another account" in item["text"]
    (listed,) = report(office)["returns" if reason else "redirects"]
    assert (listed["id"], listed["outcome"]) == (None, "other_account")
    office.pay(payment("NEXT", kind="debit_order", account_number=third.account_number))
    assert office.statuses()["NEXT"] == "accepted"


def test_a_damaged_return_does_not_stand_in_the_way_of_the_payments_own(office):
    office.pay(payment("A"), payment("B", account_number="62000000002"))
    office.bank.return_payment(replace(paid(office, "A"), sequence=paid(office, "B").sequence), "002")
    office.bank.return_payment(paid(office, "B"), "012")
    close_day(office)

    assert office.statuses() == {"A": "settled", "B": "rejected"}
    assert office.payment("B")["reason"]["code"] == "012"
    assert office.attention_kinds() == ["owed", "unmatched_return"]


@pytest.mark.parametrize("account", ["00123456789", "1234567890123", "12340067890123456789"])
def test_leading_zeros_and_long_accounts_do_not_keep_an_unpaid_from_its_payment(office, account):
    office.pay(payment("A", account_number=account))
    office.bank.return_payment(paid(office, "A"), "012")
    close_day(office)

    assert office.statuses() == {"A": "rejected"}
    assert office.attention_kinds() == ["owed"]


def test_a_return_is_compared_with_the_account_that_its_attempt_went_to(office):
    office.pay(payment("A"))
    first = paid(office, "A")
    office.bank.return_payment(first, "012")
    close_day(office)
    office("retry", "A", "--account-number", "62000000002", "--reason", "new account")
    office.exchange()
    office.bank.redirect(first, "470010", "123")
    close_day(office)
    assert office.attention_kinds() == ["redirected"]

    return_again(office, replace(paid(office, "A"), account_number=first.account_number), "012")
    close_day(office)
    assert office.statuses() == {"A": "settled"}
    assert office.attention_kinds() == ["redirected", "unmatched_return"]


def test_unpaids_for_our_own_funds_share_one_item_that_retry_closes(office):
    office.pay(payment("A", request="X"), payment("B", request="X"), payment("C", request="Y"))
    for reference in "AC":
        office.bank.return_set(paid(office, reference))
    close_day(office)

    (item,) = office.attention()
    assert item["text"].startswith("3 payments (R59.97)")
    assert item["actions"][-1]["command"] == f"absa-bridge retry --reason TEXT --item {item['id']}"
    office("retry", "--item", item["id"], "--reason", "funded")
    office.exchange()
    close_day(office)
    assert set(office.statuses().values()) == {"settled"}
    assert office.attention() == []


@pytest.mark.both_databases
@pytest.mark.both_databases
def test_unpaids_for_several_reasons_are_each_counted_once(office):
    reasons = {"A": "012", "B": "932", "C": "026", "E": "012", "F": "932"}
    rows = [payment(id, request="wages", amount=f"{2**n}.00") for n, id in enumerate("ABCDEF")]
    office.pay(*rows)
    for reference, reason in reasons.items():
        office.bank.return_payment(paid(office, reference), reason)
    apply(office, office.bank.output())

    assert {id: office.payment(id)["reason"]["code"] for id in reasons} == reasons
    items = {(one["kind"], one["count"], one["amount_cents"]) for one in office.attention()}
    assert items == {("owed", 3, 21_00), ("own_funds", 2, 34_00)}
    assert sql(office, "SELECT pending, held, unsettled FROM requests") == [(0, 0, 1)]
    office("audit", "verify", exit=0)


def test_a_cancelled_authority_stops_the_next_debit_order(office):
    office.pay(payment("A", kind="debit_order"))
    office.bank.return_payment(paid(office, "A"), "034")
    close_day(office)
    office.pay(payment("B", kind="debit_order"))

    assert office.statuses() == {"A": "rejected", "B": "held"}


def test_a_redirect_is_a_notice_with_the_new_account(office):
    office.pay(payment("A"))
    office.bank.redirect(paid(office, "A"), "470010", "1234567890")
    close_day(office)

    shown = office.payment("A")
    (notice,) = [one for one in shown["history"] if one["event"] == "redirected"]
    assert "branch 470010, account 1234567890" in notice["text"]
    assert shown["status"] == "settled"


@pytest.mark.both_databases
def test_each_unpaid_line_needs_an_unpaid_of_its_own(office):
    office.pay(payment("A"), payment("D", kind="debit_order"))
    for reference in "AD":
        office.bank.return_payment(paid(office, reference), "012")
    movements(office).append(replace(movements(office)[-1]))
    apply(office, statement(office))
    assert office.attention_kinds() == ["unmatched_return"] * 3

    apply(office, office.bank.output())
    (item,) = [one for one in office.attention() if one["kind"] != "owed"]
    assert "'UNPAID D' for -R19.99" in item["text"]


def test_an_unpaid_line_in_the_wrong_direction_matches_nothing(office):
    office.pay(payment("A"))
    office.bank.return_payment(paid(office, "A"), "012")
    movements(office)[-1].amount_cents *= -1
    close_day(office)

    assert office.attention_kinds() == ["owed", "unmatched_return"]


def test_an_old_unpaid_line_is_not_explained_by_a_later_payment(office):
    office.bank.plant.unmatched_unpaid_line(OWN_ACCOUNT, 1999, "A")
    close_day(office)
    before = office.attention()
    office.pay(payment("A"))
    office.bank.return_payment(paid(office, "A"), "012")
    apply(office, office.bank.output())

    assert [one for one in office.attention() if one["kind"] != "owed"] == before != []


@pytest.mark.both_databases
def test_a_flood_of_unmatched_returns_is_one_item_until_the_reply_explains_it(office):
    office.queue(*(payment(f"P{n}") for n in range(60)))
    office("run")
    (reply,) = office.bank.replies()
    office.bank.return_set(paid(office, "P0"), "012")
    apply(office, statement(office))
    assert office.attention_kinds() == ["unexpected_contra", "unmatched_return"]
    apply(office, office.bank.output())
    (item,) = [one for one in office.attention() if one["kind"] == "unmatched_return"]
    assert item["text"].startswith("60 unpaids and redirects")

    apply(office, reply)
    assert office.attention_kinds() == ["owed"]
    assert set(office.statuses().values()) == {"rejected"}


def test_resolving_a_flood_does_not_silence_the_next_unmatched_return(office):
    office.pay(payment("A"))

    def return_strangers(sequences):
        for sequence in sequences:
            return_again(office, replace(paid(office, "A"), sequence=sequence), "012")
        apply(office, office.bank.output())

    return_strangers(range(100, 160))
    (flood,) = office.attention()
    office("resolve", flood["id"], "--reason", "the old system's")
    return_strangers(range(100, 161))

    (item,) = office.attention()
    assert "sequence 160" in item["text"]


@pytest.mark.parametrize("reply_first", [True, False])
@pytest.mark.parametrize("recalled", [0, 1])
def test_a_payment_made_twice_is_rejected_only_when_both_have_come_back(office, recalled, reply_first):
    late = accept_twice(office)
    office.bank.return_payment(office.bank.paid[recalled], "028")
    files = [late, statement(office), office.bank.output()]
    for content in files if reply_first else reversed(files):
        apply(office, content)
    shown = office.payment("A")
    assert (shown["status"], shown["sequence"]) == ("settled", office.bank.paid[1 - recalled].sequence)
    office("audit", "verify", exit=0)

    office.bank.return_payment(office.bank.paid[1 - recalled], "012")
    apply(office, office.bank.output())
    assert office.statuses() == {"A": "rejected"}


def test_each_attempt_of_a_retried_payment_comes_back_by_its_own_unpaid(office):
    office.bank.always_unpaid("62000000001", "002")
    office.pay(payment("A", kind="debit_order"))
    apply(office, office.bank.output())
    office("retry", "A", "--reason", "paid in")
    office.exchange()
    assert office.statuses() == {"A": "accepted"}

    close_day(office)
    assert office.statuses() == {"A": "rejected"}
    assert office.attention() == []


@pytest.mark.both_databases
def test_scattered_unpaids_and_their_retries_each_keep_their_own_line_and_sequence(office):
    ids = [f"P{number:03}" for number in range(300)]
    office.pay(*(payment(id, request="R") for id in ids))
    # A long run, and single ones and pairs around it, which come back in another order than they went.
    back = [*ids[1:40:3], *ids[2:40:9], *ids[100:220], ids[-1]]
    reasons = {id: "002" if id.endswith("7") and id < "P100" else "012" for id in back}
    for id in back:
        office.bank.return_payment(paid(office, id), reasons[id])
    apply(office, office.bank.output())
    assert [id for id, status in office.statuses().items() if status == "rejected"] == sorted(back)

    office("retry", "--all", "--yes", "--reason", "Mended")
    office.exchange()
    sequences = {one.reference: one.sequence for one in office.bank.paid[len(ids) :]}
    assert {one["id"]: one["sequence"] for one in office.json("list") if one["id"] in back} == sequences
    for id in ("P001", "P002", "P007", "P029", "P037", "P100", "P219", "P299"):
        history = office.payment(id)["history"]
        assert [entry["reason"]["code"] for entry in history if entry["event"] == "rejected"] == [reasons[id]]
        named = [entry["file"] for entry in history if entry["event"] in ("submitted", "rejected")]
        assert len(named) == 3
        for file in named:
            lines = (office.folder / "archive" / file["path"]).read_text().splitlines()
            assert f"KAROO RENT{id} " in lines[file["line"] - 1]
    office("audit", "verify", exit=0)


@pytest.mark.parametrize("with_unsent", [False, True])
def test_guards_judge_each_scattered_retry_and_nothing_between_them(sqlite_office, with_unsent):
    office = sqlite_office
    office.queue(*(payment(id, request="R") for id in "ABCDE"))
    if with_unsent:
        office("hold", "B", "--reason", "In doubt")
    office.exchange()
    for id in "ACE":
        office.bank.return_payment(paid(office, id), "002")
    apply(office, office.bank.output())
    office.pay(payment("AGAIN", reference="E"))

    office("retry", "--request", "R", "--yes", "--reason", "Funded")
    between = {"B": "held" if with_unsent else "accepted", "D": "accepted", "AGAIN": "accepted"}
    assert office.statuses() == {"A": "pending", "C": "pending", "E": "held"} | between


@pytest.mark.both_databases
def test_an_unpaid_finds_a_payment_whose_key_needs_more_than_32_bits(office):
    # The next request gets the number after this one, as after some months of work.
    earlier = "INSERT INTO other_requests (number, kind, name, currency, received_at) VALUES"
    sql(office, f"{earlier} (1000, 'payout', 'Earlier', 'USD', '2027-01-04 08:00:00')")
    office.pay(payment("A"), payment("B"), payment("C"))
    assert sql(office, "SELECT min(pk) FROM payments")[0][0] > 2**32
    for reference in "AC":
        office.bank.return_payment(paid(office, reference), "012")
    apply(office, office.bank.output())
    assert office.statuses() == {"A": "rejected", "B": "accepted", "C": "rejected"}
