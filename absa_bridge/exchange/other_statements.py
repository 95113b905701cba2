"""NotifyMe and MT940 as kinds of bank file. What applies them is loaded only when one comes."""

from typing import IO

from absa_bridge.bridge import Bridge
from absa_bridge.exchange.pgp_files import wire_copies
from absa_bridge.formats.notify_me import read_notify_me
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import File
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.settings.model import Settings
from absa_bridge.text import mask


def profile_with_account(settings: Settings, number: str | None) -> str | None:
    for name, profile in settings.profiles.items():
        if number and number.lstrip("0") in (
            one.account_number.lstrip("0") for one in profile.accounts.values()
        ):
            return name
    return None


def apply_notify_me(tx: Transaction, bridge: Bridge, file: File, stream: IO[bytes]) -> tuple[FileState, str]:
    from absa_bridge.receipts.handler import apply_notification

    found = read_notify_me(stream)
    accounts = sorted({one.account_number for one in found.movements})
    owners = {account: profile_with_account(bridge.settings, account) for account in accounts}
    for account, name in owners.items():
        # A billing system acts on a receipt, so a plain file must not speak for a signed account.
        needs_signature = name and bridge.settings.profiles[name].transport.pgp
        if needs_signature and not wire_copies(bridge.archive.root / file.path):
            why = f"profile {name}, which has account {mask(account)}, applies only what the bank signed"
            return FileState.REFUSED, f"It came as a plain file, and {why}."
        if not tx.actor.sees(name):
            return FileState.REFUSED, f"It tells of account {mask(account)}, which is not one of this user's."
    return FileState.APPLIED, apply_notification(tx, file, found, owners)


def apply_mt940(tx: Transaction, bridge: Bridge, file: File, stream: IO[bytes]) -> tuple[FileState, str]:
    from absa_bridge.envelopes.statements import handler

    return handler.apply_mt940(tx, bridge.settings, file, stream)
