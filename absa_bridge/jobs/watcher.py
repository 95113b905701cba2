"""Runs the jobs for as long as it lives. Each has a thread, so that a slow one delays no other."""

import logging
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.exchange.input_builder import is_anything_due
from absa_bridge.exchange.job import poll_every
from absa_bridge.jobs.job_list import Job, Runner, jobs_for
from absa_bridge.jobs.runner import run_job
from absa_bridge.operations.profiles import visible_profiles
from absa_bridge.settings.profiles import FolderTransport

TICK_SECONDS = 0.5
# Not opening or reading, or our own look at an unfinished file would wake us again.
WRITES = [events.FileCreatedEvent, events.FileMovedEvent, events.FileClosedEvent, events.FileModifiedEvent]

log = logging.getLogger(__name__)


class Watcher:
    def __init__(self, bridge: Bridge, actor: Actor, profile: str | None = None) -> None:
        actor.require(Right.OPERATE)
        self.bridge = bridge
        self.observer = Observer()
        self.workers = [
            _Exchanger(bridge, job, job.profile, self.observer).worker
            if job.profile
            else _Worker(bridge, job)
            for job in jobs_for(Runner.WATCH, bridge, visible_profiles(bridge, actor, profile))
            if actor.sees(job.profile)
        ]

    def run_until_signalled(self) -> None:
        """SIGTERM or Ctrl-C lets each job finish its step. A second ends it at once, safely too."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        self.observer.start()
        for worker in self.workers:
            worker.start()
        log.info("Watching. SIGTERM or Ctrl-C stops.")
        while not self.bridge.stopping.is_set():
            time.sleep(0.1)
        for worker in self.workers:
            worker.wake.set()
        for worker in self.workers:
            worker.join()
        self.observer.stop()
        log.info("Stopped.")

    def _on_signal(self, number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        self.bridge.stopping.set()


class _Worker(threading.Thread):
    def __init__(self, bridge: Bridge, job: Job) -> None:
        super().__init__(name=job.label)
        self.bridge, self.job = bridge, job
        self.wake = threading.Event()

    def run(self) -> None:
        poll = self.bridge.settings.watch.poll.total_seconds()
        failure = None
        while not self.bridge.stopping.is_set():
            self.wake.clear()
            before, failure = failure, run_job(self.bridge, self.job)
            # An outage is logged when it starts and when it ends, not at every try.
            if failure and failure != before:
                log.error("%s: %s", self.name, failure)
            elif before and not failure:
                log.info("%s: working again.", self.name)
            if not self.bridge.stopping.is_set():
                self.wake.wait(poll if failure or self.job.only_at_polls else TICK_SECONDS)


class _Exchanger(events.FileSystemEventHandler):
    """Runs one profile's exchange when a file arrives, when a payment is due, and at every poll."""

    def __init__(self, bridge: Bridge, job: Job, name: str, observer: BaseObserver) -> None:
        self.bridge, self.name, self.observer = bridge, name, observer
        self.exchange = job.work
        self.worker = _Worker(bridge, job._replace(work=self._tick))
        self._next_poll = 0.0
        self._arrived = False
        self._watched: tuple[int, ObservedWatch] | None = None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        # Only a reason to look: what is there, and whether it is whole, is for the exchange to find.
        self._arrived = True
        self.worker.wake.set()

    def _tick(self) -> bool:
        transport = self.bridge.settings.profiles[self.name].transport
        if isinstance(transport, FolderTransport):
            self._follow(transport.inbox)
        if self._arrived or time.monotonic() >= self._next_poll or is_anything_due(self.bridge, self.name):
            self._arrived = False
            # If it fails, or another job has the profile, the next tick tries again.
            self._next_poll = 0.0
            if self.exchange():
                self._next_poll = time.monotonic() + poll_every(self.bridge, self.name).total_seconds()
                return True
        return False

    def _follow(self, inbox: Path) -> None:
        """A folder that was mounted or made anew needs a new watch. Without one, the poll finds files."""
        with suppress(OSError):
            inode = inbox.stat().st_ino
            if self._watched and self._watched[0] == inode:
                return
            if self._watched:
                with suppress(KeyError):
                    self.observer.unschedule(self._watched[1])
            self._watched = None
            self._watched = (inode, self.observer.schedule(self, str(inbox), event_filter=WRITES))
