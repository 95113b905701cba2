"""Plays the month, and then serves the console while the runs and the banks go on beside it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from absa_bridge.api import app as rest
from absa_bridge.clock import clock_for
from absa_bridge.commands.common import print_table, progress, say
from absa_bridge.commands.demo.console.companies import USERS
from absa_bridge.commands.demo.console.month import Month, write_files_to_upload
from absa_bridge.commands.demo.console.site import Site, installed
from absa_bridge.commands.demo.installation import clear
from absa_bridge.console.app import create_app

HOST = "127.0.0.1"
SECONDS_BETWEEN_RUNS = 1
TO_TRY = {
    "clerk": "Import a file, collect an unpaid again",
    "approver": "Review the creditors: one supplier's account has changed",
    "operator": "Read the bank's files, deal with what needs attention",
    "viewer": "See the cash, reconcile the month, verify the audit trail",
    "admin": "Manage users and keys",
}


def serve(folder: Path, port: int) -> None:
    now = clock_for(rehearsal=True)()
    # First, so that a second demo on this port stops before it empties the folder of the first.
    with rest.listen(HOST, port) as listener:
        clear(folder)
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        say("Making up a month of payments for two companies...")
        with installed(folder.absolute(), url, now) as site:
            with _quietly(), progress("The month") as on_progress:
                Month(site, site.bridge.calendar.business_day_from(now.date())).play(on_progress)
            app = create_app(site.bridge)
            _welcome(site, url)
            with _running(site):
                rest.serve_on(app, listener)


def _welcome(site: Site, url: str) -> None:
    good, bad = write_files_to_upload(site.folder)
    say(f"\nOpen {url} and sign in as one of these:\n")
    rows = [(role, name, site.passwords[name], TO_TRY[role]) for name, role in USERS.items()]
    print_table(["Role", "User name", "Password", "To try"], rows)
    say(
        f"The clerk can import these with the layout outeniqua-creditors:\n  {good}\n  {bad}\n"
        "Once the approver has approved them, the simulated bank answers within seconds.\n"
        f"The demo's clock stays in the morning of {site.clock():%A %d %B}, so that the bank is open.\n"
    )


@contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def _running(site: Site) -> Iterator[None]:
    def run() -> None:
        while not site.bridge.stopping.wait(SECONDS_BETWEEN_RUNS):
            site.answer()
            for bank in site.banks.values():
                if bank.state.returns:
                    bank.send_output()
            site.run()

    site.clock.start()
    thread = threading.Thread(target=run, name="runs")
    thread.start()
    try:
        yield
    finally:
        site.bridge.stopping.set()
        thread.join()
