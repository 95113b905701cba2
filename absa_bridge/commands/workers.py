"""`beat` and `worker`."""

import logging
import os
import socket
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from absa_bridge.commands.common import read_settings, say
from absa_bridge.errors import DEBUG_VARIABLE, InvalidInput

if TYPE_CHECKING:
    from celery import Celery

app = typer.Typer()

LOG_FORMAT = "%(asctime)s %(message)s"


def _celery(ctx: typer.Context) -> "Celery":
    if not find_spec("celery"):
        raise InvalidInput(f'`{ctx.info_name}` needs the extra "celery": pip install ".[celery]"')
    from absa_bridge.jobs.celery_app import make_app

    for handler in logging.getLogger("absa_bridge").handlers:
        handler.setFormatter(logging.Formatter(LOG_FORMAT, "%Y-%m-%d %H:%M:%S"))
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
