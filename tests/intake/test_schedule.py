from tests.support.office import payment


def test_import_and_its_check_say_that_mondays_debit_orders_leave_on_saturday(sqlite_office):
    file = sqlite_office.csv(payment("D1", kind="debit_order", date="2027-02-08", request="Rent"))
    for flags in (["--check"], []):
        result = sqlite_office("import", file, *flags)
        assert (
            "Rent: 1 debit order (R19.99), profile main, own account operating. "
            "Leaves on Sat 2027-02-06, dated Mon 2027-02-08."
        ) in result.stdout
        assert result.stderr == ""


def test_date_on_a_closed_day_is_warned_of(sqlite_office):
    del sqlite_office.profile["services"]["eft"]["hours"]["sunday_holiday"]
    warning = sqlite_office.queue(
        payment("D1", kind="debit_order", date="2027-02-06", request="Rent"),
        payment("E1", date="2027-02-07", request="Wages"),
        payment("E2", date="2027-02-06", request="Open"),
    ).stderr
    assert "Rent asks for Sat 2027-02-06 and will carry Mon 2027-02-08" in warning
    assert "Wages asks for Sun 2027-02-07 and will carry Mon 2027-02-08" in warning
    assert "Open" not in warning


def test_import_after_the_cut_off_leaves_tomorrow(sqlite_office):
    sqlite_office.at("2027-02-03T16:30")
    result = sqlite_office.queue(payment("E1", date="2027-02-03"))
    assert "Leaves on Thu 2027-02-04" in result.stdout
    assert "closed day" not in result.stderr


def test_date_over_a_year_ahead_is_warned_of(sqlite_office):
    file = sqlite_office.csv(payment("E1", date="27/02/28"))
    warning = sqlite_office("import", file, "--date-order", "dmy").stderr
    assert "over a year ahead: request-1 (Sun 2028-02-27)" in warning
