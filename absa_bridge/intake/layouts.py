"""Picks the layout for a file of payments, and the values that it is given."""

import re
from collections.abc import Mapping
from pathlib import Path

from absa_bridge.errors import InvalidInput
from absa_bridge.payments.fields import ID_LENGTH
from absa_bridge.readers.columns import LayoutUse
from absa_bridge.settings.layouts import BLANK
from absa_bridge.settings.model import Settings
from absa_bridge.text import printable


def saved_layout(settings: Settings, name: str, values: Mapping[str, str]) -> LayoutUse:
    layouts = settings.importing.layouts
    for known, layout in layouts.items():
        if known.casefold() == name.casefold():
            return LayoutUse(known, layout, values)
    raise InvalidInput(
        f"There is no layout {name!r}. The settings have: {', '.join(layouts) or 'none'}.", code="no_layout"
    )


def layout_of_dropped(settings: Settings, name: str, path: Path) -> LayoutUse:
    """Nobody is there to set values, so they come from the file's name. Each is one short word."""
    pattern = settings.importing.layouts[name].file_name
    if pattern is None:
        return saved_layout(settings, name, {})
    parts = BLANK.split(pattern)
    # Without spaces or brackets, so that "NetPay 2027-03 (1)" is not taken for a new period.
    found = re.fullmatch(
        r"((?:[^\W_]|[.-]){1,40})".join(map(re.escape, parts[::2])), path.stem, re.IGNORECASE
    )
    if not found:
        raise InvalidInput(
            f"{printable(path.name)} is not named like {pattern}, as layout {name} needs. Rename it.",
            code="missing_value",
        )
    return saved_layout(settings, name, dict(zip(parts[1::2], found.groups(), strict=True)))


def request_name(path: Path) -> str:
    return printable(path.stem)[:ID_LENGTH].strip() or "import"
