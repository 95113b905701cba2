import pytest


@pytest.fixture
def office(office):
    office.profile["services"]["verification"] = {"hours": {"weekday": "06:00-20:00"}}
    return office
