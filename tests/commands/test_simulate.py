import json
import signal

import yaml

from tests.support.office import payment, wait_until


def test_demo_agrees_with_the_bank_and_leaves_a_folder_to_explore(sqlite_office):
    folder = sqlite_office.folder / "demo"
    process = sqlite_office.start("demo", "--dir", folder)
    output, error = process.communicate()
    assert (process.returncode, error) == (0, "")
    assert "sent transmission 9999" in output
    assert "sent transmission 1," in output
    assert output.endswith("absa-bridge demo console\n")
    assert (folder / "report.html").exists()
    sqlite_office.at("2027-02-05 08:00")
    state = json.loads(sqlite_office("--config", folder / "absa-bridge.yaml", "status", "--json").stdout)
    assert (state["payments"]["settled"], state["payments"]["rejected"]) == (12, 1)
    assert [item["kind"] for item in state["attention"]] == ["redirected", "duplicate_on_statement"]
    sqlite_office("--config", folder / "absa-bridge.yaml", "run", exit=3)


def test_demo_leaves_another_folder_alone(sqlite_office):
    assert sqlite_office.refusal("demo", "--dir", sqlite_office.folder) == "folder_not_empty"
    assert sqlite_office.outbox.exists()


def test_simulator_answers_over_the_sftp_that_it_prints(sqlite_office):
    office = sqlite_office
    bank = office.start("simulate", "--dir", office.folder / "bank", "--port", 0, "--bad-account", "666")
    printed = [bank.stdout.readline() for _ in range(3)]
    office.profile.update(yaml.safe_load("".join(printed[1:])))
    office.queue(payment("P1"), payment("P2", account_number="666"))
    wait_until(lambda: office("run") and office.statuses() == {"P1": "accepted", "P2": "rejected"})
    bank.send_signal(signal.SIGTERM)
    assert bank.wait() == 0
    office("simulate", "--dir", office.folder / "bank", "--end-day", exit=0)
    office("apply", *office.inbox.iterdir(), exit=3)
    assert office.attention_kinds() == ["owed"]
    assert office.statuses()["P1"] == "settled"


def test_the_simulators_server_can_take_a_file_as_it_is_closed(sqlite_office):
    office = sqlite_office
    assert office.refusal("simulate", "--server", "sulks") == "no_such_behaviour"
    bank = office.start(
        "simulate", "--dir", office.folder / "bank", "--port", 0, "--server", "takes-on-close"
    )
    office.profile.update(yaml.safe_load("".join([bank.stdout.readline() for _ in range(3)][1:])))
    office.queue(payment("P1"))
    assert "may have sent" in office("run").output
    wait_until(lambda: office("run") and office.statuses() == {"P1": "accepted"})
    bank.send_signal(signal.SIGTERM)
    assert bank.wait() == 0
