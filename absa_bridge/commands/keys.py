"""`keys`."""

from typing import Annotated, Literal

import typer

from absa_bridge.commands.common import (
    AsJson,
    Profiles,
    complain,
    open_as,
    print_json,
    print_table,
    say,
    timestamp,
)

app = typer.Typer()
keys = typer.Typer(no_args_is_help=True, help="Keys for the REST API.")
app.add_typer(keys, name="keys")

KeyName = Annotated[str, typer.Argument(metavar="NAME", help="It goes into the audit trail.")]


@keys.command()
def create(
    ctx: typer.Context,
    name: KeyName,
    role: Annotated[Literal["submit", "read"], typer.Option(case_sensitive=False, help="submit reads too.")],
    profiles: Profiles = None,
) -> None:
    """Make a key and print it, once."""
    from absa_bridge.operations.keys import create_key

    say(create_key(*open_as(ctx), name, role, profiles))
    complain("Keep this key: it cannot be shown again.")


@keys.command("list")
def list_(ctx: typer.Context, as_json: AsJson = False) -> None:
    """The keys' names, roles and profiles."""
    from absa_bridge.operations.keys import list_keys

    found = [
        key._asdict() | {"created_at": timestamp(key.created_at), "revoked_at": timestamp(key.revoked_at)}
        for key in list_keys(*open_as(ctx))
    ]
    if as_json:
        print_json(found)
    elif found:
        rows = (
            (
                key["name"],
                key["role"],
                key["created_at"],
                key["revoked_at"],
                ", ".join(key["profiles"] or ["all"]),
                "" if key["works"] or key["revoked_at"] else "It does not match its seal. Revoke it.",
            )
            for key in found
        )
        print_table(["Name", "Role", "Created", "Revoked", "Profiles", ""], rows)
    else:
        say("There are no keys. `absa-bridge keys create NAME --role submit` makes one.")


@keys.command()
def revoke(ctx: typer.Context, name: KeyName) -> None:
    """Stop a key from working, at once."""
    from absa_bridge.operations.keys import revoke_key

    revoke_key(*open_as(ctx), name)
    say(f"Revoked the key {name}.")
