"""What each release stored opens whole, and its unfinished work goes on. Never remake a kept file."""

import json
import shutil
from datetime import datetime

import pytest

from tests.ledger.record_release import DUMP, RELEASES
from tests.support.office import Office, payment

KEPT = sorted(RELEASES.glob("*.zip"))
with_unpaids = pytest.mark.parametrize(
    "restored",
    [
        RELEASES / "unpaids/0.1.0-sqlite.zip",
        pytest.param(RELEASES / "unpaids/0.1.0-postgres.zip", marks=pytest.mark.slow),
    ],
    ids=["sqlite", "postgres"],
    indirect=True,
)


@pytest.fixture(params=KEPT, ids=lambda path: path.name)
def restored(request, tmp_path):
    with Office(tmp_path) as office:
        shutil.unpack_archive(request.param, tmp_path)
        kept = json.loads((tmp_path / "kept.json").read_text())
        office.settings, office.now = kept["settings"], datetime.fromisoformat(kept["now"])
        if (tmp_path / DUMP).exists():
            url = office.settings["database"] = request.getfixturevalue("postgres_url")
            request.getfixturevalue("postgres_server").restore(url, tmp_path / DUMP)
        yield office, kept


def cut_to(shape, value):
    """Without the keys that later releases added, and the texts that they may reword."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {key: cut_to(shape[key], value[key]) for key in shape if key != "text"}
    if isinstance(shape, list) and isinstance(value, list):
        return [cut_to(*pair) for pair in zip(shape, value, strict=True)]
    return value


def test_each_release_is_kept_on_both_databases():
    names = {path.name.rpartition("-")[0] for path in KEPT}
    assert len(KEPT) == 2 * len(names) > 0


def test_it_gives_the_same_answers(restored):
    office, kept = restored
    for question, answer in kept["answers"].items():
        assert cut_to(answer, office.json(*question.split())) == cut_to(answer, answer), question
    office("audit", "verify", "--head", kept["head"], exit=0)


def test_filters_find_its_payments(restored):
    office, kept = restored
    every = kept["answers"]["list"]
    for flag, field in (("--status", "status"), ("--account", "account_number")):
        for value in {one[field] for one in every}:
            found = [one["id"] for one in office.json("list", flag, value)]
            assert found == [one["id"] for one in every if one[field] == value]


def test_its_unfinished_work_goes_on(restored):
    office, kept = restored
    # Their servers are gone, and another program may have those ports now.
    del office.settings["envelopes"], office.settings["payouts"]
    office("run")
    numbers = office.numbers()
    office.bank.set_transmission(numbers[0])
    office.bank.set_generation("K101", numbers[1], sequence=numbers[2])
    office.queue(payment("ACCEPTED"), payment("AGAIN", reference="SUBMITTED"))
    office.exchange()

    before = {one["id"]: one["status"] for one in kept["answers"]["list"]}
    assert office.statuses() == before | {"SUBMITTED": "accepted", "PENDING": "accepted", "AGAIN": "held"}
    assert office.paid() == ["PENDING"]
    office("audit", "verify", exit=0)


@with_unpaids
def test_upgrade_fills_the_stop_list_from_the_unpaids_in_the_ledger(restored):
    office, kept = restored
    stopped = {stop["account_number"]: stop["code"] for stop in office.json("stops", "list")}
    assert stopped == {"1": "002", "3": "026", "123456789012345678": "030"}
    office("audit", "verify", "--head", kept["head"], exit=0)


@with_unpaids
def test_old_unpaids_without_a_line_become_exceptions_at_the_next_statement(restored):
    office, _ = restored
    # Its retried debit order is long overdue, and goes with the next run.
    assert office.attention_kinds() == ["unsent"]
    office("run")
    assert office.attention_kinds() == ["missing_on_statement"] * 2
    assert {item["text"].split()[1] for item in office.attention()} == {"2-2", "2-123456789012345678"}
