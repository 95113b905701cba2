"""Caps on memory and processor time, which the kernel enforces, for input that could cost much.

    command(office, "import", path)              a real command
    serving(office, script=CAPPED)               a real server
    script(text, *arguments)                     Python that calls `cap()` once its imports are done

Past the cap on memory a process fails with MemoryError, and past that on time it is killed.
"""

import os
import resource
import subprocess
import sys
import threading
from pathlib import Path

CAPPED = Path(__file__)


def cap(megabytes=250, seconds=30):
    """Beyond the memory that this process has now."""
    if sys.platform == "linux":
        pages = int(Path("/proc/self/statm").read_text().split()[5])
        resource.setrlimit(resource.RLIMIT_DATA, (pages * resource.getpagesize() + megabytes * 10**6,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    # These reserve memory that they never use: each thread's stack, and numpy, which openpyxl would load.
    threading.stack_size(2**20)
    sys.modules["numpy"] = None


def script(text, *arguments):
    """The lines that it printed."""
    python = [sys.executable, "-c", f"from tests.support.caps import cap\n{text}", *map(str, arguments)]
    done = subprocess.run(python, capture_output=True, text=True, cwd=CAPPED.parents[2], check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def command(office, *arguments, exit=1):
    """All that it printed."""
    process = office.start(*arguments, script=CAPPED, stderr=subprocess.STDOUT)
    output = process.stdout.read()
    assert process.wait() == exit, output[-2000:]
    assert "Unexpected" not in output, output[-2000:]
    assert "Traceback" not in output, output[-2000:]
    return output


if __name__ == "__main__":
    # The helpers beside this file would hide packages of the same names.
    sys.path[0] = str(CAPPED.parents[2])
    from absa_bridge.commands.app import main

    cap(int(os.environ.get("CAP_MEGABYTES", 350 if "serve" in sys.argv else 250)))
    main()
