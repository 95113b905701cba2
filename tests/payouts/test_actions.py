"""Overdue payouts, an operator's word, and what others get to hear."""

import shlex
from datetime import date

import pytest

from absa_bridge.payouts import attention
from absa_bridge.payouts.report import report_sections
from absa_bridge.simulator.http_server import Drop, Garbage, Reply
from tests.payouts.helpers import payout


def expire(desk, *faults, id="A"):
    desk.queue(id)
    if faults:
        desk.bank.faults.extend(faults)
        desk.run(exit=1)
    desk.office.wait(hours=24)


@pytest.mark.parametrize(
    ("faults", "says"),
    [
        ([], "never tried"),
        ([Reply(422)], "Every attempt was refused"),
        ([Drop(), Reply(500)], "went unanswered"),
        ([Garbage()] * 3, "went unanswered"),
    ],
)
def test_the_item_says_whether_the_bank_may_have_paid(sqlite_desk, faults, says):
    expire(sqlite_desk, *faults)
    assert says in sqlite_desk.item()
    assert ("Ask the bank first" in sqlite_desk.item()) == bool(sqlite_desk.paid())


@pytest.mark.both_databases
def test_a_payout_recorded_as_paid_is_sent_with_the_reason_on_record(desk):
    expire(desk, *[Drop()] * 3)
    desk.office("run", exit=3)
    desk.office("payouts", "paid", "A", "--bank-ref", "po_000001", "--reason", "the bank says so", exit=0)
    found = desk.payouts()["A"]
    assert (found["status"], found["bank_ref"], found["recorded"]) == ("sent", "po_000001", "paid")
    assert desk.office.attention() == []
    assert [data["reason"] for kind, data in desk.events() if kind == "operator"] == ["the bank says so"]
    assert desk.office.refusal("payouts", "not-paid", "A", "--reason", "no") == "already_sent"


def test_a_payout_recorded_as_not_paid_is_paid_under_a_new_id_only(desk):
    expire(desk, *[Drop(acted=False)] * 3)
    assert "only the bank knows" in desk.office("payouts", "not-paid", "A", "--reason", "asked").stderr
    assert (desk.statuses(), desk.office.attention()) == ({"A": "pending"}, [])
    assert "new id" in desk.queue("A", "A-2").stderr
    desk.run()
    assert desk.paid() == ["A-2"]


def test_not_paid_is_all_or_none_and_can_be_corrected(sqlite_desk):
    office = sqlite_desk.office
    sqlite_desk.queue("A")
    office("payouts", "not-paid", "A", "missing", "--reason", "mistake", exit=1)
    office("payouts", "not-paid", "A", exit=2)
    assert sqlite_desk.payouts()["A"]["recorded"] is None
    office("payouts", "not-paid", "A", "--reason", "mistake", exit=0)
    office("payouts", "paid", "A", "--bank-ref", " ", "--reason", "found", exit=2)
    office("payouts", "paid", "A", "--bank-ref", "X", "--reason", "found", exit=0)
    assert sqlite_desk.statuses() == {"A": "sent"}


@pytest.mark.parametrize("operation", ["payouts paid", "payouts not-paid"])
def test_the_items_command_works_as_shown_whatever_the_id(sqlite_desk, operation):
    expire(sqlite_desk, id="-it's $A")
    (item,) = sqlite_desk.office.attention()
    commands = {action["operation"]: shlex.split(action["command"])[1:] for action in item["actions"]}
    sqlite_desk.office(*commands["payouts list"], exit=0)
    sqlite_desk.office(*commands[operation], exit=0)
    assert sqlite_desk.office.attention() == []


@pytest.mark.both_databases
def test_a_flood_of_overdue_payouts_is_shown_a_part_at_a_time(desk, monkeypatch):
    monkeypatch.setattr(attention, "MOST_ITEMS", 2)
    desk.queue("A", "B", "C", "D")
    desk.office.wait(hours=24)
    first, _, rest = desk.office.attention()
    assert "from C on" in rest["text"]
    desk.office("resolve", first["id"], "--reason", "seen")
    desk.office("payouts", "not-paid", "B", "--reason", "never tried")
    assert [item["text"][:8] for item in desk.office.attention()] == ["Payout C", "Payout D"]


def test_outcomes_are_published_with_the_payouts_json(sqlite_desk):
    sqlite_desk.queue("A", "B")
    sqlite_desk.bank.faults.extend([Drop(), Reply(500)])
    sqlite_desk.run(exit=1)
    sqlite_desk.office("payouts", "not-paid", "A", "--reason", "asked")
    published = [(kind, data["publish"]) for kind, data in sqlite_desk.events() if "publish" in data]
    now = sqlite_desk.payouts()
    assert [one.pop("approval") for one in now.values()] == [None, None]
    assert published == [
        ("payout.failed", now["A"] | {"recorded": None}),
        ("payout.sent", now["B"]),
        ("payout.not_paid", now["A"]),
    ]


def test_the_report_has_its_periods_payouts_each_in_its_own_currency(desk):
    desk.queue("before")
    desk.run()
    desk.office.at("2027-02-03T23:59:59")
    desk.queue(payout("yen", currency="JPY"))
    desk.office.at("2027-02-04T00:00")
    desk.run()
    desk.queue("A", "B")
    with desk.office.bridge().ledger.read() as conn:
        totals, lines = report_sections(conn, date(2027, 2, 4), date(2027, 2, 4))
        assert [(row["status"], row["payouts"], row["amount"]) for row in totals.rows] == [
            ("pending", 2, "EUR 39.98"),
            ("sent", 1, "JPY 1,999"),
        ]
        rows = list(lines.rows)
        assert [(row["id"], row["iban"]) for row in rows] == [(id, "****3000") for id in ("yen", "A", "B")]
        assert list(rows[0]) == list(lines.columns)
        assert len(list(report_sections(conn, date.min, date.max)[1].rows)) == 4
        assert report_sections(conn, date(2027, 2, 5), date(2027, 2, 5)) == []


def test_pending_payouts_need_attention_at_once_if_the_settings_lose_their_bank(desk):
    desk.queue("A")
    section = desk.office.settings.pop("payouts")
    desk.office("run", exit=3)
    assert "no `payouts:`. Put it back before 2027-02-04" in desk.item()
    desk.office.settings["payouts"] = section
    desk.office("run", exit=0)
    assert desk.paid() == ["A"]


def test_the_items_command_gives_up_a_payout_that_nothing_sends(sqlite_desk):
    sqlite_desk.queue("ID")
    del sqlite_desk.office.settings["payouts"]
    (item,) = sqlite_desk.office.attention()
    sqlite_desk.office(*shlex.split(item["actions"][0]["command"])[1:], exit=0)
    assert (sqlite_desk.payouts()["ID"]["recorded"], sqlite_desk.office.attention()) == ("not_paid", [])
