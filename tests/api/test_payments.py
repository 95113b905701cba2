import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from absa_bridge.operations.requests import expected_date
from tests.support.office import ROOT, payment
from tests.support.servers import find_program
from tests.support.serving import request, serving


def post(api, *arguments, **changes):
    return api.post("/v1/requests", json=request(*arguments, **changes))


def test_a_request_is_followed_through_a_cascade_to_its_events(office, hook):
    hook.add_to(office)
    office.bank.refuse_account("666")
    with serving(office) as api:
        first = post(api, "A", "A1", payment("A2", account_number="666"))
        post(api, "B", "B1")
        office.exchange()
        ended = api.get("/v1/requests/A").json()
        rejected = api.get("/v1/payments/A2").json()

    assert first.status_code == 201
    assert (first.json()["action_date"], first.json()["amount_cents"]) == ("2027-02-03", 3998)
    assert office.paid() == ["A1", "B1"]
    assert hook.heard() == [("A2", "rejected"), ("A1", "accepted"), ("B1", "accepted")]
    assert ended["payments"] == [hook.events[1]["data"], hook.events[0]["data"]]
    assert (ended["statuses"]["accepted"], ended["statuses"]["rejected"]) == (1, 1)
    assert rejected["history"] == office.payment("A2")["history"]
    assert rejected["history"][0]["actor"] == "key:submit"
    office("audit", "verify", exit=0)


@pytest.mark.both_databases
def test_copies_that_race_to_two_servers_are_stored_once(office):
    with serving(office) as api, ThreadPoolExecutor(12) as pool:
        second = type(api.server)(office).client(name="second")
        statuses = list(pool.map(lambda client: post(client, "R", "P1", "P2").status_code, [api, second] * 6))

    assert sorted(statuses) == [200] * 11 + [201]
    assert office.statuses() == {"P1": "pending", "P2": "pending"}


def test_other_content_under_a_known_id_is_a_conflict_and_stores_nothing(office):
    office.queue(payment("F1", request="FILE"))
    with serving(office) as api:
        post(api, "R", "P1", "P2")
        before = office.json("list")
        others = [
            request("R", "P1"),
            request("R", "P1", "P2", "P3"),
            request("R", "P3", "P4"),
            request("R", "P1", payment("P2", amount="20.00")),
            request("R", "P1", "P2", date="2027-03-01"),
            request("R", "P1", "P2", kind="debit_order"),
            request("S", "P1", "P2"),
            request("S", "P3", "F1"),
            request("FILE", "P3"),
        ]
        answers = [api.post("/v1/requests", json=one) for one in others]
        assert {(one.status_code, one.json()["error"]) for one in answers} == {(409, "conflict")}
        assert post(api, "R", "P2", "P1", from_account="operating").status_code == 200
        assert post(api, "FILE", "F1").status_code == 200
    assert office.json("list") == before


def test_a_repeat_is_200_after_a_correction_a_cancellation_and_a_file_of_the_same_name(office):
    office.bank.refuse_account("666")
    payments = ("P1", payment("P2", account_number="666"))
    with serving(office) as api:
        post(api, "R", *payments)
        office("cancel", "P1", "--reason", "Not owed")
        office.exchange()
        office("retry", "P2", "--account-number", "777", "--reason", "Mistyped")
        office.queue(payment("F1", request="R"))
        again = post(api, "R", *payments)

    assert (again.status_code, again.json()["count"]) == (200, 2)
    assert office.statuses() == {"P1": "cancelled", "P2": "pending", "F1": "pending"}


@pytest.mark.slow
def test_after_a_restore_a_repeat_adds_only_what_had_not_gone(sqlite_office):
    office = sqlite_office
    office("backup", office.folder / "backup.db")
    with serving(office) as api:
        post(api, "WHOLE", "W1", "W2")
        post(api, "PART", "P1", "P2")
    office("hold", "P2", "--reason", "Wait")
    office.exchange()
    office.restore(office.folder / "backup.db")
    office("recover", "--reason", "The disk died")

    with serving(office) as api:
        assert post(api, "WHOLE", "W1", "W2").status_code == 200
        assert post(api, "WHOLE", "W1").status_code == 409
        assert post(api, "OTHER", "W1", "W2").status_code == 409
        assert [post(api, "PART", "P1", "P2").status_code for _ in range(2)] == [201, 200]
        assert post(api, "PART", "P1", "P2", "P3").status_code == 409
        assert [one["id"] for one in api.get("/v1/requests/PART").json()["payments"]] == ["P1", "P2"]
    assert office.statuses() == {"W1": "accepted", "W2": "accepted", "P1": "accepted", "P2": "pending"}


def test_every_bad_field_is_named(sqlite_office):
    bad = [payment(f"P{number}", amount="1.234") for number in range(60)]
    with serving(sqlite_office) as api:
        many = post(api, "R", *bad, date="soon", from_account="trust")
        twice = post(api, "R", "P1", "P1")
        junk = [api.post("/v1/requests", content=body) for body in (b"", b"[]", b"\xff", b"[" * 100_000)]

    fields = [one["field"] for one in many.json()["fields"]]
    assert fields == ["from_account", "date", *(f"payments.{number}.amount" for number in range(60))]
    assert [one["field"] for one in twice.json()["fields"]] == ["payments.1.id"]
    assert {one.status_code for one in [many, twice, *junk]} == {422}
    assert sqlite_office.statuses() == {}


def test_an_amount_that_is_a_json_number_is_read_exactly(sqlite_office):
    body = json.dumps(request("R", payment("P1", amount="AMOUNT")))
    with serving(sqlite_office) as api:
        near = api.post("/v1/requests", content=body.replace('"AMOUNT"', "19.990000000000000001"))
        exact = api.post("/v1/requests", content=body.replace('"AMOUNT"', "1.15"))
    assert (near.status_code, exact.json()["amount_cents"]) == (422, 115)


@pytest.mark.both_databases
def test_odd_ids_are_found_and_junk_in_a_url_is_the_callers_fault(office):
    ids = ["a/b", "a/cancel", "50% ?#&+", "/e\u0301/", "'; --"]
    huge = "9" * 5000
    junk = ["/v1/payments/%00", "/v1/requests/a%00", "/v1/requests/%ED%A0%80", f"/v1/payments/{huge}"]
    junk += [
        f"/v1/payments?{name}={value}"
        for name in ("status", "request", "account_number", "profile", "from", "limit", "cursor", "stauts")
        for value in ("%00", huge, "")
    ]
    with serving(office) as api:
        for number, id in enumerate(ids):
            post(api, id, payment(id, reference=f"N{number}"))
            path = quote(id, safe="")
            assert api.get(f"/v1/requests/{path}").json()["payments"][0]["reference"] == f"N{number}"
            assert api.post(f"/v1/payments/{path}/cancel").json()["reference"] == f"N{number}"
            assert api.get(f"/v1/payments/{path}").json()["status"] == "cancelled"
        assert {api.get(url).status_code for url in junk} == {404, 422}
        assert "more than once" in api.get("/v1/payments?status=cancelled&status=held").json()["text"]
        assert api.get("/v1/payments?status=pending&cursor=" + "9" * 18).json()["payments"] == []


def test_a_cursor_walks_what_the_filters_leave(office):
    office.queue(*(payment(f"F{number}", request="FILE") for number in range(1002)))
    with serving(office) as api:
        post(api, "R", "P1", "P2", "P3", "P4", kind="debit_order", date="2027-03-01")

        def pages(**filters):
            page = api.get("/v1/payments", params=filters).json()
            rest = pages(**filters | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
            return [[one["id"] for one in page["payments"]], *rest]

        assert pages(kind="debit_order", limit=2) == [["P1", "P2"], ["P3", "P4"]]
        assert pages(**{"from": "2027-02-04", "status": "pending", "limit": 3}) == [
            ["P1", "P2", "P3"],
            ["P4"],
        ]
        assert pages(status="rejected") == [[]]
        large = api.get("/v1/requests/FILE").json()
        assert (large["count"], len(large["payments"])) == (1002, 1000)
        assert pages(request="FILE", cursor=large["next_cursor"]) == [["F1000", "F1001"]]

        office.queue(payment("G1", request="FILE"))
        assert [one["id"] for one in api.get("/v1/requests/FILE").json()["payments"]] == ["G1"]


def test_cancelling_is_safe_to_repeat_and_refused_once_the_payment_has_gone(office):
    with serving(office) as api:
        post(api, "R", "P1", "P2")
        assert api.post("/v1/payments/P1/cancel", json={"reason": 5, "why": ""}).status_code == 422
        answers = [api.post("/v1/payments/P1/cancel", json={"reason": "Not\0owed"}) for _ in range(2)]
        office("run")
        assert api.post("/v1/payments/P2/cancel").status_code == 409
        assert api.post("/v1/payments/P3/cancel").status_code == 404
    office.exchange()

    assert [one.json()["status"] for one in answers] == ["cancelled", "cancelled"]
    assert [(one["actor"], one["event"]) for one in office.payment("P1")["history"][1:]] == [
        ("key:submit", "cancelled")
    ]
    assert office.paid() == ["P2"]


@pytest.mark.parametrize(
    ("now", "kind", "asked", "expected"),
    [
        ("2027-02-03T05:00", "eft", None, "2027-02-03"),
        ("2027-02-03T16:00", "eft", None, "2027-02-04"),
        ("2027-02-03T09:00", "eft", "2027-01-01", "2027-02-03"),
        ("2027-02-03T09:00", "eft", "2027-02-07", "2027-02-07"),
        ("2027-02-05T15:00", "debit_order", None, "2027-02-08"),
        ("2027-02-03T09:00", "debit_order", "2027-03-26", "2027-03-30"),
    ],
)
def test_the_date_to_expect_is_the_one_that_the_payment_gets(sqlite_office, now, kind, asked, expected):
    office = sqlite_office
    office.at(now)
    office.settings["guards"] = {"stale_days": 0}
    wanted = SimpleNamespace(profile="main", kind=kind, date=asked and date.fromisoformat(asked))
    assert expected_date(office.bridge(), wanted).isoformat() == expected

    office.queue(payment("P1", kind=kind, date=asked or ""))
    office("run")
    office.at(f"{expected}T06:00")
    office("run")
    assert office.payment("P1")["action_date"] == expected


def test_the_manuals_curl_example_works(sqlite_office):
    find_program("curl", "curl")
    page = (ROOT / "docs/integrators/rest.md").read_text()
    command, shown = re.search(r"```sh\n(curl .*?)```.*?```json\n(.*?)```", page, re.S).groups()
    with serving(sqlite_office) as api:
        command = command.replace("http://127.0.0.1:8000", api.server.url)
        variables = {"KEY": api.headers["Authorization"].split()[1], "PATH": os.environ["PATH"]}
        printed = subprocess.check_output(["sh", "-c", command], env=variables)
    assert json.loads(printed) == json.loads(shown)
