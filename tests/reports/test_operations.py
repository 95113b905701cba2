import json
from datetime import date

import pytest

from absa_bridge.actors import SYSTEM, Actor, Role
from absa_bridge.errors import BridgeError
from absa_bridge.operations.audit import verify_audit
from absa_bridge.operations.reports import write_report
from tests.reconciliation.scenarios import tamper
from tests.support.office import payment, profile

FIRST, LAST = date(2027, 2, 1), date(2027, 2, 28)


def viewer(*profiles):
    return Actor("viewer", frozenset({Role.VIEWER}), frozenset(profiles) or None)


@pytest.fixture
def office(sqlite_office):
    office = sqlite_office
    office.pay(payment("A"))
    with office.bridge().ledger.write(SYSTEM) as tx:
        tx.record_action("payouts paid", "by phone", "An action that belongs to no profile")
    office.add_bank("07002", "other-bank")
    other = office.settings["profiles"]["other"] = profile("07002", "other-bank")
    other["accounts"]["operating"]["account_number"] = "4034186662"
    other["services"]["eft"]["user_code"], other["services"]["debit_order"]["user_code"] = "L101", "L202"
    return office


def test_a_limited_viewer_gets_a_report_on_their_profile_alone(office):
    def sections(actor):
        path = office.folder / "report.json"
        write_report(office.bridge(), actor, FIRST, LAST, path)
        return {key for key, rows in json.loads(path.read_text()).items() if rows and isinstance(rows, list)}

    assert {"bridge", "actions"} <= sections(viewer())
    assert "bridge" in sections(viewer("main"))
    assert sections(viewer("other")) == set()


def test_each_refused_report_has_its_code(office):
    for code, actor, last, name, of in [
        ("role_needed", Actor("nobody"), LAST, "r.csv", None),
        ("other_profile", viewer("other"), LAST, "r.csv", "main"),
        ("other_profile", viewer("other", "main"), LAST, "r.csv", None),
        ("report_format", viewer(), LAST, "r.pdf", None),
        ("period_reversed", viewer(), date(2027, 1, 1), "r.csv", None),
        ("report_unwritable", viewer(), LAST, "missing/r.csv", None),
    ]:
        with pytest.raises(BridgeError) as refusal:
            write_report(office.bridge(), actor, FIRST, last, office.folder / name, of)
        assert refusal.value.code == code


def test_a_limited_viewer_learns_that_the_audit_failed_but_not_where(office):
    assert verify_audit(office.bridge(), viewer("other")).problems == []
    tamper(office, "UPDATE payments SET amount_cents = 1")
    (problem,) = verify_audit(office.bridge(), viewer("other")).problems
    in_full = verify_audit(office.bridge(), viewer()).problems
    assert in_full
    assert problem not in in_full
