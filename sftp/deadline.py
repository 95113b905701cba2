"""A deadline for calls that have none of their own.

paramiko waits for ever for a subsystem to open, and for room in a full TCP buffer.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Watchdog:
    """While watching, calls `abort` from another thread once `timeout` seconds pass without progress."""

    def __init__(self, timeout: float, abort: Callable[[], None]) -> None:
        self.timeout = timeout
        self.expired = False
        self._abort = abort
        self._deadline = 0.0
        self._paused = False

    def note_progress(self) -> None:
        self._deadline = time.monotonic() + self.timeout

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()
        self.note_progress()
        thread = threading.Thread(target=self._watch, args=[done], name="sftp-watchdog", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For the caller's own work, which is no silence of the server's."""
        self._paused = True
        try:
            yield
        finally:
            self.note_progress()
            self._paused = False

    def _watch(self, done: threading.Event) -> None:
        while not done.wait(self._deadline - time.monotonic()):
            if self._paused:
                self.note_progress()
            elif time.monotonic() >= self._deadline:
                self.expired = True
                self._abort()
                return
