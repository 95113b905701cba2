from datetime import date

import pytest

from absa_bridge.simulator.openg2p import bank_account


def restore(office, backup):
    for path in office.folder.glob("ledger.db-*"):
        path.unlink()
    backup.replace(office.folder / "ledger.db")


@pytest.mark.parametrize("backed_up_after_adding", [True, False])
def test_a_restored_ledger_takes_over_the_recovered_efts_and_pays_only_the_rest(
    sqlite_scheme, backed_up_after_adding
):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    scheme.fund(200)
    scheme.mapper.addresses["B-D2"] = ""
    if backed_up_after_adding:
        scheme.envelope("E1", "D1", "D2")
    office("backup", backup)
    scheme.envelope("E1", "D1", "D2")
    office.exchange()
    office.wait(days=1)
    office.bank.send_statement(date(2027, 2, 3))
    office("run")

    restore(office, backup)
    office("recover", "--reason", "restored")
    office("numbers", "set", "--reason", "level")
    scheme.envelope("E1", "D1", "D2")
    scheme.mapper.addresses |= {id: bank_account("4047123456", "632005") for id in ("B-D1", "B-D2")}
    office.exchange()
    assert (office.paid(), scheme.statuses("E1")) == (["D1", "D2"], {"D1": "settled", "D2": "accepted"})
    assert (scheme.show("E1")["reserved_cents"], office.attention()) == (0, [])


def test_a_restored_ledger_repeats_no_call_to_the_reference_bank(sqlite_scheme):
    scheme, office = sqlite_scheme, sqlite_scheme.office
    backup = office.folder / "backup.db"
    scheme.mapper.addresses["B-D2"] = ""
    scheme.envelope("E1", "D1", "D2", program="PENSION")
    office("backup", backup)
    office("run")

    restore(office, backup)
    scheme.mapper.addresses["B-D2"] = bank_account("4047123456", "632005")
    scheme.run_hourly(2)
    assert office.attention_kinds() == ["envelope_unknown"] * 2
    scheme.operate("outcome", "E1", "blocked", "--reference", "BLOCK-1")
    scheme.operate("outcome", "E1", "paid")
    office("run", exit=0)
    assert (scheme.sponsor.blocks, scheme.sponsor_paid()) == ({"BLOCK-1": 0}, ["D1", "D2"])
