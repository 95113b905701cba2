"""The one question after a restore: has the ledger forgotten something that the archive remembers?

While it has, nothing is sent by any way to pay. `recover` is the way out.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, select

from absa_bridge.actors import SYSTEM
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, Refused, Unavailable
from absa_bridge.exchange.manifests import is_flight_in_doubt, unknown_manifests
from absa_bridge.ledger import journal
from absa_bridge.ledger.attention import RESTORED, Item, item_id, open_item
from absa_bridge.ledger.journal import Entry, LostCall, read_entry, write_entry
from absa_bridge.ledger.payment_queries import has_any
from absa_bridge.ledger.profiles import halt
from absa_bridge.ledger.tables import requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.remedies import Action

LOST_ENVELOPE = "envelope_forgotten"

FORGOTTEN = (
    "The archive records payments that this ledger does not know, as after a restore from a backup, so "
    "nothing is sent. Cancel again any envelope or payout that was stopped since the backup, then "
    "recover the ledger."
)
UNFINISHED = "The recovery has not finished, so nothing is sent. Unless it is still at work, recover again."
RECOVER = Action("Recover the ledger", "recover", "--reason TEXT")
DO_AGAIN = (
    "The ledger was restored from a backup, and knows nothing of later imports, holds, cancellations or "
    "changes to the stop list. Do those again."
)

log = logging.getLogger(__name__)


def forgotten(bridge: Bridge, conn: Connection, *, thorough: bool = False) -> str | None:
    """What to tell the operator, if it has. `thorough` also looks for `.ids` files that were copied in."""
    entry = read_entry(bridge.archive, conn)
    while _answer(bridge, conn, entry, thorough):
        # Another process may have sent something since the caller's snapshot began.
        with bridge.ledger.read() as fresh:
            answer = _answer(bridge, fresh, entry, thorough)
        before, entry = entry, read_entry(bridge.archive, conn)
        if not answer or entry == before:
            return answer
    return None


def _answer(bridge: Bridge, conn: Connection, entry: Entry | None, thorough: bool) -> str | None:
    if entry and entry.state in ("restored", "recovering", "partly recovered"):
        return UNFINISHED if entry.state == "recovering" else FORGOTTEN
    if entry and entry.is_known(conn):
        lost = thorough and _has_unknown_files(bridge, conn)
    else:
        lost = (entry is not None and entry.state == "sent") or _has_unknown_notes(bridge, conn)
    return FORGOTTEN if lost else None


def _has_unknown_files(bridge: Bridge, conn: Connection) -> bool:
    try:
        return any(unknown_manifests(bridge, conn, name) for name in bridge.settings.profiles)
    except InvalidInput:
        # One that is damaged is unknown all the same, and `recover` names it.
        return True


def _has_unknown_notes(bridge: Bridge, conn: Connection) -> bool:
    return (
        _has_unknown_files(bridge, conn)
        or bool(journal.unknown_calls(bridge.archive, conn))
        or journal.has_unknown_payouts(bridge.archive, conn)
    )


def has_forgotten(bridge: Bridge) -> str | None:
    """For a caller that has no snapshot open."""
    with bridge.ledger.read() as conn:
        return forgotten(bridge, conn)


def remember(bridge: Bridge) -> str | None:
    """Puts all that is committed in the journal. A restored ledger writes nothing, and gets the reason."""
    with bridge.ledger.write(SYSTEM) as tx:
        if not (why := forgotten(bridge, tx.conn)):
            write_entry(bridge.archive, tx, "sent")
    return why


def before_sending(bridge: Bridge) -> None:
    """Call it after the intent is committed, and before the bank can act."""
    if why := remember(bridge):
        raise Refused(why, code="restored", actions=[RECOVER])


def keep_answer(bridge: Bridge, tx: Transaction) -> None:
    """Where the notes had to be read, as in an archive with no journal, later passes need not read them."""
    entry = read_entry(bridge.archive, tx.conn)
    if bridge.archive.root.is_dir() and (
        not entry or (entry.state == "checked" and not entry.is_known(tx.conn))
    ):
        # It only saves time, so a full disk must not stop the pass.
        with suppress(OSError, Unavailable):
            write_entry(bridge.archive, tx, "restored" if _has_unknown_notes(bridge, tx.conn) else "checked")


def restored_items(bridge: Bridge, conn: Connection) -> Iterator[Item]:
    if why := forgotten(bridge, conn):
        yield Item(item_id(RESTORED), RESTORED, why)


def is_recovering(bridge: Bridge, conn: Connection) -> bool:
    entry = read_entry(bridge.archive, conn)
    return entry is not None and entry.state == "recovering"


def awaits_recovery(bridge: Bridge, conn: Connection) -> bool:
    """Whether the ledger was restored, and no `recover` has begun on it."""
    entry = read_entry(bridge.archive, conn)
    if entry and entry.state in ("recovering", "partly recovered") and entry.is_known(conn):
        return False
    return forgotten(bridge, conn) is not None


def begin_recovery(bridge: Bridge, tx: Transaction) -> None:
    write_entry(bridge.archive, tx, "recovering")


def end_recovery(bridge: Bridge) -> list[str]:
    """Returns the profiles that are still to be recovered. With none, sending may go on."""
    with bridge.ledger.write(SYSTEM) as tx:
        report_lost_envelopes(bridge, tx, journal.unknown_calls(bridge.archive, tx.conn))
    # A second write, so that the journal's event is past those items and no restore can lose them unseen.
    with bridge.ledger.write(SYSTEM) as tx:
        left = [
            name
            for name in bridge.settings.profiles
            if unknown_manifests(bridge, tx.conn, name) or is_flight_in_doubt(bridge, tx.conn, name)
        ]
        write_entry(bridge.archive, tx, "partly recovered" if left else "sent")
    return left


def end_if_level(bridge: Bridge) -> None:
    """For an operator who adopts the lost files one by one."""
    with bridge.ledger.read() as conn:
        level = not (is_recovering(bridge, conn) or _has_unknown_notes(bridge, conn))
    if level:
        with bridge.ledger.write(SYSTEM) as tx:
            halt_where_unsent(tx, set(bridge.settings.profiles))
        end_recovery(bridge)


def halt_where_unsent(tx: Transaction, names: set[str]) -> None:
    """An unsent payment may have been held or cancelled since the backup."""
    for name in sorted(
        names.intersection(tx.conn.scalars(select(requests.c.profile).where(has_any("pending"))))
    ):
        halt(tx, name, DO_AGAIN)
        log.warning("%s: halted, since it has unsent payments. %s", name, DO_AGAIN)


def report_lost_envelopes(bridge: Bridge, tx: Transaction, notes: list[Path]) -> None:
    """Opens an item for each envelope that lacks something which these notes of calls name."""
    lost: dict[str | None, list[LostCall]] = defaultdict(list)
    for call in journal.lost_calls(bridge.archive, tx.conn, notes):
        lost[call.envelope].append(call)
    for envelope, calls in lost.items():
        id = item_id(LOST_ENVELOPE, calls[-1].path)
        what = f"envelope {envelope}" if envelope else f"an envelope whose note {calls[0].path} is damaged"
        text = (
            f"The bank was asked to block or pay {what}, and the restored ledger lacks all or part of it. "
            "Under new ids it would be paid twice, so its programme's envelopes wait. Send it again with "
            "its old ids. Or ask the bank what it paid, cancel whatever repeats that, and close this item."
        )
        evidence = [call._asdict() for call in calls]
        open_item(tx, Item(id, LOST_ENVELOPE, text, evidence=evidence, subject={"envelope": envelope}))
