"""Runs GnuPG in a home of its own, within limits of time, memory and output.

GnuPG streams files of any size, and says why it refuses a key or a signature. pysequoia cannot check the
signature in a compressed message, which is what gpg writes by default, and cannot limit what it unpacks.
"""

import logging
import os
import resource
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import Popen
from typing import IO, Any, NamedTuple

import gnupg

from absa_bridge.errors import Unavailable

MAX_SECONDS = 300
MAX_MEMORY = 256 * 2**20
ABANDONED_AFTER_SECONDS = 24 * 3600

_HOME = "absa-bridge-pgp-"
_STATUS = "[GNUPG:] "
# The key files are the whole of our trust, so no key is looked up or taken from a message.
_OPTIONS = ["--no-options", "--disable-dirmngr", "--trust-model", "always", "--pinentry-mode", "loopback"]

# It warns of each refusal in gpg's own terms, which callers put into an operator's.
logging.getLogger("gnupg").propagate = False


class Report(NamedTuple):
    exit_status: int
    """Below 0 if gpg was stopped at a limit."""
    lines: list[str]

    @property
    def statuses(self) -> list[list[str]]:
        """Each is a keyword and its arguments, as GnuPG's doc/DETAILS describes them."""
        return [line.removeprefix(_STATUS).split(" ") for line in self.lines if line.startswith(_STATUS)]

    def all(self, keyword: str) -> list[list[str]]:
        return [status[1:] for status in self.statuses if status[0] == keyword]

    @property
    def last_words(self) -> str:
        said = [line.removeprefix("gpg: ") for line in self.lines if line.startswith("gpg: ")]
        return said[-1] if said else f"exit status {self.exit_status}"


class Gpg(gnupg.GPG):  # type: ignore[misc]
    buffer_size = 2**18
    _process: Popen[bytes]
    _cpu_seconds = MAX_SECONDS

    def _open_subprocess(self, args: list[str], passphrase: bool = False) -> Popen[bytes]:
        # The library offers no way to stop gpg, and gpg reads on to the end after its own --max-output.
        process: Popen[bytes] = super()._open_subprocess(args, passphrase)
        self._process = process
        if hasattr(resource, "prlimit"):
            with suppress(OSError):
                resource.prlimit(process.pid, resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
                resource.prlimit(process.pid, resource.RLIMIT_CPU, (self._cpu_seconds,) * 2)
        return process

    def stream(
        self,
        call: Callable[[], Any],
        target: IO[bytes],
        limit: int | None = None,
        cpu_seconds: int = MAX_SECONDS,
    ) -> Report:
        """Writes the call's output to `target`, and stops gpg once that is longer than `limit`."""
        failures: list[OSError] = []

        def write(chunk: bytes) -> bool:
            try:
                target.write(chunk)
            except OSError as error:
                failures.append(error)
            if failures or (limit is not None and target.tell() > limit):
                self._process.kill()
            return False

        self._cpu_seconds = cpu_seconds
        deadline = threading.Timer(MAX_SECONDS, lambda: self._process.kill())
        deadline.start()
        self.on_data: Callable[[bytes], bool] | None = write
        try:
            result = call()
        finally:
            deadline.cancel()
            self.on_data = None
        if failures:
            raise failures[0]
        return Report(result.returncode, getattr(result, "stderr", "").split("\n"))


@contextmanager
def private_gpg() -> Iterator[Gpg]:
    """The user's own keys and options play no part. gpg's agent ends when its home is removed."""
    if not shutil.which("gpg"):
        raise Unavailable("PGP needs the program gpg. Install GnuPG 2.2 or later.", code="gpg_missing")
    for left in Path(tempfile.gettempdir()).glob(f"{_HOME}*"):
        # A killed process cannot clear up after itself.
        with suppress(OSError):
            found = left.lstat()
            if found.st_uid == os.getuid() and found.st_mtime < time.time() - ABANDONED_AFTER_SECONDS:
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=_HOME, ignore_cleanup_errors=True) as home:
        yield Gpg(gnupghome=home, options=_OPTIONS, env={"PATH": os.environ.get("PATH", ""), "LC_ALL": "C"})
