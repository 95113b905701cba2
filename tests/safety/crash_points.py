"""Finds a job's durable steps by watching the calls that make them. The product has no switch for this."""

import os
import shutil
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from sqlalchemy import Connection

from absa_bridge.ledger.archive import SCRATCH


class Point(NamedTuple):
    """The moment "before" or "after" a step."""

    when: str
    step: str

    def __str__(self):
        return f"{self.when} {self.step}"


def _file(path):
    """Such as "INPUT.ids in the archive". None for a scratch file, which nothing ever reads again."""
    path = Path(path)
    if path.parent.name == SCRATCH:
        return None
    kind = path.name.lstrip(".").partition(".")[0] + (path.suffix if path.suffix in (".ids", ".part") else "")
    return f"{kind} in the " + {"in": "outbox", "out": "inbox"}.get(path.parent.name, "archive")


_CALLS = [
    (Connection, "commit", "commit", lambda connection: "the ledger"),
    (os, "replace", "name", lambda source, target: _file(target)),
    (os, "rename", "name", lambda source, target: _file(target)),
    (os, "unlink", "remove", _file),
    (shutil, "copyfileobj", "fill", lambda source, target: _file(target.name)),
]


@contextmanager
def watching_steps(on_point):
    """Calls `on_point` before and after each commit, and each file's filling, naming and removal."""

    def watched(call, verb, subject_of):
        def step(*arguments):
            subject = subject_of(*arguments)
            if subject is None:
                return call(*arguments)
            on_point(Point("before", f"{verb} {subject}"))
            call(*arguments)
            if verb == "fill":
                arguments[1].flush()
            on_point(Point("after", f"{verb} {subject}"))
            return None

        return step

    with ExitStack() as stack:
        for owner, name, verb, subject_of in _CALLS:
            stack.enter_context(patch.object(owner, name, watched(getattr(owner, name), verb, subject_of)))
        yield


class _Death(BaseException):
    pass


@contextmanager
def dying_after(count):
    """A quick stand-in for SIGKILL: the block passes `count` points and makes no durable step after that.

    Gives the points that it came to. If it died, there are more than `count`.
    """
    points = []

    def on_point(point):
        if len(points) <= count:
            points.append(point)
        if len(points) > count:
            raise _Death

    with suppress(_Death), watching_steps(on_point):
        yield points
