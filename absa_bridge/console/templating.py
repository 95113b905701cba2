"""Jinja, and the filters that every page has."""

import datetime as dt
import re
from collections.abc import Sequence
from itertools import cycle

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from absa_bridge.actors import USER_PREFIX, Right
from absa_bridge.console.routing import url
from absa_bridge.formats.banks import masked_account
from absa_bridge.money import iso_amount, money, rand
from absa_bridge.text import KIND_NOUNS, mask, plural

TONES = {
    "good": "accepted approved active applied complete done matched open paid reconciled settled",
    "wait": "held in_flight incomplete provisional redirected waiting warning",
    "bad": "critical declined disputed exceptions failed halted late rejected returned unknown unpaid",
    "busy": "pending sent submitted running",
}
_TONE_OF = {word: tone for tone, words in TONES.items() for word in words.split()}


def day(value: dt.date | str | None) -> str:
    if not value:
        return "–"
    date = dt.date.fromisoformat(value[:10]) if isinstance(value, str) else value
    return f"{date:%a} {date.day} {date:%b %Y}".replace(" ", "\N{NO-BREAK SPACE}")


def moment(value: dt.datetime | str | None) -> str:
    if not value:
        return "–"
    time = dt.datetime.fromisoformat(value) if isinstance(value, str) else value
    return f"{day(time)}, {time:%H:%M}"


def span(length: dt.timedelta) -> str:
    hours, minutes = divmod(max(0, int(length.total_seconds())) // 60, 60)
    if hours >= 48:
        return plural(hours // 24, "day")
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def words(name: object) -> str:
    """`debit_order` is `Debit order`."""
    text = KIND_NOUNS.get(str(name), str(name).replace("_", " "))
    return text[:1].upper() + text[1:]


def _labelled(row: str, headings: Sequence[str]) -> Markup:
    """Gives each cell its heading, which a phone shows beside it. Escaped text has no `<td` in it."""
    following = cycle(headings)

    def label(_: re.Match[str]) -> str:
        heading = next(following)
        return f'<td data-label="{escape(heading.lstrip(">"))}"' + " data-number" * heading.startswith(">")

    return Markup(re.sub(r"<td\b", label, escape(row)))


TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
TEMPLATES.filters |= {
    "day": day,
    "iso_amount": iso_amount,
    "labelled": _labelled,
    "mask": mask,
    "moment": moment,
    "money": money,
    "number": "{:,}".format,
    "person": lambda name: str(name).removeprefix(USER_PREFIX),
    "plural": plural,
    "rand": rand,
    "span": span,
    "tone": lambda status: _TONE_OF.get(str(status).lower(), "plain"),
    "words": words,
    "zip_self": lambda values: [(value, value) for value in values],
}
TEMPLATES.globals |= {"Right": Right, "masked_account": masked_account, "url": url}
TEMPLATES.globals["ui"] = TEMPLATES.get_template("ui.html").module
