"""Attention items as the text of a message. Pure."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from absa_bridge.ledger.attention import Item
from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.messaging.apprise_client import Notice
from absa_bridge.text import mask, printable

MOST_ITEMS = 20
LONGEST_TEXT = 1000
# An item can quote a bank's file, a payee or an error, so no list of fields would cover them all.
_LONG_NUMBER = re.compile(r"\d{7,}")
_URL = re.compile(r"(?P<scheme>\b\w+://)(\S*@)?(?P<host>[^\s/?#]*)\S*")


class News(NamedTuple):
    opened: Sequence[Item] = ()
    """With those that have become critical."""
    still_open: Sequence[Item] = ()
    closed: Sequence[Item] = ()


def notice_of(news: News, console_url: str | None) -> Notice:
    """The most urgent comes first, because an SMS has room for little else."""
    entries = [(item.severity.upper(), item) for item in news.opened]
    entries += [("STILL CRITICAL", item) for item in news.still_open]
    entries.sort(key=lambda entry: entry[1].severity != Severity.CRITICAL)
    entries += [("CLOSED", item) for item in news.closed]
    label, first = entries[0]
    more = f", and {len(entries) - 1:,} more" if len(entries) > 1 else ""
    body = paragraphs(entries, console_url)
    if not more:
        body = body.partition("\n")[2]
    title = f"{label}: {first.title}{more}"
    if label == "CLOSED":
        return Notice(title, body, "success")
    return Notice(title, body, "failure" if first.severity == Severity.CRITICAL else "warning")


def paragraphs(entries: Sequence[tuple[str, Item]], console_url: str | None) -> str:
    """One for each item, which opens with its label."""
    parts = []
    for label, item in entries[:MOST_ITEMS]:
        lines = [
            f"{label}: {item.title}",
            ("It said: " if label == "CLOSED" else "") + safe(item.text),
            f"Item {item.id}" + (f", profile {item.profile}" if item.profile else ""),
        ]
        if console_url:
            lines.append(f"{console_url.rstrip('/')}/attention/{quote(item.id, safe='')}")
        parts.append("\n".join(lines))
    if len(entries) > MOST_ITEMS:
        parts.append(f"And {len(entries) - MOST_ITEMS:,} more. The status lists all that are open.")
    return "\n\n".join(parts)


def safe(text: str) -> str:
    """On one line, with long numbers masked and URLs cut down to their host."""
    text = _URL.sub(r"\g<scheme>\g<host>", printable(" ".join(text.split())))
    text = _LONG_NUMBER.sub(lambda number: mask(number[0]), text)
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"
