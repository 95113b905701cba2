"""Signs and encrypts for the other side, and decrypts and checks what it sends.

with open_keyring([Path("ours.asc")], [Path("bank.asc")], passphrase) as keyring:
    keyring.pack(plain, target)
    signer = keyring.unpack(wire, target, limit)
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

from absa_bridge.clock import ZONE
from absa_bridge.errors import BridgeError, InvalidInput
from absa_bridge.formats.gpg import Gpg, Report, private_gpg

MAX_KEY_BYTES = 2**20
CPU_SECONDS = 10
"""To unpack a message, and one more for each MB of it. A flood of empty packets reaches no limit of size."""

_BAD_PASSPHRASE = 11
_BAD_SIGNATURES = {
    "BADSIG": "Its signature does not fit its content, so it was changed after it was signed",
    "REVKEYSIG": "It is signed with the key {}, which is revoked",
    "EXPKEYSIG": "It is signed with the key {}, which has expired",
    "EXPSIG": "Its signature by the key {} has expired",
    "NO_PUBKEY": "It is signed with the key {}, which is not in `bank_key_file`",
    "GOODSIG": "It is signed with the key {}, which is not in `bank_key_file`",
    "ERRSIG": "Its signature by the key {} is of a kind that is unsafe or unknown",
}


class KeysUnusable(BridgeError):
    """The fault is in our settings or key files, and not in the message."""

    code = "pgp_keys"


class Untrusted(InvalidInput):
    """The message is not to be believed, and what was unpacked of it must be thrown away."""


class Unfinished(InvalidInput):
    """The message cannot be read to its end. gpg cannot tell one that is damaged from one still arriving."""

    code = "pgp_unfinished"


class Key(NamedTuple):
    fingerprint: str
    can_sign: bool
    can_encrypt: bool
    """Neither is true of a key that has expired or is revoked."""
    expires: datetime | None
    """When it can first do less than today, for its own expiry or that of a subkey."""


class Keyring:
    def __init__(self, gpg: Gpg, ours: list[Key], theirs: list[Key], passphrase: str | None) -> None:
        self._gpg, self.ours, self.theirs = gpg, ours, theirs
        # The library sends it as Latin-1. With none at all, gpg would not say that the key needs one.
        self._passphrase = os.fsencode(passphrase or "none").decode("latin-1")

    def pack(self, source: Path, target: IO[bytes], *, armor: bool = False) -> None:
        """Signs with the first of our keys that can, and encrypts to each of theirs that can."""
        signer = next((key.fingerprint for key in self.ours if key.can_sign), None)
        recipients = [key.fingerprint for key in self.theirs if key.can_encrypt]
        if signer is None:
            raise KeysUnusable("No PGP key in `key_file` can sign. It may have expired or been revoked.")
        if not recipients:
            raise KeysUnusable(
                "No PGP key in `bank_key_file` can be encrypted to. It may have expired or been revoked. "
                "Ask the bank for its current key."
            )
        options = {"armor": armor, "sign": signer, **self._reading(source)}
        report = self._gpg.stream(lambda: self._gpg.encrypt_file(BytesIO(), recipients, **options), target)
        _require_passphrase(report)
        if report.exit_status or not (report.all("SIG_CREATED") and report.all("END_ENCRYPTION")):
            raise KeysUnusable(f"gpg could not sign and encrypt: {report.last_words}.")

    def unpack(self, source: Path, target: IO[bytes], limit: int) -> str:
        """Returns the fingerprint of the key of theirs that signed it."""
        options = self._reading(source)
        seconds = CPU_SECONDS + source.stat().st_size // 2**20
        report = self._gpg.stream(
            lambda: self._gpg.decrypt_file(BytesIO(), **options), target, limit, seconds
        )
        if target.tell() > limit:
            raise Untrusted(
                f"Unpacked, it is larger than {limit // 2**20:,} MB, which no bank file is.", code="too_large"
            )
        if report.exit_status < 0:
            raise Untrusted("Unpacking it took far longer than a bank file takes.", code="pgp_stopped")
        if report.all("BEGIN_DECRYPTION") and not report.all("DECRYPTION_OKAY"):
            raise _why_not_decrypted(report)
        return self._signer(report)

    def _reading(self, source: Path) -> dict[str, Any]:
        # gpg opens the file itself. Fed through a pipe, an early refusal would be a broken pipe.
        return {"passphrase": self._passphrase, "extra_args": ["--output", "-", "--", str(source.absolute())]}

    def _signer(self, report: Report) -> str:
        # VALIDSIG alone is also said of expired and revoked keys. Its last word is the primary key.
        good = {b[-1] for a, b in pairwise(_verdicts(report)) if (a[0], b[0]) == ("GOODSIG", "VALIDSIG")}
        signer = next((key.fingerprint for key in self.theirs if key.fingerprint in good), None)
        # During a change of key there may be a second signature, by a key that we lack or that has expired.
        ended_well = report.exit_status == 0 or len(report.all("NEWSIG")) > 1
        if signer and ended_well and len(report.all("PLAINTEXT")) == 1 and not report.all("BADSIG"):
            return signer
        for keyword, text in _BAD_SIGNATURES.items():
            if (found := report.all(keyword)) and (keyword == "BADSIG" or not signer):
                raise Untrusted(f"{text.format(found[0][0])}.", code="pgp_wrong_signature")
        if report.all("DECRYPTION_OKAY") and report.exit_status == 0:
            raise Untrusted("It is encrypted but not signed.", code="pgp_unsigned")
        raise _unfinished()


def _verdicts(report: Report) -> list[list[str]]:
    return [status for status in report.statuses if status[0] in ("NEWSIG", "GOODSIG", "VALIDSIG")]


def _unfinished() -> Unfinished:
    return Unfinished("It is a PGP message that cannot be read to its end: it is cut short or damaged.")


def _why_not_decrypted(report: Report) -> BridgeError:
    _require_passphrase(report)
    if any("block_filter" in line for line in report.lines):
        return _unfinished()
    if any(info[0] == "0" and info[2:] in ([], ["0"]) for info in report.all("DECRYPTION_INFO")):
        return Untrusted(
            "It is encrypted without integrity protection (MDC), which the bank must turn on.",
            code="pgp_no_integrity",
        )
    if len(report.all("NO_SECKEY")) == len(report.all("ENC_TO")):
        keys = " and ".join(f"the key {key[0]}" for key in report.all("ENC_TO")[:3]) or "a password"
        return Untrusted(f"It is encrypted to {keys}, and not to one in `key_file`.", code="pgp_other_key")
    return _unfinished()


def _require_passphrase(report: Report) -> None:
    errors = [status[1] for status in report.all("ERROR") + report.all("FAILURE") if status[1:]]
    if any(error.isdigit() and int(error) & 0xFFFF == _BAD_PASSPHRASE for error in errors):
        raise KeysUnusable(
            "The PGP key in `key_file` needs a passphrase, and `passphrase_env` does not give the right one.",
            code="pgp_passphrase",
        )


@contextmanager
def open_keyring(ours: Sequence[Path], theirs: Sequence[Path], passphrase: str | None) -> Iterator[Keyring]:
    """Each file holds one key or several, armoured or binary."""
    with private_gpg() as gpg:
        own = [key for path in ours for key in _import(gpg, path, secret=True)]
        other = [key for path in theirs for key in _import(gpg, path, secret=False)]
        if set(own) & set(other):
            raise KeysUnusable("`bank_key_file` holds our own PGP key. It must hold only the bank's.")
        listed = {key["fingerprint"]: _key(key) for key in gpg.list_keys()}
        yield Keyring(gpg, [listed[key] for key in own], [listed[key] for key in other], passphrase)


def _import(gpg: Gpg, path: Path, *, secret: bool) -> list[str]:
    try:
        if path.stat().st_size > MAX_KEY_BYTES:
            raise KeysUnusable(f"{path} is too large to be a PGP key.")
        imported = gpg.import_keys(path.read_bytes())
    except OSError as error:
        raise KeysUnusable(f"The PGP key {path} cannot be read: {error.strerror}.") from None
    if secret and not (imported.sec_imported or imported.sec_dups):
        if imported.sec_read:
            said = [line for line in imported.stderr.split("\n") if "error" in line]
            raise KeysUnusable(f"gpg could not load the secret key {path}. {' '.join(said[:1])}")
        raise KeysUnusable(f"{path} holds no secret PGP key. `gpg --export-secret-keys` writes one.")
    if not imported.fingerprints:
        raise KeysUnusable(f"{path} holds no PGP key that gpg can use.")
    return list(dict.fromkeys(imported.fingerprints))


def _key(listed: dict[str, Any]) -> Key:
    never = float("inf")
    parts = [part for part in (listed, *listed.get("subkey_info", {}).values()) if part["trust"] not in "ire"]
    ends = [float(listed["expires"] or never)]
    for use in "se":
        # Small letters are what one part can do, and capitals what the whole key can do today.
        able = [float(part["expires"] or never) for part in parts if use in part["cap"]]
        ends.append(max(able, default=never))
    expires = None if min(ends) == never else datetime.fromtimestamp(min(ends), ZONE)
    return Key(listed["fingerprint"], "S" in listed["cap"], "E" in listed["cap"], expires)
