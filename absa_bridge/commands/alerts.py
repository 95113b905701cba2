"""`alerts`."""

import typer

from absa_bridge.commands.common import complain, open_as, say

app = typer.Typer()
alerts = typer.Typer(no_args_is_help=True, help="Messages to people when something needs attention.")
app.add_typer(alerts, name="alerts")


@alerts.command()
def test(ctx: typer.Context) -> None:
    """Send a test message to each receiver of alerts."""
    from absa_bridge.messaging.alerts import send_test_alerts

    failures = send_test_alerts(*open_as(ctx))
    for variable, failure in failures.items():
        if failure:
            complain(failure)
        else:
            say(f"Sent a test alert to {variable}.")
    if any(failures.values()):
        raise typer.Exit(1)
