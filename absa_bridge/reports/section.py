"""A table that another part of the product adds to the report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    key: str
    """Its name in JSON and CSV."""
    title: str
    columns: Mapping[str, str]
    """Each row's keys, with their headings. A key that ends in `_cents` is rand."""
    rows: Iterable[Mapping[str, str | int | None]]
    """May be long, and is read once."""
