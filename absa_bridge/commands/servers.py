"""`serve`, `consume` and `keys`."""

import time
from typing import Annotated, Literal

import typer

from absa_bridge.commands.common import AsJson, complain, open_bridge, print_json, print_table, say

app = typer.Typer()
keys = typer.Typer(no_args_is_help=True, help="Keys for the REST API.")
app.add_typer(keys, name="keys")

KeyName = Annotated[str, typer.Argument(metavar="NAME", help="It goes into the audit trail.")]


@app.command()
def serve(
    ctx: typer.Context,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Take requests over REST until stopped. `run` or `watch` sends them."""
    from absa_bridge.extras import require

    require("rest", "`serve`")
    from absa_bridge.api import app as rest

    rest.serve(rest.create_app(open_bridge(ctx)), host, port)


@app.command()
def consume(ctx: typer.Context) -> None:
    """Take requests from Kafka, and deliver events, until stopped. `run` or `watch` sends the payments."""
    from absa_bridge.extras import require

    require("kafka", "`consume`")
    from absa_bridge.messaging.kafka_consumer import consume_until_signalled

    consume_until_signalled(open_bridge(ctx))


@keys.command()
def create(
    ctx: typer.Context,
    name: KeyName,
    role: Annotated[Literal["submit", "read"], typer.Option(case_sensitive=False, help="submit reads too.")],
) -> None:
    """Make a key and print it, once."""
    from absa_bridge.access.api_keys import create_key

    with open_bridge(ctx).ledger.write() as tx:
        key = create_key(tx, name, role)
    say(key)
    complain("Keep this key: it cannot be shown again.")


@keys.command("list")
def list_(ctx: typer.Context, as_json: AsJson = False) -> None:
    """The keys' names and roles."""
    from absa_bridge.access.api_keys import list_keys

    with open_bridge(ctx).ledger.read() as conn:
        found = list_keys(conn)
    if as_json:
        print_json(found)
    elif found:
        print_table(["Name", "Role", "Created", "Revoked"], (list(key.values()) for key in found))
    else:
        say("There are no keys. `absa-bridge keys create NAME --role submit` makes one.")


@keys.command()
def revoke(ctx: typer.Context, name: KeyName) -> None:
    """Stop a key from working, at once."""
    from absa_bridge.access.api_keys import TRUST_SECONDS, revoke_key

    with open_bridge(ctx).ledger.write() as tx:
        revoke_key(tx, name)
    time.sleep(TRUST_SECONDS)
    say(f"Revoked the key {name}.")
