"""Small files that could cost much, given to real commands under caps on memory and time."""

import os

import pytest

from tests.support import caps
from tests.support.payroll import ANELE, COLUMNS, HEADER, save_layout

pytestmark = pytest.mark.slow


def doubled(first, twice):
    return f"a0: &a0 {first}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {twice.replace('*', f'*a{n}')}\n" for n in range(40)
    )


SETTINGS = {
    "doubled merges": (doubled("{a: b}", "{<<: *, <<: *}"), "more than the limit"),
    "doubled merges of nothing": (doubled("{}", "{<<: *, <<: *}"), "more than the limit"),
    "doubled aliases": (doubled("[a]", "[*, *]"), "more than the limit"),
    "a doubled key": ("? [" + doubled("[a]", "[*, *]").replace("\n", ", ") + "]\n: b", "plain text"),
    "a long text used often": (f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 10_000}]", "more than the limit"),
    "many values": (f"a: [{'b,' * 2_000_000}]", "more than the limit"),
    "many unknown keys": ("".join(f"k{n}: v\n" for n in range(50_000)), "no such setting"),
    "a long file": ("#" * 5_000_001, "more than the limit"),
    "deep": (f"a: {'[' * 250}{'b,' * 90_000}{']' * 250}", "nested too deeply"),
}


@pytest.mark.parametrize("case", SETTINGS)
def test_settings(sqlite_office, tmp_path, case):
    text, words = SETTINGS[case]
    (tmp_path / "other.yaml").write_text(text)
    assert words in caps.command(sqlite_office, "--config", tmp_path / "other.yaml", "status")[:1000]


@pytest.mark.parametrize("name", ["pay.json", "pay.jsonl"])
@pytest.mark.parametrize("value", ["{},", "1.0,"])
def test_a_json_request_of_tiny_values(sqlite_office, tmp_path, name, value):
    (tmp_path / name).write_text(f'{{"id": "R", "payments": [{value * (9_999_000 // len(value))}0]}}')
    assert "limit of 750,000 values" in caps.command(sqlite_office, "import", tmp_path / name)


@pytest.mark.parametrize(
    ("template", "period", "words"),
    [
        ("{period}" + "{Employee Name}" * 10_000, "02", "at most 1,000 characters and 20 names"),
        ("{period}" + "{Employee Name}" * 19, "02", "longer than the limit of 1,000"),
        ("{period}" * 19 + "{Emp Code}", "2" * 1000, "longer than the limit of 1,000"),
        ("{period}" * 19 + "{Emp Code}", "2" * 100_000, "longer than the limit of 1,000"),
    ],
    ids=["many names", "a long cell repeated", "a value repeated", "a long value"],
)
def test_a_template_that_multiplies_its_cells(sqlite_office, tmp_path, template, period, words):
    multiplied = dict.fromkeys(["id", "payee", "account_name", "reference", "ledger_code"], template)
    sqlite_office.settings["import"] = {"layouts": {"payroll": {"columns": COLUMNS | multiplied}}}
    code, _, *rest = ANELE.split(",")
    (tmp_path / "pay.csv").write_text("\n".join([HEADER, *[",".join([code, "x" * 999, *rest])] * 5000]))
    options = ["--layout", "payroll", "--set", f"period={period}"]
    assert words in caps.command(sqlite_office, "import", tmp_path / "pay.csv", *options)


def test_a_dropped_files_name_that_divides_in_many_ways(sqlite_office):
    office = sqlite_office
    save_layout(office, folder="payroll", file_name="{period}-{b}-{c}-{d}")
    office.settings["import"]["folder"] = "drop"
    (office.folder / "drop/payroll").mkdir(parents=True)
    (path := office.folder / f"drop/payroll/{'-' * 200} .csv").write_text(f"{HEADER}\n{ANELE}\n")
    os.utime(path, (0, 0))
    assert "is not named like" in caps.command(office, "run", exit=3)
