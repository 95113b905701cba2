from concurrent.futures import ThreadPoolExecutor

from tests.payouts.helpers import open_desk, payout
from tests.support.serving import serving


def test_a_payout_is_created_once_even_by_racing_copies_and_can_be_followed(office, monkeypatch):
    with open_desk(office, monkeypatch) as desk, serving(office) as api:
        with ThreadPoolExecutor(6) as threads:
            answers = list(threads.map(lambda _: api.post("/v1/payouts", json=payout("2027/A")), range(6)))
        assert sorted(answer.status_code for answer in answers) == [200] * 5 + [201]
        assert answers[0].json() == desk.payouts()["2027/A"]
        assert api.post("/v1/payouts", json=payout("2027/A", amount_cents=1)).status_code == 409
        desk.run()
        assert desk.paid() == ["2027/A"]
        found = api.get("/v1/payouts/2027/A").json()
        assert (found["status"], found["bank_ref"]) == ("sent", desk.bank.created[0].id)
        assert api.get("/v1/payouts/other").status_code == 404
        described = api.get("/openapi.json").json()["components"]["schemas"]["Payout"]
        assert set(described["properties"]) == set(found)


def test_a_bad_payout_or_a_wrong_key_stores_nothing(sqlite_office, monkeypatch):
    with open_desk(sqlite_office, monkeypatch) as desk, serving(sqlite_office) as api:
        bad = payout("A", iban="DE00", amount_cents=19.99, currency="EURO", reference="x" * 141, note="")
        answer = api.post("/v1/payouts", json=bad)
        assert answer.status_code == 422
        assert {fault["field"] for fault in answer.json()["fields"]} == set(bad) - {"id"}
        with api.server.client("read") as reader, api.server.client(None) as stranger:
            assert reader.post("/v1/payouts", json=payout("A")).status_code == 403
            assert reader.get("/v1/payouts/A").status_code == 404
            assert stranger.post("/v1/payouts", json=payout("A")).status_code == 401
            assert stranger.get("/v1/payouts/A").status_code == 401
        assert desk.payouts() == {}
