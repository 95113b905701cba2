"""Imports payment files that are dropped into a folder, and moves each aside with its result."""

import logging
import os
import secrets
import time
from pathlib import Path

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.intake.file_import import Advisor, describe, import_file, read_options
from absa_bridge.ledger.attention import Item, close_item, item_id, open_item
from absa_bridge.readers.table import JSON_SUFFIXES
from absa_bridge.text import printable

WORKING = ".working"
# Names that editors, browsers and upload tools give to files that are not finished.
PASSING_PREFIXES = (".", "~$")
PASSING_SUFFIXES = (".part", ".filepart", ".partial", ".tmp", ".crdownload")

log = logging.getLogger(__name__)


class DropFolder:
    def __init__(self, bridge: Bridge, folder: Path, advisor: Advisor = lambda *_: []) -> None:
        self.advisor = advisor
        self.bridge = bridge
        self.folder = folder
        self._seen: dict[str, tuple[tuple[int, int], float]] = {}

    def look(self) -> None:
        """Call it often. It takes a file once the file has stopped growing."""
        settled = self._settled()
        working = self.folder / WORKING
        if not settled and not any(working.glob("*/*")):
            return
        with self.bridge.ledger.lock("import folder") as taken:
            if not taken:
                return
            for path in filter(Path.exists, settled):
                # Moved first, so that a new file under the same name is not mistaken for this one.
                claim = (
                    working / f"{self.bridge.clock():%Y%m%d-%H%M%S}-{time.time_ns()}-{secrets.token_hex(2)}"
                )
                claim.mkdir(parents=True)
                path.rename(claim / path.name)
            # Also those that a killed watcher left. Importing one again adds nothing.
            failures = [error for path in sorted(working.glob("*/*")) if (error := self._try(path))]
        if failures:
            raise failures[0]

    def _try(self, path: Path) -> OSError | None:
        """A file that cannot be moved aside must not hide, nor hold up those behind it."""
        id = item_id("stuck_import", path.parent.name)
        failure = None
        try:
            self._import(path)
        except OSError as error:
            failure = error
        with self.bridge.ledger.write(SYSTEM) as tx:
            if failure:
                text = (
                    f"{path} is stuck on its way through import ({failure.strerror}). It will be tried again."
                )
                open_item(tx, Item(id, "stuck_import", printable(text), subject=_about(path), count=1))
            else:
                close_item(tx, id)
        return failure

    def _settled(self) -> list[Path]:
        now = time.monotonic()
        before, self._seen = self._seen, {}
        for entry in os.scandir(self.folder):
            passing = entry.name.startswith(PASSING_PREFIXES) or entry.name.lower().endswith(PASSING_SUFFIXES)
            if entry.is_file() and not passing:
                state = (entry.stat().st_mtime_ns, entry.stat().st_size)
                unchanged = entry.name in before and before[entry.name][0] == state
                self._seen[entry.name] = before[entry.name] if unchanged else (state, now)
        wait = self.bridge.settings.importing.settle.total_seconds()
        oldest_first = sorted(self._seen.items(), key=lambda seen: seen[1][0])
        return [self.folder / name for name, (_, since) in oldest_first if now - since >= wait]

    def _import(self, path: Path) -> None:
        settings = self.bridge.settings
        try:
            imported = import_file(
                self.bridge,
                SYSTEM,
                path,
                read_options(settings),
                profile=settings.importing.profile,
                last_row_may_be_cut=_may_be_cut(path),
                unattended=True,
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
            result = "\n".join([*imported.warnings, *describe(imported.queued)])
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


def _may_be_cut(path: Path) -> bool:
    """An upload that broke off can turn 1999.00 into 19. A cut workbook or JSON file does not read at all."""
    if path.suffix.lower() in (".xlsx", ".xlsm", *JSON_SUFFIXES) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 4, 0))
        return not stream.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r"))
