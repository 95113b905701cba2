import pytest

from absa_bridge.actors import SYSTEM, Actor, Role
from absa_bridge.errors import BridgeError
from absa_bridge.jobs.job_list import Job
from absa_bridge.jobs.runner import run_job, run_pass
from absa_bridge.ledger.job_health import health_of
from absa_bridge.operations import keys
from absa_bridge.operations.attention import open_items, resolve_items
from absa_bridge.operations.setup import back_up_ledger
from absa_bridge.operations.status import overview, preview_run
from tests.support.office import payment, profile

OPERATOR = Actor("olga", frozenset([Role.OPERATOR]))


def fail():
    raise BridgeError("It is\0down.", code="down")


def health(bridge):
    with bridge.ledger.read() as conn:
        return health_of(conn, "job")


def refusal(operation, *arguments):
    with pytest.raises(BridgeError) as caught:
        operation(*arguments)
    return caught.value.code


@pytest.mark.both_databases
def test_a_job_is_failing_from_its_first_error_until_it_works(office):
    office("run", exit=0)
    start = office.now.isoformat()
    office.outbox.rename(office.folder / "away")
    for _ in range(2):
        office.wait(minutes=1)
        office("run", exit=1)
    job = office.json("status")["jobs"]["exchange main"]
    assert [job[key][11:16] for key in ("failing_since", "failed_at")] == ["09:01", "09:02"]
    assert job["succeeded_at"] == start
    assert "bank/in" in job["error"]

    (office.folder / "away").rename(office.outbox)
    office("run", exit=0)
    mended = {"succeeded_at": office.now.isoformat(), "failing_since": None}
    assert office.json("status")["jobs"]["exchange main"] == job | mended


@pytest.mark.parametrize("work", [fail, lambda: None])
def test_the_same_outcome_again_is_written_only_now_and_then(sqlite_office, work):
    bridge = sqlite_office.bridge()
    run_job(bridge, Job("job", work))
    first = health(bridge)
    sqlite_office.wait(seconds=29)
    run_job(bridge, Job("job", work))
    assert health(bridge) == first
    sqlite_office.wait(seconds=1)
    run_job(bridge, Job("job", work))
    assert sqlite_office.now in health(bridge)


@pytest.mark.both_databases
def test_a_job_that_did_not_try_is_still_failing(office):
    bridge = office.bridge()
    run_job(bridge, Job("job", fail))
    run_job(bridge, Job("job", lambda: False))
    assert health(bridge) == ("job", None, office.now, office.now, "It is?down.", "down")


def test_an_operator_may_run_and_the_steps_are_the_systems(sqlite_office):
    sqlite_office.queue(payment("P1"))
    bridge = sqlite_office.bridge()
    assert refusal(run_pass, bridge, Actor("carl", frozenset([Role.CLERK]))) == "role_needed"
    assert sqlite_office.statuses() == {"P1": "pending"}
    assert run_pass(bridge, OPERATOR).worked
    sent = sqlite_office.payment("P1")
    assert sent["status"] == "submitted"
    assert {entry["actor"] for entry in sent["history"][1:]} == {SYSTEM.name}


def test_an_actor_who_is_limited_to_a_profile_neither_sees_nor_touches_another(sqlite_office):
    office = sqlite_office
    office.queue(payment("P1"))
    office.queue(payment("TWIN", reference="P1"), exit=(0, 3))
    office.settings["profiles"]["other"] = profile("07002", "other")
    office.add_bank("07002", "other")
    bridge = office.bridge()
    limited = Actor("lee", frozenset(Role), frozenset(["other"]))
    (held,) = open_items(bridge, OPERATOR)

    assert run_pass(bridge, limited).worked
    assert office.statuses()["P1"] == "pending"
    seen = overview(bridge, limited)
    assert (sum(seen.payments.values()), seen.attention, list(seen.profiles)) == (0, [], ["other"])
    assert [job.name for job in seen.jobs] == ["exchange other"]
    assert [one.profile for one in preview_run(bridge, limited)] == ["other"]
    assert refusal(resolve_items, bridge, limited, [held.id], "why") == "no_such_item"
    assert refusal(run_pass, bridge, limited, "main") == "other_profile"
    assert refusal(back_up_ledger, bridge, limited, office.folder / "copy") == "other_profile"
    assert refusal(keys.create_key, bridge, limited, "erp", "read") == "other_profile"
    assert refusal(keys.list_keys, bridge, OPERATOR) == "role_needed"
