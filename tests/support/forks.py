"""Real processes, forked from one that has done the imports, which would otherwise take most of the time."""

import multiprocessing
import os
import subprocess
import sys

from absa_bridge.commands.app import main

FORKS = multiprocessing.get_context("forkserver")
# A module that is not installed is passed over.
FORKS.set_forkserver_preload(
    [
        "pytest",
        "tests.safety.stepped_process",
        "psycopg",
        "sqlalchemy.dialects.postgresql",
        "fastapi",
        "httpx",
        "uvicorn",
        "tests.safety.warm_up",
    ]
)


class ForkedCommand:
    """A command that prints into `log`, with the part of Popen's interface that the tests use."""

    def __init__(self, arguments, environment, log):
        self.args = list(map(str, arguments))
        self._process = FORKS.Process(target=_run, args=(self.args, environment, log))
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self):
        self.wait()
        return None, None


def _run(arguments, environment, log):
    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as output:
        for descriptor in (1, 2):
            os.dup2(output.fileno(), descriptor)
    sys.argv = ["absa-bridge", *arguments]
    main()
