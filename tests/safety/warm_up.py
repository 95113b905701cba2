"""Imported by the process that the launcher forks, so that no fork imports or compiles anything itself."""

import gc
import tempfile
from pathlib import Path

from tests.safety import scenarios
from tests.safety.installation import World
from tests.support.office import Office
from tests.support.speed import speed_up

speed_up()
with tempfile.TemporaryDirectory() as folder, Office(Path(folder)) as office:
    scenarios.reconciling(World(office))
    office("run")
gc.freeze()
