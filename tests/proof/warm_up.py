"""Imported by the process that the launcher forks, so that no fork imports or compiles anything itself."""

import gc
import tempfile
from pathlib import Path

from tests.proof import scenes
from tests.proof.world import World
from tests.support.office import Office
from tests.support.speed import speed_up

speed_up()
with tempfile.TemporaryDirectory() as folder, Office(Path(folder)) as office:
    scenes.reconciling(World(office))
    office("run")
gc.freeze()
