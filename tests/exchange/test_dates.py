import pytest

from tests.support.answers import take_input
from tests.support.office import payment


@pytest.mark.parametrize(
    ("now", "kind", "asked", "dated"),
    [
        ("2027-02-03 05:59", "eft", "", None),
        ("2027-02-03 06:00", "eft", "", "2027-02-03"),
        ("2027-02-03 15:59:59", "eft", "", "2027-02-03"),
        ("2027-02-03 16:00", "eft", "", None),
        ("2027-02-03 14:00", "debit_order", "", None),
        ("2027-02-06 09:30", "eft", "", "2027-02-06"),
        ("2027-02-07 08:00", "eft", "", "2027-02-07"),
        ("2027-02-07 07:00", "debit_order", "", None),
        # 1 May 2027 is Workers' Day and a Saturday.
        ("2027-05-01 09:30", "eft", "", None),
        ("2027-05-01 07:00", "debit_order", "", None),
        ("2027-02-06 07:00", "debit_order", "", "2027-02-08"),
        ("2027-02-06 07:00", "debit_order", "2027-02-08", "2027-02-08"),
        ("2027-02-06 07:00", "debit_order", "2027-02-09", None),
        ("2027-02-06 07:00", "eft", "2027-02-08", None),
        # The Monday is Family Day.
        ("2027-03-27 07:00", "debit_order", "", "2027-03-30"),
        ("2027-02-03 09:00", "eft", "2027-02-01", "2027-02-03"),
        ("2027-02-10 09:30", "eft", "", None),
    ],
)
def test_payment_goes_within_hours_and_never_early(sqlite_office, now, kind, asked, dated):
    office = sqlite_office
    office.settings["extra_holidays"] = ["2027-02-10"]
    office.at(now)
    office.pay(payment("P1", kind=kind, date=asked))
    assert office.payment("P1")["action_date"] == dated
    assert len(office.paid()) == bool(dated)


def test_rolled_back_payment_gets_a_fresh_date(office):
    office.bank.reject_next()
    office.queue(payment("P1", date="2027-02-03"))
    office("run")
    office.bank.process()
    office.wait(days=1)
    office.exchange()
    assert office.payment("P1")["action_date"] == "2027-02-04"


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Kiritimati"])
def test_hosts_time_zone_changes_nothing(sqlite_office, zone):
    office = sqlite_office
    office.queue(payment("P1"))
    at_seven = {"TZ": zone, "ABSA_BRIDGE_NOW": "2027-02-02T21:00:00-08:00"}
    assert office.start("run", env=at_seven).wait() == 0
    assert take_input(office)[0][4:12] == "20270203"
    assert office.payment("P1")["history"][-1]["at"] == "2027-02-03T07:00:00+02:00"


def test_status_gives_the_next_cut_off_of_each_service(sqlite_office):
    sqlite_office.at("2027-02-06 09:00")
    services = sqlite_office.state()["services"]
    for service in services.values():
        del service["today"]
    assert services == {
        "eft": {"open": True, "next_cut_off": "2027-02-06T10:00:00+02:00"},
        "debit_order": {"open": False, "next_cut_off": "2027-02-08T14:00:00+02:00"},
    }


def test_payment_unsent_at_its_cut_off_needs_attention(office):
    office.at("2027-02-05 17:00")
    office.queue(payment("P1"), payment("LATER", date="2027-03-01"))
    office.at("2027-02-06 07:59")
    assert office.attention() == []
    office.at("2027-02-09 07:00")
    assert office.attention_kinds() == ["unsent"]
    office.exchange()
    assert office.attention() == []
