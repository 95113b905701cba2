import json
from datetime import date, timedelta
from decimal import Decimal
from itertools import permutations

import pytest

from absa_bridge.actors import SYSTEM, shell_user
from absa_bridge.errors import InvalidInput
from absa_bridge.operations.bank_files import upload_mt940
from absa_bridge.simulator.http_server import Drop
from absa_bridge.simulator.mt940_statements import Booking

DAY = date(2027, 2, 3)
HUNDRED = Decimal(100)


@pytest.fixture
def scheme(scheme):
    scheme.office.settings["profiles"] = {}
    del scheme.programs["GRANT"]
    return scheme


def pay(scheme, *ids):
    scheme.envelope("E1", *ids, program="PENSION")
    scheme.office("run", exit=0)


def report_of(office):
    path = office.folder / "report.json"
    office("report", "--from", "2027-02-01", "--to", office.now.date(), "--out", path)
    return json.loads(path.read_text())


def written(scheme, *contents):
    path = scheme.office.folder / "statement.sta"
    path.write_bytes(b"".join(contents))
    return path


def apply(scheme, *contents, exit=(0, 3)):
    return scheme.office("apply", written(scheme, *contents), exit=exit)


def statement(*lines, number=1, opening="1000,", closing="900,", days=("03", "03"), account="9000001"):
    heading = [":20:S", f":25:{account}", f":28C:{number}", f":60F:C2702{days[0]}ZAR{opening}"]
    return "\n".join([*heading, *lines, f":62F:C2702{days[1]}ZAR{closing}", ""]).encode()


def marked(scheme, fact="reconciled"):
    return [one["id"] for one in scheme.show("E1")["disbursements"] if one[fact]]


@pytest.mark.both_databases
def test_a_debit_reconciles_and_a_reversal_needs_attention_without_any_profile(scheme):
    pay(scheme, "D1", "D10", "PEN/2027/February payment/3")
    apply(scheme, scheme.sponsor.mt940(DAY), exit=0)
    assert len(marked(scheme)) == 3
    scheme.sponsor.reverse("D10")
    apply(scheme, scheme.sponsor.mt940(DAY + timedelta(7)), exit=3)
    shown = scheme.show("E1")
    assert (shown["status"], set(scheme.statuses("E1").values())) == ("disbursed", {"disbursed"})
    assert (shown["reconciled"], shown["reversed"]) == (
        {"count": 3, "cents": 30000},
        {"count": 1, "cents": 10000},
    )
    assert (marked(scheme, "reversed"), scheme.office.attention_kinds()) == (
        ["D10"],
        ["disbursement_reversed"],
    )
    report = report_of(scheme.office)
    (row,) = report["envelopes"]
    assert (row["disbursed_cents"], row["reconciled_cents"], row["reversed_cents"]) == (30000, 30000, 10000)
    scheme.office("audit", "verify", exit=0)


@pytest.mark.parametrize(
    ("reference", "text", "wanted"),
    [
        ("NONREF", "/EREF/D1/NAME/A Naidoo", ["D1"]),
        ("NONREF//D10", "", ["D10"]),
        ("NONREF", "D100 B-D1 D1.5 D1_2 d1", []),
        ("NONREF", "x" * 62 + " D1\n0", ["D10"]),
        ("NONREF", "x" * 62 + " D1\n00", []),
        ("NONREF", "x" * 63 + " y\nD1", []),
        ("NONREF", "D1\nA Naidoo", ["D1"]),
        ("D1", "FOR D10", ["D1"]),
        ("ABCDEFGHIJKLMNOP", "ABCDEFGHIJKLMNOP-2", ["ABCDEFGHIJKLMNOP-2"]),
        ("ABCDEFGHIJKLMNOP", "ABCDEFGHIJKLMNOP-3", []),
        ("ABCDEFGHIJKLMNOP", "ABCDEFGHIJKLMNOP", ["ABCDEFGHIJKLMNOP"]),
        ("ABCDEFGHIJKLMNOP", "may be cut", []),
        ("ABCDEFGHIJKLMNOP-2//B1", "", ["ABCDEFGHIJKLMNOP-2"]),
        ("V1St-GXR8_Z5jdHi", "", ["V1St-GXR8_Z5jdHi"]),
    ],
)
def test_an_id_counts_only_whole(scheme, reference, text, wanted):
    pay(scheme, "D1", "D10", "ABCDEFGHIJKLMNOP", "ABCDEFGHIJKLMNOP-2", "V1St-GXR8_Z5jdHi")
    apply(scheme, statement(f":61:270203D100,NTRF{reference}", f":86:{text}"))
    assert marked(scheme) == wanted


def test_a_line_that_names_two_disbursements_counts_for_neither(scheme):
    pay(scheme, "D1", "D2")
    apply(scheme, statement(":61:270203D100,NTRFNONREF", ":86:D1 D2"), exit=3)
    assert (marked(scheme), scheme.office.attention_kinds()) == ([], ["ambiguous_match"])


def test_repeated_and_overlapping_statements_change_nothing(scheme):
    pay(scheme, "D1", "D2", "D3")
    one, two, three = (f":61:27020{day}D100,NTRFD{day - 2}" for day in (3, 4, 5))
    first = statement(one, two, closing="800,", days=("03", "04"))
    second = statement(two, three, number=7, opening="900,", closing="700,", days=("04", "05"))
    for files in ([first], [first], [first, second, first], [second.replace(b"\n", b"\r\n")]):
        apply(scheme, *files, exit=0)
    assert scheme.show("E1")["reconciled"] == {"count": 3, "cents": 30000}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_any_order_gives_the_same_facts_and_exceptions(scheme, order):
    pay(scheme, "D1", "D2", "D3", "D4")
    bank = scheme.sponsor
    bank.statements.booked[2:] = [Booking("D", Decimal(99), "D3")]
    files = [bank.mt940(DAY)]
    bank.statements.booked.append(Booking("D", HUNDRED, "D1"))
    files.append(bank.mt940(DAY + timedelta(1)))
    bank.reverse("D2")
    files.append(bank.mt940(DAY + timedelta(7)))
    for index in order:
        apply(scheme, files[index])
    assert (marked(scheme), marked(scheme, "reversed")) == (["D1", "D2"], ["D2"])
    assert sorted((one["kind"], one["amount_cents"]) for one in scheme.office.attention()) == [
        ("amount_differs", 100),
        ("disbursement_reversed", 10000),
        ("duplicate_on_statement", 10000),
        ("missing_on_statement", 10000),
    ]
    scheme.office.wait(days=8)
    assert len(report_of(scheme.office)["exceptions"]) == 4


@pytest.mark.both_databases
def test_a_missing_statement_is_an_exception_until_it_comes(scheme):
    pay(scheme, "D1", "V1St-GXR8_Z5jdHi")
    paid, scheme.sponsor.statements.booked = scheme.sponsor.statements.booked, []
    first = scheme.sponsor.mt940(DAY)
    scheme.sponsor.statements.booked = paid
    second, third = (scheme.sponsor.mt940(DAY + timedelta(days)) for days in (1, 6))
    apply(scheme, first, third, exit=3)
    assert scheme.office.attention_kinds() == ["missing_on_statement", "statement_gap"]
    apply(scheme, second, exit=0)


@pytest.mark.both_databases
def test_statements_that_stop_need_attention_five_days_after_a_payment_until_they_come(scheme):
    office = scheme.office
    apply(scheme, scheme.sponsor.mt940(DAY), exit=0)
    office.wait(days=14)
    office("run", exit=0)
    pay(scheme, "D1")
    paid_on = office.now.date()
    office.wait(days=4)
    office("run", exit=0)
    office.wait(days=1)
    office("run", exit=3)
    (item,) = office.attention()
    assert item["kind"] == "statement_gap"
    assert all(part in item["text"] for part in (str(DAY), "E1", str(paid_on)))
    assert len(report_of(office)["exceptions"]) == 1
    apply(scheme, scheme.sponsor.mt940(paid_on), exit=0)
    office("run", exit=0)


@pytest.mark.parametrize(("addresses", "overdue"), [({"B-D1": "", "B-D2": ""}, False), ({"B-D2": ""}, True)])
def test_only_an_envelope_that_paid_something_makes_a_statement_overdue(scheme, addresses, overdue):
    office = scheme.office
    apply(scheme, scheme.sponsor.mt940(DAY), exit=0)
    office.wait(days=1)
    scheme.mapper.addresses = addresses
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    office("run")
    assert bool(scheme.sponsor_paid()) == overdue
    office.wait(days=5)
    office("run")
    assert ("statement_gap" in office.attention_kinds()) == overdue


def test_two_equal_debits_on_one_statement_are_a_second_debit(scheme):
    pay(scheme, "D1")
    apply(scheme, statement(*[":61:270203D100,NTRFD1"] * 2, closing="800,"), exit=3)
    assert scheme.office.attention_kinds() == ["duplicate_on_statement"]


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 1, 0)])
def test_a_second_debit_that_the_bank_takes_back_leaves_the_beneficiary_paid(sqlite_scheme, order):
    scheme = sqlite_scheme
    pay(scheme, "D1")
    files = [
        statement(":61:270203D100,NTRFD1"),
        statement(":61:270204D100,NTRFD1", number=2, opening="900,", closing="800,", days=("04", "04")),
        statement(":61:270205RD100,NTRFD1", number=3, opening="800,", days=("05", "05")),
    ]
    for index in order:
        apply(scheme, files[index])
    assert (marked(scheme), marked(scheme, "reversed")) == (["D1"], [])
    assert scheme.office.attention_kinds() == ["duplicate_on_statement"]


def test_a_credit_of_another_amount_is_no_reversal_and_lets_nothing_go_again(scheme):
    scheme.sponsor.pay.faults.append(Drop())
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.office("run", exit=3)
    refund = ":61:270203C2,50NMSCNONREF", ":86:FEE REFUND D1"
    apply(scheme, statement(":61:270203D100,NTRFD1", *refund, closing="902,50"))
    assert scheme.refusal("outcome", "E1", "not-paid") == "paid_on_statement"
    assert (marked(scheme, "reversed"), scheme.office.attention_kinds()) == (
        [],
        ["amount_differs", "envelope_unknown"],
    )


def test_the_first_statement_lacks_a_debit_of_any_of_its_days(scheme):
    pay(scheme, "D1", "D2")
    apply(scheme, statement(":61:270203D100,NTRFD1", days=("01", "28")), exit=3)
    assert scheme.office.attention_kinds() == ["missing_on_statement"]


def test_pages_in_swift_wrappers_are_read_and_a_reversed_credit_is_money_out(scheme):
    pay(scheme, "D1")
    pages = (
        statement(":61:270203RC50,NMSCFEE", number="1/1", closing="950,", account="BANKZAJJ/0009000001ZAR"),
        statement(":61:2702030203DR100,00NTRFD1", number="1/2", opening="950,", closing="850,"),
    )
    pages = pages[0].replace(b":62F:", b":62M:"), pages[1].replace(b":60F:", b":60M:")
    apply(scheme, *(b"{1:F01BANKZAJJAXXX}{2:O940}{4:\n" + page + b"-}" for page in pages), exit=0)
    assert marked(scheme) == ["D1"]


def test_a_statement_of_another_account_waits_for_its_programme(scheme):
    pay(scheme, "D1")
    apply(scheme, statement(":61:270203D100,NTRFD1", account="19000001"), exit=3)
    assert (marked(scheme), scheme.office.attention_kinds()) == ([], ["bank_file"])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (statement(":61:270203D100,NTRFD1", closing="901,"), "does not add up"),
        (statement(":61:270203X100,NTRFD1"), "is not a field 61"),
        (statement(":61:271303D100,NTRFD1"), "is not a field 61"),
        (statement(":61:270203D1,0,0NTRFD1"), "is not a field 61"),
        (statement(account=""), "names no account"),
        (statement().replace(b":60F:", b":64:"), "out of place"),
    ],
)
def test_a_faulty_statement_is_refused_with_all_of_its_file(scheme, content, words):
    pay(scheme, "D1")
    path = written(scheme, scheme.sponsor.mt940(DAY), content)
    assert scheme.office("inspect", path, "--json", exit=1).stdout.count(words) == 1
    assert words in scheme.office("apply", path, exit=1).stderr
    assert marked(scheme) == []


def test_it_comes_through_the_inbox_once_it_is_whole(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    pay(scheme, "D1")
    content = scheme.sponsor.mt940(DAY)
    for part in (content[:3], content[:70], content[:-8], content + b":20:NEXT\r\n"):
        (office.inbox / "MT940").write_bytes(part)
        office("run", exit=0)
        assert office.json("files") == []
    (office.inbox / "MT940").write_bytes(content)
    assert office.json("inspect", office.inbox / "MT940")["type"] == "mt940"
    office("run", exit=0)
    assert marked(scheme) == ["D1"]


def test_an_upload_takes_only_mt940_and_is_safe_to_repeat(scheme):
    pay(scheme, "D1")
    bridge, path = scheme.office.bridge(), written(scheme, scheme.sponsor.mt940(DAY))
    first, again = (upload_mt940(bridge, SYSTEM, path, "a.sta") for _ in range(2))
    assert (first.state, again.state, again.file) == ("applied", "repeated", first.file)
    with pytest.raises(InvalidInput) as refusal:
        upload_mt940(bridge, SYSTEM, written(scheme, scheme.office.bank.statement(DAY)), "b.sta")
    assert refusal.value.code == "not_mt940"


def test_what_the_statement_shows_as_paid_cannot_be_called_unpaid(scheme):
    scheme.sponsor.pay.faults.append(Drop())
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.office("run", exit=3)
    apply(scheme, scheme.sponsor.mt940(DAY))
    assert scheme.refusal("outcome", "E1", "not-paid") == "paid_on_statement"
    scheme.operate("outcome", "E1", "paid")
    assert (marked(scheme), scheme.office.attention(), scheme.sponsor_paid()) == (["D1"], [], ["D1"])


def test_a_debit_stops_a_disbursement_that_was_called_unpaid_from_going_again(scheme):
    scheme.sponsor.pay.faults.append(Drop())
    scheme.envelope("E1", "D1", program="PENSION")
    scheme.office("run", exit=3)
    scheme.operate("outcome", "E1", "not-paid")
    apply(scheme, scheme.sponsor.mt940(DAY), exit=3)
    scheme.run_hourly(2)
    assert "unexpected_contra" in scheme.office.attention_kinds()
    assert (scheme.statuses("E1"), scheme.sponsor_paid()) == ({"D1": "unpayable"}, ["D1"])
    assert scheme.show("E1")["batches"][0]["disbursement"]["error"] is None


@pytest.mark.parametrize(
    ("edit", "finding"),
    [
        ("UPDATE mt940_lines SET amount_cents = -5", "is in no MT940 file"),
        ("DELETE FROM mt940_lines", "lacks the movement"),
    ],
)
def test_audit_names_an_edited_line(sqlite_scheme, edit, finding):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    pay(scheme, "D1")
    debit = ":61:270203D100,NTRFD1"
    apply(scheme, statement(debit, ":86:A Naidoo"), statement(":61:270203D100,NTRFX", account="19000001"))
    office("audit", "verify", exit=0)
    apply(scheme, statement(debit, ":86:A\nNaidoo"))
    office("audit", "verify", exit=0)
    with office.bridge().ledger.write(shell_user()) as tx:
        tx.conn.exec_driver_sql(edit)
    assert finding in office("audit", "verify", exit=1).stderr


def test_recover_applies_a_statement_again(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    pay(scheme, "D1")
    office("backup", office.folder / "backup.db")
    apply(scheme, scheme.sponsor.mt940(DAY), exit=0)
    office.restore(office.folder / "backup.db")
    office("recover", "--reason", "restored")
    assert marked(scheme) == ["D1"]
