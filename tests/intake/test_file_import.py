import pytest

from tests.support.answers import take_input
from tests.support.office import payment


def test_same_file_again_adds_nothing(office):
    rows = payment("P1"), payment("P2"), payment("P1")
    assert "Skipped 1 row" in office.queue(*rows).stdout
    assert "Skipped 3 rows" in office.queue(*rows).stdout
    assert list(office.statuses()) == ["P1", "P2"]


@pytest.mark.parametrize(
    "change",
    [
        {"amount": "20"},
        {"kind": "debit_order"},
        {"date": "2027-03-01"},
        {"account_name": "B"},
        {"request": "R"},
    ],
)
def test_known_id_with_other_values_refuses_the_whole_file(office, change):
    office.queue(payment("P1"))
    error = office.queue(payment("P2"), payment("P1", **change), exit=1).stderr
    assert f'row 3, id: "P1" is taken by a payment with another {next(iter(change))}' in error
    assert list(office.statuses()) == ["P1"]


def test_one_id_with_two_amounts_in_a_file_is_refused(office):
    office.queue(payment("P1"), payment("P1", amount="5"), exit=1)
    assert office.statuses() == {}


def test_rows_form_requests_in_the_order_first_seen(office):
    office.pay(*(payment(id, request=id[0]) for id in ("B1", "A1", "B2", "A2")))
    assert office.paid() == ["B1", "B2", "A1", "A2"]
    assert [one["generation"] for one in office.json("list")] == [1, 1, 2, 2]


def test_faults_against_the_settings_are_listed_with_the_others(sqlite_office):
    del sqlite_office.profile["services"]["debit_order"]
    rows = [
        payment("P1", request="R"),
        payment("P2", request="R", date="2027-03-01"),
        payment("P3", from_account="savings"),
        payment("P4", kind="debit_order"),
    ]
    error = sqlite_office.queue(*rows, exit=1).stderr
    for fault in (
        'row 3, request: "R" has',
        'row 4, from_account: "savings" is not',
        'row 5, kind: "debit_order"',
    ):
        assert fault in error


def test_check_shows_totals_by_kind_and_date_and_stores_nothing(office):
    file = office.csv(payment("P1"), payment("P2"), payment("D1", kind="debit_order", date="3 Mar 2027"))
    lines = [line.split() for line in office("import", file, "--check", exit=0).stdout.splitlines()]
    assert ["eft", "at", "once", "2", "R39.98"] in lines
    assert ["debit_order", "2027-03-03", "1", "R19.99"] in lines
    assert office.statuses() == {}
    office("audit", "verify", exit=0)


def test_control_figures_refuse_a_file_that_disagrees(sqlite_office):
    file = sqlite_office.csv(payment("P1"), payment("P2"))
    assert "R39.98" in sqlite_office("import", file, "--expect-total", "39.99", exit=1).stderr
    assert sqlite_office.refusal("import", file, "--expect-count", 3) == "control_totals"
    assert sqlite_office.statuses() == {}
    sqlite_office("import", file, "--expect-total", "R 39,98", "--expect-count", 2, exit=0)


def test_encoding_comes_from_the_option_or_the_settings(sqlite_office):
    office = sqlite_office
    file = office.csv(payment("P1", account_name="Zoë O’Brien"))
    file.write_bytes(file.read_text().encode("cp1252"))
    assert "--encoding" in office("import", file, exit=1).stderr
    office("import", file, "--encoding", "cp1252", "--check", exit=0)
    office.settings["import"] = {"encoding": "cp1252"}
    office("import", file, exit=0)
    office("run")
    assert take_input(office)[2][104:134] == "ZOE O'BRIEN".ljust(30)
    assert office.payment("P1")["account_name"] == "Zoë O’Brien"
