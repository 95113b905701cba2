import shutil

import pytest

from absa_bridge.intake.drop_folder import WORKING, DropFolder
from tests.support.office import payment

FEBRUARY = [payment("E1"), payment("E2", amount="100")]
MARCH = [*FEBRUARY, payment("E3", amount="5")]
WARNING = "repeats 2 payments (R119.99) that went to the bank on 2027-02-03"


@pytest.mark.both_databases
def test_rows_sent_long_ago_are_skipped_with_a_warning_and_an_item_each_time(office):
    office.pay(*FEBRUARY)
    for _ in range(2):
        office.wait(days=8)
        assert WARNING in office.queue(*MARCH, exit=0).stderr
        office.queue(*MARCH)
        (item,) = [one for one in office.attention() if one["kind"] == "skipped_import"]
        assert WARNING in item["text"]
        office("resolve", item["id"], "--reason", "checked")
    assert office.statuses()["E3"] == "pending"


def test_rows_sent_in_the_last_seven_days_or_still_unsent_are_skipped_quietly(sqlite_office):
    office = sqlite_office
    later = payment("LATER", date="2027-04-01")
    office.queue(later)
    office.wait(days=7)
    office.pay(*FEBRUARY)
    office.wait(days=7)
    assert office.queue(later, *MARCH).stderr == ""
    assert "skipped_import" not in office.attention_kinds()


@pytest.mark.parametrize(("options", "settings"), [(["--skip-known"], {}), ([], {"skip_known": "true"})])
def test_skipping_can_be_declared_as_meant(sqlite_office, options, settings):
    office = sqlite_office
    office.settings["import"] = settings
    office.pay(*FEBRUARY)
    office.wait(days=28)
    result = office("import", office.csv(*MARCH), *options, exit=0)
    assert (result.stderr, "Skipped 2 rows" in result.stdout) == ("", True)
    assert "skipped_import" not in office.attention_kinds()


def test_check_shows_queued_apart_from_skipped_and_opens_no_item(sqlite_office):
    office = sqlite_office
    office.pay(*FEBRUARY)
    office.wait(days=28)
    result = office("import", office.csv(*MARCH), "--check", exit=0)
    assert WARNING in result.stderr
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "eft at once 3 R124.99 1 R5.00 2 R119.99" in lines
    assert "all 3 R124.99 1 R5.00 2 R119.99" in lines
    assert "E3" not in office.statuses()
    assert "skipped_import" not in office.attention_kinds()


def drop(office, file):
    """Imports it as `watch` does once a file has settled, and returns the result."""
    claim = office.folder / "drop" / WORKING / "1"
    claim.mkdir(parents=True)
    shutil.copy(file, claim)
    DropFolder(office.bridge(), office.folder / "drop").look()
    return (office.folder / "drop/imported" / f"{file.name}.result.txt").read_text()


def test_dropped_file_that_repeats_old_rows_needs_attention(sqlite_office):
    office = sqlite_office
    office.pay(*FEBRUARY)
    office.wait(days=28)
    assert WARNING in drop(office, office.csv(*MARCH))
    assert "skipped_import" in office.attention_kinds()
