"""A day that a release began is finished by today's program. Never remake a kept file."""

import json
import shutil
from datetime import datetime

import pytest

from absa_bridge.simulator.payout_bank import PayoutBank
from tests.envelopes.helpers import scheme_of
from tests.payouts.helpers import API_KEY, Desk
from tests.releases.under_way import FOLDER, prepare_bank, return_debit_order

REASON = ("--reason", "checked")


@pytest.fixture
def day(sqlite_office, monkeypatch):
    """The kept ledger, and a bank that has seen all that the release's bank saw."""
    office = sqlite_office
    monkeypatch.setenv("PAYOUTS_API_KEY", API_KEY)
    with scheme_of(office) as scheme, PayoutBank(API_KEY, lambda: office.now) as bank:
        office.settings["payouts"] = {"base_url": bank.url, "api_key_env": "PAYOUTS_API_KEY"}
        shutil.unpack_archive(FOLDER / "0.1.0-under-way.zip", office.folder)
        prepare_bank(scheme)
        *answered, _in_flight = sorted(office.folder.glob("archive/main/*/INPUT.*[!s]"))
        for path in answered:
            office.bank.answer(path.read_bytes())
        return_debit_order(office.bank)
        for path in office.inbox.iterdir():
            path.unlink()
        scheme.register("B-D1", "B-D2", "B-D3", "B-D5")
        kept = json.loads((office.folder / "kept.json").read_text())
        office.now = datetime.fromisoformat(kept["now"])
        yield office, scheme, Desk(office, bank), kept


def test_every_kind_of_unfinished_work_ends_and_nothing_is_paid_twice(day):
    office, scheme, desk, kept = day
    assert office.statuses() == {
        **{id: id.lower() for id in ("ACCEPTED", "REJECTED", "SUBMITTED", "PENDING", "HELD")},
        **{"RETURNED": "rejected", "env:D1": "pending"},
    }
    items = {item["kind"]: item["id"] for item in kept["attention"]}
    assert {item["id"] for item in office.attention()} >= set(items.values())

    office("release", "--item", items["held"], *REASON)
    office("retry", "REJECTED", "--account-number", "62000000903", *REASON)
    scheme.operate("outcome", "PENSION-UNKNOWN", "paid")
    scheme.add("GRANT-HALF", "D4")
    for _ in range(2):
        office.wait(hours=1)
        office.exchange()
    today = office.now.date()
    office.wait(days=1)
    office.bank.send_statement(today)
    office("run", exit=0)

    # HELD has ACCEPTED's reference.
    references = ["ACCEPTED", "ACCEPTED", "D1", "D3", "D4", "PENDING", "REJECTED", "RETURNED", "SUBMITTED"]
    assert sorted(office.paid()) == references
    assert {id: now for id, now in office.statuses().items() if now != "settled"} == {"RETURNED": "rejected"}
    assert scheme.sponsor_paid() == ["D5"]
    assert scheme.statuses("PENSION-UNKNOWN") == {"D2": "disbursed"}
    assert desk.statuses() == {"UNANSWERED": "sent", "WAITING": "sent"}
    assert desk.keys()[0] == kept["payout_key"]
    office("audit", "verify", "--head", kept["head"], exit=0)


def test_upgrade_totals_the_payments_and_old_rejections_raise_nothing(day):
    office = day[0]
    totals = office.json("status")["amounts_cents"]
    listed = office.json("list")
    assert totals == {
        name: sum(one["amount_cents"] for one in listed if one["status"] == name) for name in totals
    }
    assert "owed" not in office.attention_kinds()
    office.wait(days=1)
    late = sum(item["amount_cents"] for item in office.attention() if item["kind"] == "unsent")
    assert late == totals["pending"] + totals["held"] > 0


def test_items_that_the_release_stored_show_and_close(day):
    office, scheme, _desk, kept = day
    shown = {item["id"]: item for item in office.attention()}
    printed = office("status", exit=3).stdout
    for stored in kept["attention"]:
        item = shown[stored["id"]]
        assert item["severity"] in ("warning", "critical")
        assert f"{item['title']} ({stored['id']})" in printed
    ids = {item["kind"]: item["id"] for item in kept["attention"]}
    assert "release" in [action["operation"] for action in shown[ids["held"]]["actions"]]

    scheme.operate("outcome", "PENSION-UNKNOWN", "paid")
    office("resolve", ids["held"], *REASON)
    assert {ids["held"], ids["envelope_unknown"]}.isdisjoint(item["id"] for item in office.attention())


def test_the_file_in_flight_is_sealed_by_the_upgrade_and_can_be_sent_again(day):
    office = day[0]
    before = set(office.outbox.iterdir())
    office("in-flight", "resend", *REASON)
    assert len(set(office.outbox.iterdir()) - before) == 1
