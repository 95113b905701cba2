"""What only a large file gets: a second process that reads it, and one search for all its look-alikes."""

import os
import shutil
import signal
import sys
from contextlib import contextmanager
from functools import partial

import pytest

from absa_bridge.background import from_a_process
from absa_bridge.errors import BridgeError
from absa_bridge.intake import file_import
from absa_bridge.ledger.columns import MANY_ROWS
from absa_bridge.payments.queue import Queue
from absa_bridge.readers import limits
from tests.support.office import payment


@pytest.fixture
def beside(monkeypatch):
    monkeypatch.setattr(file_import, "READ_BESIDE", range(limits.FILE_BYTES))


def many(count, prefix="P", requests=3):
    return [payment(f"{prefix}{n}", request=f"{prefix}-{n % requests}") for n in range(count)]


def stored(office):
    return sum(office.json("status")["payments"].values())


def test_a_second_process_reads_what_this_one_would(office, request):
    path = office.csv(
        *many(9000), payment("ODD", reference="café", account_name="a\\b Zoë"), payment("P0", request="P-0")
    )
    here = office("import", path, "--check").output
    request.getfixturevalue("beside")
    assert office("import", path, "--check").output == here
    assert "CAFE" in here
    office("import", path, exit=0)
    assert (stored(office), office.payment("ODD")["account_name"]) == (9001, "a\\b Zoë")
    office("audit", "verify", exit=0)


@pytest.mark.parametrize(
    ("last", "options", "code"),
    [
        (payment("LAST", amount="x"), (), "bad_rows"),
        (payment("P0", amount="1.00", request="P-0"), (), "bad_rows"),
        (payment("LAST"), ("--expect-count", "9000"), "control_totals"),
    ],
)
def test_a_fault_at_the_end_undoes_what_was_stored(sqlite_office, beside, last, options, code):
    assert sqlite_office.refusal("import", sqlite_office.csv(*many(9000), last), *options) == code
    assert stored(sqlite_office) == 0


def test_a_file_that_is_saved_again_while_it_is_stored_is_refused(sqlite_office, beside, monkeypatch):
    path, add_batch = sqlite_office.csv(*many(10)), Queue.add_batch

    def add_and_save(queue, batch):
        add_batch(queue, batch)
        os.utime(path, ns=(0, 0))

    monkeypatch.setattr(Queue, "add_batch", add_and_save)
    assert sqlite_office.refusal("import", path) == "file_changed"
    assert stored(sqlite_office) == 0


def test_a_file_that_is_saved_again_as_its_reading_starts_is_refused(sqlite_office, beside, monkeypatch):
    path = sqlite_office.csv(*many(10))

    @contextmanager
    def read_and_save(make):
        read = list(make())
        sqlite_office.csv(*many(3, "Q")).replace(path)
        yield iter(read)

    monkeypatch.setattr(file_import, "from_a_process", read_and_save)
    assert sqlite_office.refusal("import", path) == "file_changed"
    assert stored(sqlite_office) == 0


def one_and_die():
    yield 1
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_process_that_dies_is_not_taken_for_the_end_of_the_file():
    with from_a_process(one_and_die) as items:
        assert next(items) == 1
        with pytest.raises(BridgeError) as caught:
            next(items)
    assert caught.value.code == "process_died"


def one_and_fail():
    yield 1
    raise KeyError


def test_an_unexpected_error_says_where_in_the_second_process_it_arose():
    with pytest.raises(KeyError) as caught, from_a_process(one_and_fail) as items:
        list(items)
    assert "in one_and_fail" in caught.value.__notes__[0]


def test_a_file_that_only_this_process_has_open_is_read(sqlite_office, beside):
    with sqlite_office.csv(*many(10)).open() as file:
        sqlite_office("import", f"/dev/fd/{file.fileno()}", exit=0)
    assert stored(sqlite_office) == 10


@pytest.mark.parametrize("fault", ["no python", "another program", "chatter"])
def test_without_a_second_process_this_one_reads_the_file(sqlite_office, beside, monkeypatch, fault):
    if fault == "chatter":
        (sqlite_office.folder / "sitecustomize.py").write_text("print('Monitoring is on', flush=True)")
        monkeypatch.syspath_prepend(sqlite_office.folder)
    else:
        monkeypatch.setattr(
            sys, "executable", "/gone/python" if fault == "no python" else shutil.which("false")
        )
    sqlite_office.queue(*many(10))
    assert stored(sqlite_office) == 10


def test_a_dropped_file_whose_reader_dies_is_reported_and_holds_up_no_other(
    sqlite_office, beside, monkeypatch
):
    sqlite_office.settings["import"] = {"folder": "drop", "settle": "1s"}
    drop = sqlite_office.folder / "drop"
    drop.mkdir()
    sqlite_office.csv(*many(10)).rename(drop / "a.csv")
    sqlite_office.csv(payment("BEHIND")).rename(drop / "b.csv")
    with monkeypatch.context() as patch:
        patch.setattr(
            file_import,
            "from_a_process",
            lambda read: from_a_process(
                partial(first_and_die, read) if read.__self__.path.stem == "a" else read
            ),
        )
        sqlite_office("run", exit=1)
    assert sqlite_office.statuses() == {"BEHIND": "submitted"}
    assert "stuck_import" in sqlite_office.attention_kinds()
    sqlite_office("run")
    assert (stored(sqlite_office), sqlite_office.attention_kinds()) == (11, [])


def first_and_die(read):
    yield next(read())
    os.kill(os.getpid(), signal.SIGKILL)


def test_look_alikes_are_found_within_a_large_file_and_before_it(office):
    office.queue(payment("OLD", reference="P7"))
    office.queue(*many(MANY_ROWS), payment("TWIN", reference="P8", request="LAST"))
    assert {one["id"] for one in office.json("list", "--status", "held")} == {"P7", "TWIN"}


def test_a_large_file_that_repeats_another_is_held_whole(sqlite_office):
    rows = many(MANY_ROWS + 1)
    sqlite_office.queue(*rows)
    sqlite_office.queue(*(row | {"id": f"AGAIN-{row['id']}", "request": row["id"][:2]} for row in rows))
    assert sqlite_office.json("status")["payments"]["held"] == len(rows)


@pytest.mark.parametrize("count", [6, 7])
def test_seals_and_members_that_are_stored_in_parts_are_all_there(office, monkeypatch, count):
    monkeypatch.setattr("absa_bridge.payments.seal.REQUESTS_IN_A_PART", 3)
    monkeypatch.setattr("absa_bridge.ledger.columns.ROWS_IN_MEMORY", 2)
    office.pay(*many(count, requests=count))
    assert sorted(office.paid()) == [f"P{n}" for n in range(count)]
    assert set(office.statuses().values()) == {"accepted"}
    office("audit", "verify", exit=0)
