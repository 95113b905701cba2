"""A task is one change or one piece of long work. It is a folder in the archive, kept for a day.

Not a row, because its progress must be written while the work itself holds the ledger.
"""

import fcntl
import json
import logging
import re
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from absa_bridge.actors import Actor
from absa_bridge.errors import BridgeError, NotFound, describe, naming_a_full_disk
from absa_bridge.ledger.archive import Archive, sync
from absa_bridge.remedies import Action
from absa_bridge.text import printable

FOLDER = ".console/tasks"
KEPT_SECONDS = 24 * 3600
UNEXPECTED = "Something went wrong, and the server's log says what. Check what was done before you try again."

log = logging.getLogger(__name__)


@dataclass
class Done:
    text: str
    url: str = ""
    """Where the user goes next, to see `text` as a notice. Without it, the task's own page shows it."""
    warnings: Sequence[str] = ()
    html: str = ""
    """From `visit.fragment`, for the task's own page."""
    download: str = ""
    """The name that was given to `task.file`."""
    data: Mapping[str, Any] = field(default_factory=dict)
    """JSON for a later page."""
    secret: str = ""
    """Shown once, in the answer to the POST, and never stored."""


class Task:
    def __init__(self, archive: Archive, id: str) -> None:
        self.id, self._archive = id, archive
        self._folder = archive.root / FOLDER / id
        self.secret = ""

    @classmethod
    def create(cls, archive: Archive, actor: Actor, title: str, back: str, shown: str = "") -> Self:
        task = cls(archive, secrets.token_hex(16))
        about = {"owner": _owner(actor), "title": title, "back": back, "shown": shown, "at": time.time()}
        task._write("about", about)
        return task

    @classmethod
    def find(cls, archive: Archive, actor: Actor, id: str) -> Self:
        """Only for the user who made it, and while that user's roles and profiles are the same."""
        task = cls(archive, id)
        about = task.about if re.fullmatch("[0-9a-f]{32}", id) else None
        if not about or about["owner"] != _owner(actor) or time.time() - about["at"] > KEPT_SECONDS:
            raise NotFound("This page has expired. Start again.", code="no_such_task")
        return task

    @property
    def about(self) -> Any:
        return self._read("about")

    def progress(self, text: str) -> None:
        self._write("progress", text)

    @property
    def last_progress(self) -> str:
        return self._read("progress") or ""

    def file(self, name: str) -> Path:
        """Where to write a download, or keep an upload."""
        plain = printable(re.split(r"[/\\]", name)[-1]).lstrip(". ").encode()[-200:].decode(errors="ignore")
        (self._folder / "files").mkdir(mode=0o700, exist_ok=True)
        return self._folder / "files" / (plain or "file")

    @property
    def files(self) -> list[Path]:
        return sorted(self._folder.glob("files/*"))

    @property
    def done(self) -> Done | None:
        stored = self._read("done")
        return stored and Done(**stored)

    @property
    def failure(self) -> BridgeError | None:
        stored = self._read("failure")
        if not stored:
            return None
        return BridgeError(
            stored["text"], code=stored["code"], actions=[Action(*a) for a in stored["actions"]]
        )

    @property
    def was_started(self) -> bool:
        return (self._folder / "started").exists()

    @property
    def is_running(self) -> bool:
        """A process that dies leaves no lock behind."""
        with (self._folder / "lock").open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def start(self, work: Callable[["Task"], Done]) -> threading.Thread | None:
        """None if it was started before, by any process. The server's exit waits for the thread."""
        lock = (self._folder / "lock").open("a+")
        while not self.was_started:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            time.sleep(0.01)
        try:
            (self._folder / "started").touch(exist_ok=False)
        except FileExistsError:
            lock.close()
            return None
        sync(self._folder)

        def run() -> None:
            with lock:
                self._run(work)

        thread = threading.Thread(target=run, name=f"task-{self.id}", daemon=False)
        thread.start()
        return thread

    def _run(self, work: Callable[["Task"], Done]) -> None:
        try:
            done = work(self)
            self.secret = done.secret
            self._write("done", asdict(done) | {"secret": "withheld" if done.secret else ""})
        except Exception as raised:
            error = naming_a_full_disk(raised)
            if not isinstance(error, BridgeError):
                log.exception("%s", describe(error))
                error = BridgeError(UNEXPECTED, code="internal")
            self._write("failure", {"text": str(error), "code": error.code, "actions": error.actions})

    def _write(self, name: str, value: object) -> None:
        self._archive.write_note(self._folder / name, json.dumps(value, default=str))

    def _read(self, name: str) -> Any:
        try:
            return json.loads((self._folder / name).read_bytes())
        except FileNotFoundError:
            return None


def remove_old_tasks(archive: Archive) -> None:
    for folder in (archive.root / FOLDER).glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > KEPT_SECONDS:
                shutil.rmtree(folder)


def _owner(actor: Actor) -> list[object]:
    return [actor.name, sorted(actor.roles), None if actor.profiles is None else sorted(actor.profiles)]
