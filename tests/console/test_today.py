from tests.support.office import payment


def test_today_shows_what_is_due_and_the_time_to_the_cut_off(console):
    console.office.queue(payment("P1", amount="1234.50"))
    text = console.user("viewer").text("/")
    assert "Due to go today R1,234.50 1 payment" in text
    assert "In 7 h 0 min" in text
