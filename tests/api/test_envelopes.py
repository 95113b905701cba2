import pytest

from absa_bridge.envelopes.call_journal import Note, Notes
from tests.envelopes.helpers import disbursement, rows_of, scheme_of
from tests.support.serving import serving

ENVELOPE = {
    "id": "E/1",
    "program": "GRANT",
    "cycle": "2027-02",
    "date": "2027-02-03",
    "count": 3,
    "total": 200.1,
}
PATH = "/v1/envelopes/E%2F1"


@pytest.fixture
def api(office):
    with scheme_of(office) as scheme, serving(office) as api:
        api.scheme = scheme
        yield api


def add(api, *given):
    return api.post(f"{PATH}/disbursements", json={"disbursements": rows_of(given)})


def test_an_envelope_is_created_filled_followed_and_cancelled_and_repeats_change_nothing(api, office):
    assert [api.post("/v1/envelopes", json=ENVELOPE).status_code for _ in range(2)] == [201, 200]
    assert [add(api, "D1", "D2").status_code for _ in range(2)] == [201, 200]
    assert add(api, "D2", disbursement("D3", amount=0.1)).json() == {
        "added": 1,
        "skipped": 1,
        "complete": True,
    }
    assert (
        api.post(f"{PATH}/cancel", json={"disbursements": ["D2"]}).json()["cancellation"] == "NOT_CANCELLED"
    )
    api.scheme.register("B-D1", "B-D3")
    api.scheme.fund(101)
    office("run", exit=0)

    shown = api.scheme.show("E/1")
    listed = shown.pop("disbursements")
    assert api.get(PATH).json() == shown
    assert api.get("/v1/envelopes").json() == {
        "envelopes": office.json("envelopes", "list"),
        "next_cursor": None,
    }
    first = api.get(f"{PATH}/disbursements", params={"limit": 2}).json()
    rest = api.get(f"{PATH}/disbursements", params={"cursor": first["next_cursor"]}).json()
    assert (first["disbursements"] + rest["disbursements"], rest["next_cursor"]) == (listed, None)
    assert api.get(f"{PATH}/disbursements", params={"status": "cancelled"}).json()["disbursements"] == [
        listed[1]
    ]

    for _ in range(2):
        cancelled = api.post(f"{PATH}/cancel").json()
        assert (cancelled["status"], cancelled["not_stopped"]) == (
            "cancelled",
            {"submitted": {"count": 2, "cents": 10010}},
        )


def test_what_is_wrong_is_refused_with_its_status_and_stores_nothing(api):
    api.post("/v1/envelopes", json=ENVELOPE)
    add(api, "D1")
    before = api.get(PATH).json()
    bad = api.post(
        "/v1/envelopes", json=ENVELOPE | {"id": "E2", "count": True, "total": "1.001", "x": 1}
    ).json()
    assert [fault["field"] for fault in bad["fields"]] == ["count", "total", "x"]
    long = add(api, "D2", disbursement("D3", narrative="N" * 21)).json()
    assert [fault["field"] for fault in long["fields"]] == ["disbursements.1.narrative"]
    with api.server.client("read") as reader, api.server.client(None) as stranger:
        answers = [
            (api.post("/v1/envelopes", json=ENVELOPE | {"count": 4}), 409),
            (api.post("/v1/envelopes", json=ENVELOPE | {"id": "E2", "program": "OTHER"}), 422),
            (add(api, "D2", disbursement("D1", amount="1")), 409),
            (add(api, "D2", "D3"), 409),
            (api.post(f"{PATH}/cancel", json={"disbursements": []}), 422),
            (api.post(f"{PATH}/cancel", json={"disbursement": "D1"}), 422),
            (api.post(f"{PATH}/cancel", json={"disbursements": ["D9"]}), 404),
            (api.get("/v1/envelopes/E2"), 404),
            (reader.get(PATH), 200),
            (reader.post(f"{PATH}/cancel"), 403),
            (add(reader, "D2"), 403),
            (stranger.get(PATH), 401),
        ]
    assert [answer.status_code for answer, _ in answers] == [status for _, status in answers]
    assert api.get(PATH).json() == before
    assert "/v1/envelopes/{id}/cancel" in api.get("/openapi.json").json()["paths"]


def test_an_amount_in_rand_is_refused_for_another_currency(sqlite_office):
    with scheme_of(sqlite_office) as scheme:
        scheme.programs["PENSION"]["currency"] = "EUR"
        with serving(sqlite_office) as api:
            api.post("/v1/envelopes", json=ENVELOPE | {"program": "PENSION"})
            refused = add(api, disbursement("D1", amount="R100")).json()
            assert [fault["field"] for fault in refused["fields"]] == ["disbursements.0.amount"]
            assert add(api, disbursement("D1", amount="EUR 100", narrative="N" * 21)).status_code == 201


def test_a_cancellation_warns_of_calls_that_a_restore_forgot(api, office):
    scheme = api.scheme
    scheme.envelope("E/1", "D1", program="PENSION")
    assert api.post("/v1/envelopes", json=ENVELOPE | {"id": "E2"}).status_code == 201
    assert api.post("/v1/envelopes/E2/cancel").json()["warnings"] == []
    # Two calls that only the archive knows of. The second waits for the answer about the first.
    notes = Notes(office.bridge().archive, "E/1")
    block = {"connector": "openg2p", "account": "1", "block_cents": 10000}
    for name in ("first", "second"):
        notes.write(name, Note("E/1", "2027-02-03 09:00", block, []))
    (warning,) = api.post(f"{PATH}/cancel").json()["warnings"]
    assert "still to be asked about" in warning
