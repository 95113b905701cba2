"""`simulate`."""

import signal
import threading
import time
from pathlib import Path
from typing import Annotated

import typer

from absa_bridge.commands import common
from absa_bridge.commands.common import read_settings, say
from absa_bridge.errors import Refused
from absa_bridge.money import minor_units

app = typer.Typer()

Accounts = list[str] | None


@app.command()
def simulate(
    ctx: typer.Context,
    folder: Annotated[Path, typer.Option("--dir", metavar="DIR", help="Its files, keys and memory.")] = Path(
        "bank"
    ),
    port: Annotated[int, typer.Option(min=0, max=65535, help="Of its SFTP server, on loopback.")] = 2222,
    behaviour: Annotated[
        list[str] | None,
        typer.Option("--server", metavar="BEHAVIOUR", help="Of its SFTP server, such as takes-on-close."),
    ] = None,
    bad_account: Annotated[Accounts, typer.Option(metavar="NUMBER", help="Reject it in the REPLY.")] = None,
    first_bad_only: Annotated[
        bool, typer.Option("--first-bad-only", help="Name only the first bad account of each set.")
    ] = False,
    unpaid_account: Annotated[
        Accounts,
        typer.Option(metavar="NUMBER[:CODE]", help="Return it with this reason, or as closed (012)."),
    ] = None,
    good_account: Annotated[Accounts, typer.Option(metavar="NUMBER", help="Pay it as usual again.")] = None,
    dispute: Annotated[
        Accounts,
        typer.Option(metavar="NUMBER[:CODE]", help="Return its last debit order now, as disputed (030)."),
    ] = None,
    wrong_holder: Annotated[
        Accounts,
        typer.Option(metavar="NUMBER[:CODES]", help="Verify it as another person's, or with these results."),
    ] = None,
    deposit: Annotated[
        Accounts,
        typer.Option(metavar="RAND[:REFERENCE]", help="Pay it into our first account, and send NotifyMe."),
    ] = None,
    reject_files: Annotated[int, typer.Option(min=0, help="Reject the next so many files whole.")] = 0,
    once: Annotated[bool, typer.Option("--once", help="Answer what is waiting, and stop.")] = False,
    end_day: Annotated[
        bool, typer.Option("--end-day", help="Send OUTPUT and STATEMENT too, and stop.")
    ] = False,
    profile: common.Profile = None,
) -> None:
    """Play the bank for a profile in the settings, to rehearse."""
    from absa_bridge.clock import clock_for
    from absa_bridge.simulator.enquiries import WRONG_HOLDER
    from absa_bridge.simulator.folder import bank_in, collect, quirks_named, serving

    quirks = quirks_named(behaviour or [])
    settings = read_settings(ctx)
    if not settings.rehearsal:
        raise Refused(
            "The simulator's answers would pass for the bank's. Use settings with `rehearsal: true`.",
            code="not_a_rehearsal",
        )
    client = settings.profiles[settings.pick_profile(profile)]
    now = clock_for(rehearsal=True)
    bank = bank_in(folder, client.client_code, client.client_name, client.mode, now=now)
    if pgp := client.transport.pgp:
        from absa_bridge.simulator.pgp import bank_pgp

        bank.pgp = ctx.with_resource(bank_pgp(folder, pgp.key_file, armor=pgp.armor))
    for account in client.accounts.values():
        # Only once, so that a wrong branch in the settings can be rehearsed later.
        if account.account_number.lstrip("0") not in bank.state.accounts:
            bank.open_account(account.branch_code, account.account_number, 100_000_000)
    for number in bad_account or []:
        bank.refuse_account(number)
    for given in unpaid_account or []:
        bank.always_unpaid(*_with_reason(given, "012"))
    for given in wrong_holder or []:
        bank.answer_enquiries(*_with_reason(given, WRONG_HOLDER))
    for number in good_account or []:
        bank.clear_account(number)
    for given in dispute or []:
        bank.dispute(*_with_reason(given, "030"))
    bank.reject_next(reject_files)
    bank.name_first_bad_account(first_bad_only)
    if deposit:
        if not client.accounts:
            raise Refused("The profile has no account to pay a deposit into.", code="no_account")
        own = next(iter(client.accounts.values())).account_number
        for amount, reference in (_with_reason(given, "DEPOSIT") for given in deposit):
            bank.deposit(own, minor_units(amount, "ZAR", 2), reference)
        _report([bank.send_notify_me()])

    if once or end_day:
        _report(bank.process() + bank.send_answers())
        _report([bank.send_output(), bank.send_statement(now().date())] if end_day else [])
        return
    stopping = threading.Event()
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: stopping.set())
    with serving(folder, port, quirks) as server:
        keys = f"key_file: {folder.absolute()}/client_key, known_hosts: {folder.absolute()}/known_hosts"
        say(
            f"The simulated bank is open until Ctrl-C. Use {folder}/in and {folder}/out, or\n"
            f"  transport: {{kind: sftp, host: {server.host}, port: {server.port}, user: {server.user},\n"
            f"              {keys}, outbox: in, inbox: out}}"
        )
        if "password-then-key" in quirks:
            say(f"Add `password_env`, and put this password in that variable: {server.password}")
        while not stopping.is_set():
            _report(collect(server, bank) + bank.send_answers())
            time.sleep(0.1)


def _with_reason(given: str, default: str) -> tuple[str, str]:
    number, colon, reason = given.partition(":")
    return number, reason if colon else default


def _report(written: list[Path]) -> None:
    for path in written:
        say(f"Wrote {path}")
