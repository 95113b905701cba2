"""Tries what sending and fetching need of a profile's folders, with empty files that pay nobody."""

import posixpath
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.inbox_memory import InboxMemory
from absa_bridge.exchange.transport import Folders
from absa_bridge.exchange.uploads import listing_if_allowed
from absa_bridge.ledger.statuses import FetchState
from absa_bridge.settings.file_names import fill
from absa_bridge.text import plural
from sftp.folder import FolderError, Missing, ServerRefusal, TransferFolder

Result = tuple[Literal["ok", "warning", "FAILED"], str]
_DIRECT = "Set `delivery: direct`"


def check_inbox(bridge: Bridge, name: str, inbox: TransferFolder) -> Iterator[Result]:
    """It downloads and removes nothing, since a bank may give a file only once."""
    try:
        yield "ok", f"can be read, and has {plural(len(inbox.list()), 'file')}"
        if bridge.settings.profiles[name].transport.remove_fetched:
            states = {row.state for row in InboxMemory(bridge, name).rows.values()}
            if FetchState.UNDELETABLE in states or inbox.forbids_removing():
                yield "warning", "fetched files cannot be removed. Set `remove_fetched: false`"
    except FolderError as error:
        yield "FAILED", str(error)


def check_outbox(bridge: Bridge, name: str, folders: Folders, empty: Path) -> Iterator[Result]:
    profile = bridge.settings.profiles[name]
    token = f"doctor-{secrets.token_hex(4)}"
    names = fill(
        "{reference}.test",
        profile.transport.temporary_name,
        at=bridge.clock(),
        number=0,
        client_code=profile.client_code,
        reference=token,
    )
    try:
        listing = listing_if_allowed(folders.outbox)
        if profile.transport.delivery == "direct":
            folders.outbox.upload(empty, names.final, overwrite=False)
        elif problem := _try_renaming(folders, empty, names.temporary, names.final):
            yield "FAILED", problem
            yield from _clear_away(*folders.locate(names.temporary))
            yield from _clear_away(folders.outbox, names.final)
            return
        seen = "cannot be listed" if listing is None else f"has {plural(len(listing), 'file')}"
        yield "ok", f"can be written to, and {seen}"
        yield from _clear_away(folders.outbox, names.final)
    except FolderError as error:
        yield "FAILED", str(error)


def _try_renaming(folders: Folders, empty: Path, temporary: str, final: str) -> str | None:
    folder, name = folders.locate(temporary)
    try:
        folder.upload(empty, name)
    except ServerRefusal as refusal:
        # If this fails too, the name was not the cause.
        folders.outbox.upload(empty, final, overwrite=False)
        example = "" if posixpath.dirname(temporary) else ', such as "{name}.part" if the bank ignores those'
        return f"{refusal} Another name works. {_DIRECT}, or another `temporary_name`{example}"
    try:
        folders.publish(temporary, final)
    except Missing:
        return f"the server takes a file as soon as it is closed, whatever its name. {_DIRECT}"
    except ServerRefusal as refusal:
        return f"{refusal} The server does not let us rename. {_DIRECT}"
    if folder.has(name):
        return f"the server renames by copying, and leaves the temporary file. {_DIRECT}"
    return None


def _clear_away(folder: TransferFolder, name: str) -> Iterator[Result]:
    try:
        if folder.has(name):
            folder.remove(name)
    except Missing:
        return
    except ServerRefusal:
        yield (
            "warning",
            f"we may not remove files, so the empty test file {name} stays. If the same holds for the inbox, "
            "set `remove_fetched: false`",
        )
