"""`serve`, `consume`, `beat` and `worker`."""

import logging
import os
import socket
from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.commands.common import log_with_times, open_bridge, read_settings, say
from absa_bridge.errors import DEBUG_VARIABLE
from absa_bridge.extras import require

if TYPE_CHECKING:
    from celery import Celery

app = typer.Typer()


@app.command()
def serve(
    ctx: typer.Context,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
) -> None:
    """Serve the web console and the REST API until stopped. `run` or `watch` sends the payments."""
    require("rest", "`serve`")
    from absa_bridge.api import app as rest
    from absa_bridge.console.app import create_app

    rest.serve(create_app(open_bridge(ctx)), host, port)


@app.command()
def consume(ctx: typer.Context) -> None:
    """Take requests from Kafka, and deliver events, until stopped. `run` or `watch` sends the payments."""
    require("kafka", "`consume`")
    from absa_bridge.messaging.kafka_consumer import consume_until_signalled

    consume_until_signalled(open_bridge(ctx))


def _celery(ctx: typer.Context) -> "Celery":
    require("celery", f"`{ctx.info_name}`")
    from absa_bridge.jobs.celery_app import make_app

    log_with_times()
    if not os.environ.get(DEBUG_VARIABLE):
        for name in ("celery.beat", "celery.worker.consumer.consumer", "celery.worker.request"):
            logging.getLogger(name).addFilter(_first_line_only)
    return make_app(read_settings(ctx))


def _first_line_only(record: logging.LogRecord) -> bool:
    """While the broker is down, Celery would print two tracebacks for every task that it cannot send."""
    record.msg, record.args, record.exc_info = record.getMessage().partition("\n")[0], (), None
    return True


@app.command()
def beat(ctx: typer.Context) -> None:
    """Schedule the jobs for Celery's workers, until stopped. One is enough, and a second does no harm."""
    celery = _celery(ctx)
    say("Scheduling. SIGTERM or Ctrl-C stops.")
    celery.Beat(loglevel="WARNING", quiet=True).run()


@app.command()
def worker(
    ctx: typer.Context,
    concurrency: Annotated[int, typer.Option(min=1, max=64, help="How many jobs it runs at once.")] = 4,
) -> None:
    """Run the jobs that `beat` schedules, until stopped. Start as many as you like, on any machines."""
    quiet = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
    name = f"worker-{os.getpid()}@{socket.gethostname()}"
    process = _celery(ctx).Worker(hostname=name, concurrency=concurrency, loglevel="WARNING", **quiet)
    say("Working. SIGTERM or Ctrl-C stops, once the jobs under way have ended.")
    process.start()
    raise typer.Exit(1 if process.exitcode else 0)
