"""Runs a command as a real process that stops at each point of `steps.py` until the test lets it go on."""

import gc
import os
import resource
import threading
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

from typer.main import get_command

from absa_bridge.commands.app import app
from absa_bridge.jobs import watcher
from absa_bridge.ledger import database
from absa_bridge.ledger.database import Ledger
from tests.safety.crash_points import Point, watching_steps
from tests.support.forks import FORKS

PATIENCE_SECONDS = 120
TURN_TAKEN, TURN_REFUSED = Point("after", "taking the turn"), Point("after", "being refused the turn")

_COMMAND = get_command(app)


class Ended(NamedTuple):
    status: int
    errors: str


class Process:
    """`point` is where it waits, or None once it has `ended`. `writing`: it is inside a ledger write.

    `sabotage` is a function of `sabotage.py`, which then applies inside the process.
    """

    def __init__(self, office, *arguments, sabotage=nullcontext):
        self._line, theirs = FORKS.Pipe()
        details = (theirs, [str(word) for word in arguments], office.environment(), sabotage)
        self._process = FORKS.Process(target=_main, args=details, daemon=True)
        self._process.start()
        theirs.close()
        self.points = []
        self.ended = None
        self._listen()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._line.close()

    def advance(self, count=1):
        for _ in range(count):
            self._line.send("go")
            self._listen()
        return self.point

    def advance_to(self, point):
        while str(self.point) != point:
            assert self.point, f"it ended with {self.ended} and never came to the point {point}"
            self.advance()

    def finish(self):
        while self.point:
            self.advance()
        return self.ended

    def let_go(self):
        """It runs on at its own pace, and `result` waits for it."""
        self._line.send("free")

    def result(self):
        self._listen()
        return self.ended

    def fill_disk(self):
        """From now on the kernel refuses to write beyond the first few bytes of any file."""
        self._line.send("fill")

    def terminate(self):
        self._process.terminate()

    def kill(self):
        """SIGKILL. Returns the exit status."""
        self._process.kill()
        self._process.join()
        return self._process.exitcode

    def _listen(self):
        assert self._line.poll(PATIENCE_SECONDS), f"the process hangs after {self.points[-1:]}"
        message = self._line.recv()
        if isinstance(message, Ended):
            self.point, self.writing, self.ended = None, False, message
        else:
            self.point, self.writing = message
            self.points.append(self.point)


def points_of(office, *arguments):
    """Lets the command run undisturbed, to count its points."""
    with Process(office, *arguments) as process:
        assert process.finish().status in (0, 3), process.ended
        return process.points


class _Leash:
    """The process's end of the line."""

    def __init__(self, line):
        self.line = line
        self.free = False
        self.thread = threading.local()

    def wait_at(self, point):
        # The watcher's other thread only keeps the books, and must not wait here with the ledger locked.
        if self.free or threading.current_thread().name == "attention":
            return
        self.line.send((point, getattr(self.thread, "writing", False)))
        while (order := self.line.recv()) == "fill":
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        self.free = order == "free"

    @contextmanager
    def on_ledger(self):
        lock, write = Ledger.lock, Ledger.write

        @contextmanager
        def watched_lock(ledger, name, **options):
            with lock(ledger, name, **options) as taken:
                self.wait_at(TURN_TAKEN if taken else TURN_REFUSED)
                yield taken

        @contextmanager
        def watched_write(ledger, *arguments):
            with write(ledger, *arguments) as tx:
                self.thread.writing = True
                yield tx

        with patch.multiple(Ledger, lock=watched_lock, write=watched_write):
            yield

    def on_point(self, point):
        if point == ("after", "commit the ledger"):
            self.thread.writing = False
        self.wait_at(point)


def _main(line, arguments, environment, sabotage):
    # A collection would touch, and so copy, all the memory that the fork shares.
    gc.disable()
    os.environ.update(environment)
    # A write that waits here for the test would seem long, and have more points on one run than on another.
    database.TURN_SECONDS = PATIENCE_SECONDS * 10
    watcher.TICK_SECONDS = 0.02
    leash = _Leash(line)
    with sabotage(), leash.on_ledger(), watching_steps(leash.on_point):
        leash.wait_at(Point("before", "anything"))
        ended = _invoke(arguments)
    line.send(ended)


def _invoke(arguments):
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as errors:
        status = _COMMAND.main(arguments, "absa-bridge", standalone_mode=False)
    return Ended(status or 0, errors.getvalue())
