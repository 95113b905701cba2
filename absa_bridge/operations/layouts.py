"""Layouts: listing them, suggesting one, and trying one on a file. None of these stores anything."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.formats.common import Kind
from absa_bridge.intake.file_import import read_options
from absa_bridge.intake.layout_suggestion import Suggestion, suggest
from absa_bridge.intake.layouts import saved_layout
from absa_bridge.intake.payment_file import PaymentFile
from absa_bridge.payments.row import PaymentRow
from absa_bridge.readers.columns import LayoutUse, ReadOptions
from absa_bridge.readers.dates import DateOrder
from absa_bridge.settings.layouts import Layout

SHOWN_ROWS = 10


class Trial(NamedTuple):
    rows: list[PaymentRow]
    """The first, as they would be queued."""
    payments: int
    cents: int
    control_total: int | None
    warnings: list[str]


def list_layouts(bridge: Bridge, actor: Actor) -> dict[str, Layout]:
    """`Layout.names` has what each takes from a file or a value."""
    actor.require(Right.READ)
    layouts = bridge.settings.importing.layouts
    return {name: one for name, one in layouts.items() if one.profile is None or actor.sees(one.profile)}


def reading_options(
    bridge: Bridge,
    actor: Actor,
    layout: str | Mapping[str, object] | None = None,
    values: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    date_order: DateOrder | None = None,
    sheet: str | None = None,
) -> ReadOptions:
    """For any importer. `layout` is a saved one's name, or an unsaved one as the settings would have it."""
    actor.require(Right.READ)
    use = None
    if isinstance(layout, str):
        use = saved_layout(bridge.settings, layout, values or {})
    elif layout is not None:
        use = LayoutUse("unsaved", _checked(layout), values or {})
    elif values:
        raise InvalidInput("Values are set only for a layout. Name the layout too.", code="no_layout")
    if use and use.layout.profile:
        actor.require_profile(use.layout.profile)
    return read_options(bridge.settings, encoding, date_order, sheet, use)


def suggest_layout(
    bridge: Bridge, actor: Actor, path: Path, options: ReadOptions, kind: Kind = "eft"
) -> Suggestion:
    actor.require(Right.READ)
    return suggest(path, replace(options, layout=None), kind)


def try_layout(
    bridge: Bridge, actor: Actor, path: Path, options: ReadOptions, size: int = SHOWN_ROWS
) -> Trial:
    """Reads the whole file, and refuses what an import's reading would. It does not look at the ledger."""
    actor.require(Right.READ)
    file = PaymentFile(path, options)
    first: list[PaymentRow] = []
    count = cents = 0
    for batch in file.batches():
        rows = batch.rows()
        first += rows[: size - len(first)]
        count += len(rows)
        cents += sum(row.amount_cents for row in rows)
    return Trial(first, count, cents, file.control_total, file.warnings)


def _checked(layout: Mapping[str, object]) -> Layout:
    try:
        return Layout.model_validate(layout)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, ('layout', *fault['loc'])))}: {fault['msg'].removeprefix('Value error, ')}."
            for fault in error.errors()
        ]
        raise InvalidInput("\n".join(faults), code="bad_layout") from None
