"""Counts, account numbers and users' text as people read them."""

from collections.abc import Sequence

NAMED = 5
MAX_REASON = 500
KIND_NOUNS = {"eft": "EFT", "debit_order": "debit order"}


def mask(account_number: str) -> str:
    """Only the last four digits, for listings and logs."""
    return "****" + account_number[-4:]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """For file names, which can hold control characters and bytes that are not text."""
    return "".join(character if character.isprintable() else "?" for character in text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def excerpt(value: object, longest: int = 200) -> str:
    """What another system said, made safe to store and to print."""
    return printable(str(value)[:longest])


def first_few(ids: Sequence[str]) -> str:
    return ", ".join(ids[:NAMED]) + (" and more" if len(ids) > NAMED else "")


def spreadsheet_text(text: str) -> str:
    """For CSV: a spreadsheet would run text that opens like a formula."""
    return (
        f"'{text}"
        if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
        else text
    )
