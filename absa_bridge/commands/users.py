"""`users`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.actors import Role
from absa_bridge.commands.common import (
    NEEDS_ATTENTION,
    AsJson,
    Profiles,
    ask_password,
    open_as,
    print_json,
    print_table,
    say,
    timestamp,
)
from absa_bridge.errors import InvalidInput
from absa_bridge.operations import users as operations

if TYPE_CHECKING:
    from absa_bridge.operations.users import Changed

app = typer.Typer()
users = typer.Typer(no_args_is_help=True, help="People, their roles and their passwords.")
app.add_typer(users, name="users")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Letter case does not count.")]
Number = Annotated[int, typer.Argument(metavar="NUMBER", help="As `users waiting` gives it.")]
ROLE = typer.Option("--role", case_sensitive=False, help="Repeat it for several.")
FromStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the new password from standard input, and do not ask.")
]


@users.command()
def add(
    ctx: typer.Context,
    name: Name,
    roles: Annotated[list[Role], ROLE],
    profiles: Profiles = None,
    from_stdin: FromStdin = False,
) -> None:
    """Add a user."""
    _report(operations.add_user(*open_as(ctx), name, roles, profiles, _new_password(name, from_stdin)))


@users.command("list")
def list_(ctx: typer.Context, as_json: AsJson = False) -> None:
    """The users, with their roles and profiles."""
    found = operations.list_users(*open_as(ctx))
    if as_json:
        print_json([user._asdict() for user in found])
    elif found:
        rows = (
            (
                one.name,
                ", ".join(one.roles),
                ", ".join(one.profiles or ["all"]),
                ", ".join(one.password_known_to),
            )
            if one.sealed
            else (one.name, "none: it does not match its seal", "", "")
            for one in found
        )
        print_table(["Name", "Roles", "Profiles", "Password set by"], rows)
    else:
        say("There are no users. `absa-bridge users add NAME --role clerk` adds one.")


@users.command()
def change(
    ctx: typer.Context,
    name: Name,
    roles: Annotated[list[Role] | None, ROLE] = None,
    profiles: Profiles = None,
    all_profiles: Annotated[bool, typer.Option("--all-profiles", help="Lift the limit to profiles.")] = False,
) -> None:
    """Replace a user's roles, profiles or both."""
    if profiles and all_profiles:
        raise typer.BadParameter("give --profile or --all-profiles, and not both.")
    if not (roles or profiles or all_profiles):
        raise typer.BadParameter("give --role, --profile or --all-profiles.")
    given = [] if all_profiles else profiles or None
    _report(operations.change_user(*open_as(ctx), name, roles or None, given))


@users.command()
def remove(ctx: typer.Context, name: Name) -> None:
    """Shut a user out, at once. The audit trail keeps the name."""
    _report(operations.remove_user(*open_as(ctx), name))


@users.command()
def password(ctx: typer.Context, name: Name, from_stdin: FromStdin = False) -> None:
    """Set a password. Anyone may set their own."""
    _report(operations.set_password(*open_as(ctx), name, _new_password(name, from_stdin)))


@users.command("remove-codes")
def remove_codes(ctx: typer.Context, name: Name) -> None:
    """Remove the one-time codes of a user who has lost their phone."""
    _report(operations.remove_codes(*open_as(ctx), name))


@users.command()
def waiting(ctx: typer.Context, as_json: AsJson = False) -> None:
    """The changes that wait for a second admin."""
    found = operations.waiting_changes(*open_as(ctx))
    if as_json:
        print_json([one._asdict() | {"at": timestamp(one.at)} for one in found])
    elif found:
        rows = (
            (
                one.number,
                one.text,
                one.proposed_by,
                f"{one.at:%Y-%m-%d %H:%M}",
                ", ".join(one.password_known_to),
            )
            for one in found
        )
        print_table(["Number", "Change", "Asked by", "At", "Password set by"], rows, right=["Number"])
    else:
        say("No change waits for a second admin.")


@users.command()
def confirm(ctx: typer.Context, number: Number) -> None:
    """Make a change that another admin asked for."""
    _report(operations.confirm_change(*open_as(ctx), number))


@users.command()
def decline(ctx: typer.Context, number: Number) -> None:
    """Drop a change that waits."""
    _report(operations.decline_change(*open_as(ctx), number))


def _new_password(name: str, from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    otherwise = "Give it with --password-stdin."
    typed = ask_password(f"New password for {name}", otherwise)
    if typed != ask_password("The same again", otherwise):
        raise InvalidInput("The two passwords differ. Nothing was changed.", code="passwords_differ")
    return typed


def _report(changed: "Changed") -> None:
    say(f"{changed.text}.")
    if changed.waiting:
        say(f"Nothing has changed yet, because {changed.waiting.why}.")
        say(f"  Another admin confirms it: absa-bridge --user NAME users confirm {changed.waiting.number}")
        raise typer.Exit(NEEDS_ATTENTION)
