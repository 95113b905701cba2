"""Real OUTPUT and STATEMENT files. None of them answers an INPUT that we have."""

import pytest

from tests.reconciliation.scenarios import report
from tests.support.samples import sample


def applied(office, name):
    path = sample(name)
    assert office.json("inspect", path)["problems"] == []
    office("apply", path)
    said = report(office, "2000-01-01", "2027-01-01")
    assert [one["state"] for one in said["files"]] == ["applied"]
    office("audit", "verify", exit=0)
    return said


@pytest.mark.parametrize(
    ("name", "mode", "unpaids", "cents", "redirects"),
    [
        ("returned-credit", "live", 1, 705_000, 0),
        ("unpaids-and-redirects", "test", 21, 286_823, 2),
        ("empty", "live", 0, 0, 0),
    ],
)
def test_output(office, name, mode, unpaids, cents, redirects):
    office.profile["mode"] = mode
    said = applied(office, f"output/{name}")

    assert (len(said["returns"]), len(said["redirects"])) == (unpaids, redirects)
    assert sum(one["amount_cents"] for one in said["returns"]) == cents
    assert [one["kind"] for one in said["exceptions"]] == ["unmatched_return"] * (unpaids + redirects)


@pytest.mark.parametrize(
    ("name", "accounts", "lines", "net", "exceptions"),
    [
        ("no-transactions", 1, 0, 0, []),
        ("fees", 1, 4, -27_921, []),
        ("four-accounts", 4, 7, 2_163_035, ["unmatched_return"]),
        ("three-pages-trimmed", 1, 46, 0, []),
    ],
)
def test_statement(office, name, accounts, lines, net, exceptions):
    said = applied(office, f"statement/{name}")

    assert len(said["balances"]) == accounts
    assert len(said["our_lines"]) + len(said["other_activity"]) == lines
    assert sum(one["closing_cents"] - one["opening_cents"] for one in said["balances"]) == net
    assert [one["kind"] for one in said["exceptions"]] == exceptions


def test_the_real_cascade_has_no_gap_after_its_first_numbers(office):
    office("adopt", sample("cascade/INPUT"))
    office("apply", sample("cascade/REPLY"))

    said = report(office, "2014-07-15", "2014-07-15")
    assert [(row["count"], row["last"]) for row in said["numbers"]] == [(1, 350), (17, 6354), (34, 34)]
    assert [row["found"] for row in said["number_breaks"]] == [350, 6338]
