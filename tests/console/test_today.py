import re

from absa_bridge.actors import shell_user
from absa_bridge.ledger.attention import Item, open_item
from tests.support.console import link, refusal, text_of
from tests.support.office import payment, profile


def test_today_shows_what_is_due_and_the_time_to_the_cut_off(console):
    console.office.queue(payment("P1", amount="1234.50"))
    text = console.user("viewer").text("/")
    assert "Due to go today R1,234.50 1 payment" in text
    assert "In 7 h 0 min" in text


def owed_item(office, **changes):
    office.bank.refuse_account("62000000001")
    office.pay(payment("P1", **changes))
    (item,) = office.attention()
    return f"/attention/{item['id']}"


def test_item_has_buttons_only_for_those_who_may_press_them(console):
    address = owed_item(console.office)
    assert "/attention/resolve" in console.user("operator").get(address).text
    assert "/attention/resolve" not in console.user("viewer").get(address).text


def test_link_to_an_item_that_has_closed_says_so(console):
    address, operator = owed_item(console.office), console.user("operator")
    operator.confirm(link(operator.get(address), "Write them off"))
    page = operator.get(address)
    assert (refusal(page), link(page, "See what is open")) == ("no_such_item", "/attention")


def test_limited_user_sees_nothing_of_another_profile(console):
    address = owed_item(console.office, amount="777.77")
    console.office.settings["profiles"]["other"] = profile("07002", "other")
    user = console.user("operator", profiles=["other"])
    assert "777.77" not in user.text("/") + user.text("/attention")
    assert refusal(user.get(address)) == "no_such_item"
    assert refusal(user.get(address.replace("/attention/", "/attention/resolve?id="))) == "no_such_item"


def test_text_from_outside_stays_text(console):
    with console.office.bridge().ledger.write(shell_user()) as tx:
        open_item(tx, Item("a/b", "dead_letter", "<td><img src=x>", evidence=[{"<i>": "<u>"}]))
    user = console.user("viewer")
    page = user.get(link(user.get("/"), "Requests from Kafka were refused"))
    assert "<td><img src=x>" in text_of(page)
    assert not re.search("<img src=x>|<i>|<u>", page.text)
