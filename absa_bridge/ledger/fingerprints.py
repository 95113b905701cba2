"""A payment's fingerprint: the end of its account number, and then a short hash of what it pays.

So one index finds both a payment's look-alikes and an account's payments. A second would slow every import.
"""

from zlib import crc32

# Stored fingerprints depend on these.
ACCOUNT_DIGITS = 9
HASHES = 2**32


def fingerprint(branch_code: str, account_number: str, cents: int, reference: str) -> int:
    details = f"{branch_code}{account_number.lstrip('0')} {cents} {reference}"
    return int(account_number[-ACCOUNT_DIGITS:]) * HASHES + crc32(details.encode())


def fingerprints_of(account_number: str) -> tuple[int, int]:
    """The lowest and the highest that its payments can have."""
    lowest = int(account_number[-ACCOUNT_DIGITS:]) * HASHES
    return lowest, lowest + HASHES - 1
