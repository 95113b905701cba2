"""Imports payment files that are dropped into a folder, and moves each aside with its result."""

import logging
import os
import secrets
import time
from pathlib import Path

from absa_bridge.actors import SYSTEM
from absa_bridge.background import ProcessDied
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.intake.file_import import Advisor, describe, import_file, read_options
from absa_bridge.intake.layouts import layout_of_dropped
from absa_bridge.intake.settling import dropped_files, seconds_to_settle
from absa_bridge.ledger.attention import Item, close_item, item_id, open_item
from absa_bridge.ledger.job_runs import forget_run, last_run
from absa_bridge.readers.table import JSON_SUFFIXES
from absa_bridge.text import printable

WORKING = ".working"
LOOKS = "looks.json"
# A migration leaves this mark. It stays until the folder has been emptied once.
UPGRADE = "drop folder upgrade"
HELD = "-held"

log = logging.getLogger(__name__)


class DropFolder:
    def __init__(
        self, bridge: Bridge, folder: Path, advisor: Advisor = lambda *_: [], layout: str | None = None
    ) -> None:
        """With a `layout`, it is that layout's subfolder."""
        self.layout = layout
        self.advisor = advisor
        self.bridge = bridge
        self.folder = folder
        self._upgraded = True
        layouts = {} if layout else bridge.settings.importing.layouts
        self._subfolders = [
            DropFolder(bridge, folder / one.folder, advisor, name)
            for name, one in layouts.items()
            if one.folder
        ]

    def look(self, patience: float = 0) -> None:
        """Takes the files that have stopped changing. It waits up to `patience` seconds for one to settle."""
        failures = []
        for each in (self, *self._subfolders):
            try:
                each._look(patience)
            except (OSError, ProcessDied) as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def _look(self, patience: float) -> None:
        if self.layout and not self.folder.is_dir():
            self.folder.mkdir(exist_ok=True)
        if self._is_idle():
            return
        with self.bridge.ledger.lock("import folder") as taken:
            if not taken:
                return
            self._claim(patience)
            working = self.folder / WORKING
            # Also those that a killed process left. Importing one again adds nothing.
            failures = [error for path in sorted(working.glob("*/*")) if (error := self._try(path))]
        if failures:
            raise failures[0]

    def _is_idle(self) -> bool:
        if dropped_files(self.folder) or any((self.folder / WORKING).glob("*/*")):
            return False
        self._upgraded = self._upgraded and self._is_upgraded()
        return not self._upgraded

    def _is_upgraded(self) -> bool:
        if self.layout:
            return False
        with self.bridge.ledger.read() as conn:
            return last_run(conn, UPGRADE) is not None

    def _claim(self, patience: float) -> None:
        """Moves settled files first, so that a new file under the same name is not mistaken for one."""
        working = self.folder / WORKING
        settle = self.bridge.settings.importing.settle.total_seconds()
        waits = seconds_to_settle(self.folder, working / LOOKS, settle)
        if wait := max((wait for wait in waits.values() if wait <= patience), default=0):
            time.sleep(wait)
            waits = seconds_to_settle(self.folder, working / LOOKS, settle)
        upgraded = self._is_upgraded()
        for path in [path for path, wait in waits.items() if not wait and path.exists()]:
            name = f"{self.bridge.clock():%Y%m%d-%H%M%S}-{time.time_ns()}-{secrets.token_hex(2)}"
            claim = working / (name + HELD if upgraded else name)
            claim.mkdir(parents=True)
            path.rename(claim / path.name)
        if upgraded and not any(waits.values()):
            with self.bridge.ledger.write(SYSTEM) as tx:
                forget_run(tx, UPGRADE)

    def _try(self, path: Path) -> OSError | ProcessDied | None:
        """A file that cannot be read or moved aside must not hide, nor hold up those behind it."""
        id = item_id("stuck_import", path.parent.name)
        failure = None
        try:
            self._import(path)
        except (OSError, ProcessDied) as error:
            failure = error
        with self.bridge.ledger.write(SYSTEM) as tx:
            if failure:
                why = failure.strerror if isinstance(failure, OSError) else "perhaps for lack of memory"
                text = f"{path} is stuck on its way through import ({why}). It will be tried again."
                open_item(tx, Item(id, "stuck_import", printable(text), subject=_about(path), count=1))
            else:
                close_item(tx, id)
        return failure

    def _import(self, path: Path) -> None:
        settings = self.bridge.settings
        try:
            use = layout_of_dropped(settings, self.layout, path) if self.layout else None
            imported = import_file(
                self.bridge,
                SYSTEM,
                path,
                read_options(settings, layout=use),
                profile=(use.layout.profile if use else None) or settings.importing.profile,
                last_row_may_be_cut=_may_be_cut(path),
                unattended=True,
                hold_all=_why_held(path),
                advisor=self.advisor,
            )
        except InvalidInput as error:
            result = str(error).replace(f"{path.parent}/", "")
            id = item_id("refused_import", path.parent.name, printable(path.name))
            text = (
                f"{printable(path.name)} was dropped for import and refused. The result beside it in "
                f"{self.folder / 'refused'} says why. Correct the file and drop it again."
            )
            with self.bridge.ledger.write(SYSTEM) as tx:
                open_item(tx, Item(id, "refused_import", text, subject=_about(path), count=1))
            log.warning("%s", result)
            self._move_aside(path, "refused", result)
        else:
            result = "\n".join([*imported.warnings, *describe(imported)])
            log.info("%s: %s", path.name, result)
            self._move_aside(path, "imported", result)

    def _move_aside(self, path: Path, outcome: str, result: str) -> None:
        aside = self.folder / outcome
        aside.mkdir(exist_ok=True)
        # Short enough to leave room for what is put around it.
        name = os.fsdecode(os.fsencode(path.name)[-150:])
        target = aside / name
        if target.exists():
            target = aside / f"{path.parent.name}-{name}"
        target.with_name(f"{target.name}.result.txt").write_text(result + "\n", encoding="utf-8")
        path.rename(target)
        path.parent.rmdir()


def _about(path: Path) -> dict[str, str]:
    return {"file": printable(path.name)}


def _why_held(path: Path) -> str | None:
    if not path.parent.name.endswith(HELD):
        return None
    return (
        f"{printable(path.name)} lay in the drop folder when absa-bridge was upgraded, "
        "so it may be old or have been paid in another way."
    )


def _may_be_cut(path: Path) -> bool:
    """An upload that broke off can turn 1999.00 into 19. A cut workbook or JSON file does not read at all."""
    if path.suffix.lower() in (".xlsx", ".xlsm", *JSON_SUFFIXES) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 4, 0))
        return not stream.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))
