from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from calendars import Calendar, OpeningHours, Span

FRIDAY, SATURDAY, SUNDAY, MONDAY = "2026-03-13", "2026-03-14", "2026-03-15", "2026-03-16"
HOLIDAY_ON_A_SATURDAY = "2026-03-21"


def at(day, time):
    return datetime.fromisoformat(f"{day}T{time}").replace(tzinfo=ZoneInfo("Africa/Johannesburg"))


def hours(**spans):
    return OpeningHours(Calendar("ZA"), {day_type: Span.parse(text) for day_type, text in spans.items()})


USUAL = hours(weekday="06:00-16:00", saturday="06:00-10:00")


@pytest.mark.parametrize("text", ["06:00-16:00", " 06:00 - 16:00 ", "6:00-16:00", "06h00–16H00"])
def test_span_is_read_as_people_type_it(text):
    assert str(Span.parse(text)) == "06:00-16:00"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", 'like "06:00-16:00"'),
        ("06:00", 'like "06:00-16:00"'),
        ("06:60-16:00", 'like "06:00-16:00"'),
        ("06:00-1²:00", 'like "06:00-16:00"'),
        ("06:00-10:00, 12:00-16:00", 'like "06:00-16:00"'),
        ("06:00-24:01", "not within one day"),
        ("6:00-4:00", "24-hour clock"),
        ("06:00-06:00", "does not close after it opens"),
        ("06:00-00:00", "24:00 for the end of the day"),
    ],
)
def test_bad_span_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        Span.parse(text)


@pytest.mark.parametrize(
    ("day", "time", "expected"),
    [
        (FRIDAY, "05:59:59", False),
        (FRIDAY, "06:00", True),
        (FRIDAY, "15:59:59", True),
        (FRIDAY, "16:00", False),
        (SATURDAY, "09:59", True),
        (SATURDAY, "10:00", False),
        (SUNDAY, "08:00", False),
        (HOLIDAY_ON_A_SATURDAY, "08:00", False),
    ],
)
def test_open_from_the_opening_minute_until_before_the_closing_minute(day, time, expected):
    assert USUAL.is_open(at(day, time)) == expected


def test_next_closing_is_todays_while_open_and_that_of_the_next_open_day_afterwards():
    assert USUAL.next_closing(at(FRIDAY, "09:00")) == at(FRIDAY, "16:00")
    assert USUAL.next_closing(at(FRIDAY, "16:00")) == at(SATURDAY, "10:00")


def test_next_opening_is_strictly_later_and_skips_closed_days():
    assert USUAL.next_opening(at(FRIDAY, "05:00")) == at(FRIDAY, "06:00")
    assert USUAL.next_opening(at(SATURDAY, "06:00")) == at(MONDAY, "06:00")


def test_span_may_close_at_the_end_of_the_day():
    late = hours(weekday="06:00-24:00")
    assert str(Span.parse("06:00-24:00")) == "06:00-24:00"
    assert late.is_open(at(FRIDAY, "23:59:59"))
    assert late.next_closing(at(FRIDAY, "12:00")) == at(SATURDAY, "00:00")


def test_midnight_between_two_open_days_is_neither_a_closing_nor_an_opening():
    overnight = hours(weekday="06:00-24:00", saturday="00:00-10:00")
    assert overnight.next_closing(at(FRIDAY, "12:00")) == at(SATURDAY, "10:00")
    assert overnight.next_opening(at(FRIDAY, "12:00")) == at(MONDAY, "06:00")


@pytest.mark.parametrize("day_types", [(), ("weekday", "saturday", "sunday_holiday")])
def test_hours_that_never_change_have_no_next_opening_or_closing(day_types):
    constant = hours(**dict.fromkeys(day_types, "00:00-24:00"))
    assert constant.next_opening(at(FRIDAY, "12:00")) is None
    assert constant.next_closing(at(FRIDAY, "12:00")) is None
