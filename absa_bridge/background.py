"""Runs a generator in a second process, and so on a second core. Python's threads only take turns."""

import fcntl
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import IO, Any, TypeVar

from absa_bridge.errors import BridgeError

Item = TypeVar("Item")
PIPE_BYTES = 2**20


def pickled(item: object) -> bytes:
    """Of an item without cycles. Remembering every cell of a batch would double the time."""
    stream = BytesIO()
    pickler = pickle.Pickler(stream)
    pickler.fast = True
    pickler.dump(item)
    return stream.getvalue()


@contextmanager
def from_a_process(make: Callable[[], Iterable[Item]]) -> Iterator[Iterator[Item]]:
    """The items of `make()`, or its error. Each is made while the caller works on the one before.

    `make` and its items must be picklable. The process ends with the `with`, or soon after ours does.
    """
    command = [sys.executable, "-P", "-m", __name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # In a session of its own, so that Ctrl-C reaches us alone.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
    ) as process:
        assert process.stdin
        assert process.stdout
        # Only Linux can. With room for a whole item, neither process waits for the other to wake.
        with suppress(AttributeError, OSError):
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
        try:
            with suppress(BrokenPipeError), process.stdin:
                pickle.dump(make, process.stdin)
            yield _received(process.stdout)
        finally:
            process.kill()


def _received(stream: IO[bytes]) -> Iterator[Any]:
    while True:
        try:
            item = pickle.load(stream)
        except (EOFError, pickle.UnpicklingError):
            text = "The process that read the file ended too soon, perhaps for lack of memory. Try again."
            raise BridgeError(text, code="process_died") from None
        if isinstance(item, StopIteration):
            return
        if isinstance(item, Exception):
            raise item
        yield item


def _send(make: Callable[[], Iterable[object]], stream: IO[bytes]) -> None:
    end: Exception = StopIteration()
    try:
        for item in make():
            stream.write(pickled(item))
            stream.flush()
    except Exception as error:
        end = error
    pickle.dump(end, stream)


if __name__ == "__main__":
    gc.set_threshold(200_000, 20, 20)
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as out:
        _send(pickle.load(sys.stdin.buffer), out)
