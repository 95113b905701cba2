import csv
import io

import pytest

from tests.support.office import payment


def test_payment_json_keeps_to_the_contract(office):
    office.pay(payment("P1", request="R1", reference="inv 1"))
    assert office.json("list") == [
        {
            **{"id": "P1", "request": "R1", "kind": "eft", "status": "accepted", "amount_cents": 1999},
            **{"branch_code": "250655", "account_number": "62000000001", "account_name": "A Naidoo"},
            **{"reference": "INV 1", "action_date": "2027-02-03", "transmission": 1, "generation": 1},
            **{"sequence": 1, "reason": None, "profile": "main", "date": None, "id_number": None},
            **{"payee": None, "ledger_code": None, "due_date": "2027-02-03", "from_account": "operating"},
        }
    ]


def test_history_points_to_the_lines_that_prove_it(office):
    office.pay(payment("P1"), payment("P2"))
    _, submitted, accepted = office.payment("P2")["history"]

    def line(entry):
        lines = (office.folder / "archive" / entry["file"]["path"]).read_text().splitlines()
        return lines[entry["file"]["line"] - 1]

    assert "KAROO RENTP2 " in line(submitted)
    assert "K101-0000001-000003 ACCEPTED" in line(accepted)


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["--status", "pending"], ["LATER"]),
        (["--kind", "debit_order"], ["D1"]),
        (["--request", "wages"], ["P1"]),
        (["--account", "00 77"], ["D1"]),
        (["--account", "operating", "--date", "2027-02-03"], ["P1", "D1"]),
        (["--from", "2027-02-04"], ["LATER"]),
        (["--to", "2027-02-02"], []),
    ],
)
def test_list_filters(office, options, ids):
    rows = payment("P1", request="wages"), payment("D1", kind="debit_order", account_number="77")
    office.pay(*rows, payment("LATER", date="2027-03-01"))
    assert [one["id"] for one in office.json("list", *options)] == ids


def test_list_shows_when_unsent_payments_are_due_and_totals_all_rows(office, monkeypatch):
    monkeypatch.setattr("absa_bridge.commands.listing.SHOWN_ROWS", 1)
    office.queue(
        payment("P1", date="2027-03-01"), payment("P2", amount="5"), payment("D1", kind="debit_order")
    )
    table = office("list", "--status", "pending").stdout
    assert "due 2027-03-01" in table
    assert "Total: 2 EFTs, R24.99." in table
    assert "Total: 1 debit order, R19.99." in table
    header, first, *_ = csv.reader(io.StringIO(office("list", "--csv").stdout))
    assert (header[-2:], first[-2:]) == (["due_date", "from_account"], ["2027-03-01", "operating"])


def test_listing_masks_accounts_and_text_stays_text(sqlite_office):
    sqlite_office.queue(payment("P1", account_name="=1+1 [red]x[/]"))
    table = sqlite_office("list").stdout
    assert "=1+1 [red]x[/]" in table
    assert "****0001" in table
    assert "62000000001" not in table
    (row,) = csv.DictReader(io.StringIO(sqlite_office("list", "--csv").stdout))
    assert (row["account_name"], row["amount"]) == ("'=1+1 [red]x[/]", "19.99")


def test_inspect_needs_no_settings_and_fails_on_a_problem(sqlite_office):
    office = sqlite_office
    office.queue(payment("P1"))
    office("run")
    (path,) = office.outbox.iterdir()
    assert "No problems" in office("--config", "absent.yaml", "inspect", path, exit=0).stdout
    assert office.json("inspect", path) == {"type": "input", "records": 6, "problems": [], "warnings": []}
    path.write_bytes(path.read_bytes().replace(b"00000001999", b"00000001998", 1))
    assert "line 4" in office("inspect", path, exit=1).stderr


@pytest.mark.parametrize("words", [["show", "P9"], ["inspect", "absent"], ["--config", "absent.yaml", "run"]])
def test_errors_go_to_standard_error_without_a_traceback(sqlite_office, words):
    process = sqlite_office.start(*words)
    output, error = process.communicate()
    assert (process.returncode, output) == (1, "")
    assert len(error.splitlines()) == 1
