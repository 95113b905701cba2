"""Every command, as each role and as a user who is limited to another profile."""

import pytest
import typer

from absa_bridge.actors import Role
from absa_bridge.commands.app import app
from absa_bridge.commands.table import SHELL_ONLY
from absa_bridge.errors import BridgeError
from absa_bridge.ledger.tables import events
from tests.access.editing import rows
from tests.support.office import PASSWORD, payment

ALL = " ".join(Role)
DAY = "--from 2027-02-03 --to 2027-02-03"
WHY = "--reason why"
# The command, then its arguments and the roles that may use it. `main` has the ids that start with MAIN.
COMMANDS = {
    "import": ("{csv} --profile main", "clerk"),
    "status": ("", ALL),
    "resolve": (f"{{item}} {WHY}", "operator"),
    "unpaids": (DAY, ALL),
    "receipts": ("", ALL),
    "forecast": ("", ALL),
    "journal": (f"{DAY} --out {{out}}.csv", ALL),
    "report": (f"{DAY} --out {{out}}.json", ALL),
    "audit verify": ("", ALL),
    "audit export": (f"{DAY} --out {{out}}", ALL),
    "audit trail": ("", ALL),
    "list": ("", ALL),
    "show": ("MAIN-1", ALL),
    "proof": ("MAIN-1 --out {out}.pdf", ALL),
    "hold": (f"MAIN-2 {WHY}", "clerk"),
    "release": (f"MAIN-3 {WHY}", "approver"),
    "cancel": (f"MAIN-2 {WHY}", "clerk"),
    "retry": (f"MAIN-1 {WHY}", "clerk"),
    "reschedule": (f"--request MAIN-later --date 2027-02-05 {WHY}", "clerk"),
    "correct": (f"MAIN-2 --amount 1 {WHY}", "clerk"),
    "write-off": (f"MAIN-1 {WHY}", "operator"),
    "verify add": ("{csv} --profile main", "clerk"),
    "verify list": ("", ALL),
    "verify give-up": (f"X {WHY}", "clerk"),
    "stops list": ("", ALL),
    "stops add": (f"62000000009 {WHY}", "clerk"),
    "stops remove": (f"62000000009 {WHY}", "approver"),
    "requests": ("", ALL),
    "requests show": ("2", ALL),
    "approve": ("2 --total 1", "approver"),
    "decline": (f"2 {WHY}", "approver"),
    "run": ("--profile main", "operator"),
    "watch": ("--profile main", "operator"),
    "files": ("", ALL),
    "files apply": ("2", "operator"),
    "apply": ("{reply}", "operator"),
    "inspect": ("{reply}", ALL),
    "resume": (f"--profile main {WHY}", "operator"),
    "numbers show": ("", ALL),
    "numbers set": (f"--profile main --transmission 9 {WHY}", "operator"),
    "in-flight resend": (f"--profile main {WHY}", "operator"),
    "in-flight accepted": (f"--profile main {WHY}", "operator"),
    "in-flight lost": (f"--profile main {WHY}", "operator"),
    "adopt": ("{input}", "operator"),
    "recover": (f"--profile main {WHY}", "operator"),
    "layouts list": ("", ALL),
    "layouts suggest": ("{csv}", ALL),
    "layouts try": ("{csv} --layout payroll", ALL),
    "doctor": ("", "operator"),
    "alerts test": ("", "operator"),
    "backup": ("{out}", "operator"),
    "users add": ("new --role clerk --profile main --password-stdin", "admin"),
    "users list": ("", "admin"),
    "users change": ("main-clerk --role viewer", "admin"),
    "users remove": ("main-clerk", "admin"),
    "users password": ("main-clerk --password-stdin", "admin"),
    "users remove-codes": ("main-clerk", "admin"),
    "users waiting": ("", "admin"),
    "users confirm": ("1", "admin"),
    "users decline": ("1", "admin"),
    "keys create": ("new --role read --profile main", "admin"),
    "keys list": ("", "admin"),
    "keys revoke": ("MAIN-key", "admin"),
    "envelopes create": ("E --program grant --cycle 1 --date 2027-02-03 --count 1 --total 1", "clerk"),
    "envelopes add": ("E {csv}", "clerk"),
    "envelopes list": ("", ALL),
    "envelopes show": ("E", ALL),
    "envelopes cancel": (f"E {WHY}", "clerk"),
    "envelopes reset": (f"E {WHY}", "operator"),
    "envelopes resolve-again": (f"E {WHY}", "clerk"),
    "envelopes outcome": (f"E not-blocked {WHY}", "operator"),
    "payouts import": ("{csv}", "clerk"),
    "payouts run": ("", "operator"),
    "payouts list": ("", ALL),
    "payouts hold": (f"X {WHY}", "clerk"),
    # Which of the two may depends on who held it.
    "payouts release": (f"X {WHY}", "clerk approver"),
    "payouts cancel": (f"X {WHY}", "clerk"),
    "payouts paid": (f"X --bank-ref B {WHY}", "operator"),
    "payouts not-paid": (f"X {WHY}", "operator"),
}


def every_command(command, path=()):
    if not hasattr(command, "commands") or (path and command.invoke_without_command):
        yield " ".join(path)
    for name in getattr(command, "commands", ()):
        yield from every_command(command.get_command(typer.Context(command), name), (*path, name))


@pytest.fixture
def office(two_profiles):
    office = two_profiles
    office.settings["guards"] = {"payment_limit": 100}
    office("import", office.csv(payment("MAIN-1")), "--profile", "main")
    office.exchange()
    later = {"request": "MAIN-later", "date": "2027-02-04"}
    file = office.csv(payment("MAIN-2", **later), payment("MAIN-3", amount="500", **later))
    office("import", file, "--profile", "main")
    office.add_user("main-clerk", "clerk", profiles=["main"])
    office("keys", "create", "MAIN-key", "--role", "read", "--profile", "main")
    sent, answer = (office.folder / "archive" / one["path"] for one in office.json("files"))
    office.words = {"csv": office.csv(payment("new")), "out": office.folder / "out", "input": sent}
    office.words |= {"reply": answer, "item": office.attention()[0]["id"]}
    return office


def attempt(office, user, command):
    """What it printed, and the code of its refusal if there was one."""
    words = [*command.split(), *COMMANDS[command][0].format_map(office.words).split()]
    result = user(*words, input=PASSWORD, exit=(0, 1, 3))
    error = result.exception
    while error and not isinstance(error, BridgeError):
        error = error.__context__
    return result.output, error and error.code


def test_every_command_is_in_this_table_or_refuses_a_user(sqlite_office):
    assert set(every_command(typer.main.get_command(app))) == {*COMMANDS, *SHELL_ONLY, "seal reset"}
    assert sqlite_office.add_user("thandi", *Role).refusal("seal", "reset", *WHY.split()) == "shell_needed"
    assert {sqlite_office.as_user("anyone").refusal(name) for name in SHELL_ONLY} == {"shell_only"}


def test_no_command_works_with_a_wrong_password(office, monkeypatch):
    monkeypatch.setattr("absa_bridge.operations.sign_in.FREE_TRIES", 1000)
    stranger = office.as_user("main-clerk", "a wrong guess")
    codes = {command: attempt(office, stranger, command)[1] for command in COMMANDS}
    assert codes == dict.fromkeys(COMMANDS, "wrong_password")


@pytest.mark.parametrize("role", Role)
def test_a_role_is_refused_exactly_the_commands_that_are_not_its_own(office, role, monkeypatch):
    monkeypatch.setattr("absa_bridge.jobs.watcher.Watcher.run_until_signalled", lambda self: None)
    user = office.add_user("thandi", role)
    own = [command for command, (_, roles) in COMMANDS.items() if role in roles.split()]
    others = [command for command in COMMANDS if command not in own]
    before = rows(office, events)
    codes = {command: attempt(office, user, command)[1] for command in others}
    assert codes == dict.fromkeys(others, "role_needed")
    assert rows(office, events) == before
    assert [command for command in own if attempt(office, user, command)[1] == "role_needed"] == []


def test_a_user_with_every_role_in_another_profile_neither_sees_nor_touches_this_one(office):
    user = office.add_user("thandi", *Role, profiles=["other"])
    before = rows(office, events)
    # These show only the file that the user brought.
    for command in (one for one in COMMANDS if one not in ("inspect", "layouts suggest")):
        printed, _ = attempt(office, user, command)
        for path in office.folder.glob("out.*"):
            printed += path.read_text()
        for word in COMMANDS[command][0].format_map(office.words).split():
            printed = printed.replace(word, "") if "main" in word.lower() else printed
        assert not [sign for sign in ("MAIN", "main-clerk", "19.99", "500.00", "K101") if sign in printed], (
            command
        )
        assert rows(office, events) == before, command
    assert not office.words["out"].exists()
