import subprocess
import sys
from datetime import date

import pytest

from calendars import Calendar

CALENDAR = Calendar("ZA", [date(2027, 12, 28)])


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        pytest.param(date(2026, 3, 13), "weekday", id="Friday"),
        pytest.param(date(2026, 3, 14), "saturday", id="Saturday"),
        pytest.param(date(2026, 3, 15), "sunday_holiday", id="Sunday"),
        pytest.param(date(2026, 4, 3), "sunday_holiday", id="Good Friday"),
        pytest.param(date(2026, 3, 21), "sunday_holiday", id="holiday on a Saturday"),
        pytest.param(date(2026, 8, 10), "sunday_holiday", id="Monday after a holiday on a Sunday"),
        pytest.param(date(2027, 12, 28), "sunday_holiday", id="extra holiday"),
    ],
)
def test_each_day_has_one_type_and_only_weekdays_are_business_days(day, expected):
    assert CALENDAR.day_type(day) == expected
    assert CALENDAR.is_business_day(day) == (expected == "weekday")


def test_business_day_from_a_business_day_is_that_day():
    assert CALENDAR.business_day_from(date(2026, 4, 2)) == date(2026, 4, 2)


def test_business_day_from_good_friday_is_the_tuesday():
    assert CALENDAR.business_day_from(date(2026, 4, 3)) == date(2026, 4, 7)


def test_next_business_day_is_strictly_later_and_crosses_the_new_year():
    assert CALENDAR.next_business_day(date(2026, 12, 30)) == date(2026, 12, 31)
    assert CALENDAR.next_business_day(date(2026, 12, 31)) == date(2027, 1, 4)


def test_holidays_package_is_not_imported_until_a_date_is_asked_about():
    code = "import sys, calendars; calendars.Calendar('ZA', []); print('holidays' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
