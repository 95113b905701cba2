"""What only a large file gets: a second process that reads it, and one search for all its look-alikes."""

import os
import signal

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


def one_and_die():
    yield 1
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_process_that_dies_is_not_taken_for_the_end_of_the_file():
    with from_a_process(one_and_die) as items:
        assert next(items) == 1
        with pytest.raises(BridgeError) as caught:
            next(items)
    assert caught.value.code == "process_died"


def test_look_alikes_are_found_within_a_large_file_and_before_it(office):
    office.queue(payment("OLD", reference="P7"))
    office.queue(*many(MANY_ROWS), payment("TWIN", reference="P8", request="LAST"))
    assert {one["id"] for one in office.json("list", "--status", "held")} == {"P7", "TWIN"}


def test_a_large_file_that_repeats_another_is_held_whole(sqlite_office):
    rows = many(MANY_ROWS + 1)
    sqlite_office.queue(*rows)
    sqlite_office.queue(*(row | {"id": f"AGAIN-{row['id']}", "request": row["id"][:2]} for row in rows))
    assert sqlite_office.json("status")["payments"]["held"] == len(rows)
