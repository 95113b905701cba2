import pytest

from tests.support.samples import sample

EXPECTED = {
    "three-external": {
        "V1": ("passed", ["three_months"]),
        "V2": ("failed", ["id_number", "initials", "surname"]),
        "V3": ("failed", ["open", "credits"]),
    },
    "composed-internal": {"V4": ("passed", ["initials"]), "V5": ("failed", ["account"])},
    "composed-with-contact": {"V6": ("passed", []), "V7": ("unknown", [])},
}


@pytest.mark.parametrize("name", EXPECTED)
def test_adopted_sample_gets_its_results(office, name):
    folder = sample(f"verification/{name}")
    for path in folder.iterdir():
        assert office.json("inspect", path)["type"] == path.name.lower()
    explained = office("inspect", folder / "OUTPUT", exit=0).stdout.splitlines()
    for id, (status, _) in EXPECTED[name].items():
        assert any(f" {id} " in line and f" {status} " in line for line in explained)
    office("adopt", folder / "INPUT", exit=0)
    for path in sorted(folder.glob("[RO]*"), reverse=True):
        office("apply", path, exit=0)
    found = {
        one["id"]: (one["status"], [name for name, result in one["results"].items() if result is False])
        for one in office.json("verify", "list")
    }
    assert found == EXPECTED[name]
    office("audit", "verify", exit=0)
