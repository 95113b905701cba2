"""Amounts, commands and other systems' words, as they appear in messages."""

import shlex
from collections.abc import Sequence

from absa_bridge.money import rand
from absa_bridge.text import printable

NAMED = 5


def money(cents: int, currency: str) -> str:
    return rand(cents) if currency == "ZAR" else rand(cents).replace("R", f"{currency} ")


def command(name: str, envelope_id: str, rest: str = "") -> str:
    words = ["absa-bridge envelopes", name, shlex.quote(envelope_id), rest]
    return f"`{' '.join(filter(None, words))}`"


def quoted(value: object, longest: int = 200) -> str:
    """What a mapper, a bank or a connector said, made safe to store and to print."""
    return printable(str(value)[:longest])


def some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:NAMED]) + (" and more" if len(ids) > NAMED else "")
