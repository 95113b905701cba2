"""One-time codes (TOTP). A secret is derived from the seal key, so the database never holds one."""

import base64
import hashlib
import hmac

from pyotp import TOTP

from absa_bridge.clock import real_time
from absa_bridge.ledger.access_seals import FOLDER
from absa_bridge.ledger.seal_key import Key
from absa_bridge.ledger.transaction import Transaction

ISSUER = "absa-bridge"


def generator(key: Key, name: str, salt: str) -> TOTP:
    secret = bytes.fromhex(key.digest("one-time codes", name, salt))[:20]
    return TOTP(base64.b32encode(secret).decode(), name=name, issuer=ISSUER)


def spend(tx: Transaction, name: str, salt: str, code: str) -> bool:
    """Whether it is right, give or take one step of the clock, and later than the last that was used."""
    archive, codes = tx.key_file.archive, generator(tx.key, name, salt)
    # In the archive, so that neither a restore nor an edit of the database makes a used code good again.
    note = archive.root / FOLDER / "last-code" / hashlib.sha256(f"{name} {salt}".encode()).hexdigest()[:32]
    last = int(note.read_text()) if note.exists() else 0
    now, typed = codes.timecode(real_time()), "".join(code.split()).encode()
    for step in range(max(now - 1, last + 1), now + 2):
        if hmac.compare_digest(codes.generate_otp(step).encode(), typed):
            archive.write_note(note, str(step))
            return True
    return False
