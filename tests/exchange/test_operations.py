"""Resuming, files of no known kind, and who may do what with files and numbers."""

from dataclasses import replace

import pytest

from absa_bridge.actors import Actor, Role
from absa_bridge.errors import BridgeError
from absa_bridge.exchange import file_kinds
from absa_bridge.formats.identification import unrecognised
from absa_bridge.ledger.statuses import FileState
from absa_bridge.operations import bank_files, in_flight, numbers, recovery
from tests.support.answers import accepted, answer, take_input
from tests.support.office import payment

WHY = ("--reason", "the bank has confirmed")


def send(office):
    office.queue(payment("P1"))
    office("run", exit=0)
    return take_input(office)


def test_resume_lifts_a_halt_and_leaves_the_numbers_and_the_holds(office):
    answer(office, send(office), accepted(1), whole="REJECTED", code="00006")
    (halt,) = [item for item in office.attention() if item["kind"] == "halt"]
    assert halt["actions"][0]["operation"] == "resume"
    office("resume", *WHY, exit=0)
    assert [item["kind"] for item in office.attention()] == ["held"]
    assert (office.numbers(), office.statuses()) == ((0, 0, 0), {"P1": "held"})
    assert "not halted" in office("resume", *WHY, exit=0).stdout


def test_resume_waits_for_the_file_in_flight(office):
    send(office)
    office("recover", *WHY)
    assert office.refusal("resume", *WHY) == "in_flight"


def test_file_of_no_known_kind_is_kept_and_applies_once_its_kind_is_known(office, monkeypatch):
    answer(office, send(office), accepted(1))
    (reply,) = office.bridge().archive.root.glob("main/*/REPLY.*")
    header = reply.read_text().splitlines()[0]
    (office.inbox / "OTHER").write_text("\r\n".join([header, "040L", "041L", "049L", "999L000000005", ""]))
    office("run", exit=3)
    (item,) = office.attention()
    number = item["subject"]["file"]
    assert (item["kind"], item["actions"][0]["command"]) == ("bank_file", f"absa-bridge files apply {number}")

    kind = file_kinds.FileKind(
        lambda file: replace(unrecognised(file), type="mandates") if file.second[:3] == "040" else None,
        explain=None,
        apply=lambda *arguments: file_kinds.Applied(FileState.APPLIED, f"{len(list(arguments[-1]))} records"),
    )
    monkeypatch.setitem(file_kinds.KINDS, "mandates", kind)
    assert "5 records" in office("files", "apply", number, exit=0).stdout
    assert office.attention() == []


@pytest.mark.parametrize(
    ("actor", "codes"),
    [
        (Actor("vera", frozenset({Role.VIEWER})), {"role_needed"}),
        (Actor("otto", frozenset({Role.OPERATOR}), frozenset({"other"})), {"other_profile", "no_file"}),
    ],
)
def test_only_an_operator_of_the_profile_changes_its_files_or_numbers(office, actor, codes):
    send(office)
    bridge = office.bridge()
    (sent,) = bridge.archive.root.glob("main/*/INPUT.*.ids")
    sent = sent.with_suffix("")
    changes = (numbers.set_numbers, numbers.resume, recovery.recover)
    settling = (in_flight.resend, in_flight.give_up, in_flight.take_as_accepted)
    calls = [(operation, "main", "why") for operation in changes + settling]
    calls += [(recovery.adopt, sent), (bank_files.apply_path, sent, "main"), (bank_files.apply_again, 1)]
    for operation, *arguments in calls:
        with pytest.raises(BridgeError) as refusal:
            operation(bridge, actor, *arguments)
        assert refusal.value.code in codes
    seen = int(actor.sees("main"))
    assert len(bank_files.list_files(bridge, actor)) == len(numbers.show_numbers(bridge, actor)) == seen
