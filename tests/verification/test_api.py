from tests.support.serving import serving
from tests.verification.helpers import answer, enquiry

URL = "/v1/verifications"


def test_enquiry_is_created_once_and_can_be_followed(office):
    with serving(office) as api:
        assert [api.post(URL, json=enquiry(id)).status_code for id in ("A/1", "A/1", "B")] == [201, 200, 201]
        assert api.post(URL, json=enquiry("B", initials="X")).status_code == 409
        assert api.post(URL, json=enquiry("C", id_number="8001015009088")).status_code == 422
        with api.server.client("read") as reader:
            assert reader.post(URL, json=enquiry("C")).status_code == 403
        answer(office)
        found = api.get(f"{URL}/A/1").json()
        assert (found["status"], found) == ("passed", office.json("verify", "list")[0])
        assert api.get(f"{URL}/C").status_code == 404
        first = api.get(URL, params={"limit": 1}).json()
        second = api.get(URL, params={"limit": 1, "after": first["next"]}).json()
        assert (first["verifications"], second["verifications"][0]["id"], second["next"]) == (
            [found],
            "B",
            None,
        )
        assert set(api.get("/openapi.json").json()["components"]["schemas"]["Enquiry"]["properties"]) == set(
            found
        )
