"""Tells an encrypted or compressed file by its first bytes."""

import re
from typing import IO

PGP = "encrypted or signed with PGP"

_OPENINGS = {
    # Armour, or a packet that can open a message: a session key, a signature, compressed data or a marker.
    rb"(\xef\xbb\xbf)?\s*-----BEGIN PGP (SIGNED )?MESSAGE": PGP,
    rb"(?!\x89PNG)[\x84-\x92\xa0-\xa3\xa8\xc1-\xc4\xc8\xca]": PGP,
    rb"PK\x03\x04": "compressed with ZIP",
    rb"\x1f\x8b": "compressed with gzip",
    rb"BZh[1-9]": "compressed with bzip2",
    rb"\xfd7zXZ": "compressed with xz",
    rb"7z\xbc\xaf": "compressed with 7-Zip",
}


def packing_of(stream: IO[bytes]) -> str | None:
    """Words that follow "it is". The stream is left at its start."""
    opening = stream.read(256)
    stream.seek(0)
    return next((words for pattern, words in _OPENINGS.items() if re.match(pattern, opening)), None)


def advice_for(packing: str) -> str:
    if packing == PGP:
        return "Give the profile's transport its `pgp` settings"
    return "Unpack it and apply what it holds, and ask the bank not to compress its files"
