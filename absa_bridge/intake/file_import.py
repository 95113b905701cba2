"""The `import` job: one file's payments into the ledger, all or none."""

import datetime as dt
import hashlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from sqlalchemy import select

from absa_bridge.actors import Actor
from absa_bridge.background import from_a_process
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, Refused
from absa_bridge.intake.file_batches import FileBatches, WholeFile
from absa_bridge.intake.import_date import ImportDate
from absa_bridge.intake.revised_exports import paid_that_day
from absa_bridge.intake.schedule import Scheduled, date_warnings, schedule_lines, schedule_of
from absa_bridge.intake.skipped_rows import report_old_skips
from absa_bridge.ledger.columns import among
from absa_bridge.ledger.key_ranges import size_of
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.source_files import version_of
from absa_bridge.ledger.tables import Request, requests
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Moved
from absa_bridge.money import rand
from absa_bridge.payments.actions import Holds, holds_in
from absa_bridge.payments.all_or_none import NO_TOTALS, ControlTotals, all_or_none
from absa_bridge.payments.comparison import Comparison, compare_with_last, comparison_lines
from absa_bridge.payments.payees import warn_of_shared_accounts
from absa_bridge.payments.queue import Queue, Queued
from absa_bridge.payments.verified_accounts import awaiting_answer
from absa_bridge.readers import limits
from absa_bridge.readers.columns import LayoutUse
from absa_bridge.readers.problems import Problems, shown
from absa_bridge.readers.table import ReadOptions, is_csv
from absa_bridge.settings.model import Settings
from absa_bridge.text import NAMED, first_few, plural, printable

# A CSV of so many bytes is read by a second process, while this one stores it.
READ_BESIDE = range(10 * limits.MB, limits.FILE_BYTES)

Advisor = Callable[[Transaction, Settings, Queued], list[str]]
"""Warnings about what was queued, from a part of the product that importing does not know."""


@dataclass
class Imported:
    totals: dict[tuple[str, dt.date | None], Moved] = field(default_factory=dict)
    """All the file's rows, by kind and date."""
    queued: Queued = field(default_factory=Queued)
    warnings: list[str] = field(default_factory=list)
    schedule: list[Scheduled] = field(default_factory=list)
    """When each new request will leave."""
    control_total: int | None = None
    """The cents that the file's total row confirmed."""
    comparison: Comparison | None = None
    """With the last import of its layout."""
    holds: Sequence[Holds] = ()
    token: str = ""
    """Names this file and all that a check showed of it, for `shown_as`."""


def read_options(
    settings: Settings,
    encoding: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    sheet: str | None = None,
    layout: LayoutUse | None = None,
) -> ReadOptions:
    """What the caller says, or else the layout, or else the settings."""
    chosen = settings.importing
    if layout:
        encoding, date_order = encoding or layout.layout.encoding, date_order or layout.layout.date_order
    encoding, date_order = encoding or chosen.encoding, date_order or chosen.date_order
    return ReadOptions(encoding, date_order, sheet, layout, settings.guards.verify_accounts)


def import_file(
    bridge: Bridge,
    actor: Actor,
    path: Path,
    options: ReadOptions,
    *,
    profile: str | None = None,
    date: dt.date | None = None,
    on_or_before: bool = False,
    expected: ControlTotals = NO_TOTALS,
    check_only: bool = False,
    skip_known: bool = False,
    shown_as: str | None = None,
    last_row_may_be_cut: bool = False,
    unattended: bool = False,
    hold_all: str | None = None,
    advisor: Advisor = lambda *_: [],
    on_progress: Callable[[float], None] = lambda share: None,
) -> Imported:
    """`unattended`: nobody will read the warnings before the payments leave. `hold_all` is a reason.

    `shown_as` is the `token` of a check. The import is refused if it would now do anything else.
    """
    use = options.layout
    if use:
        profile, on_or_before = _profile_of(use, profile), on_or_before or use.layout.on_or_before
    if profile is not None:
        bridge.settings.pick_profile(profile)
    dates = ImportDate(bridge.calendar, date, on_or_before=on_or_before)
    reading = FileBatches(bridge.settings, actor, path, options, profile, dates, expected)
    name, problems = printable(path.name), Problems(path.name)
    read_since = version_of(path) if _is_read_beside(path) else None
    start = 0 if read_since else 0.5
    with ExitStack() as stack:
        if read_since:
            read = stack.enter_context(from_a_process(reading.read))
        else:
            read = reading.read(lambda share: on_progress(share / 2))
        tx, parts = stack.enter_context(
            all_or_none(
                bridge, actor, read, problems, source=path, check_only=check_only, read_since=read_since
            )
        )
        queue = Queue(tx, bridge.settings, "file", problems.add, use.name if use else None)
        for part in parts:
            if isinstance(part, WholeFile):
                file = part
            else:
                queue.add_batch(part.batch)
                on_progress(start + (1 - start) * part.share)
        on_progress(1)
        result = Imported(file.totals, warnings=file.warnings, control_total=file.control_total)
        sha256 = file.sha256
        about_dates = None if date else _doubt_about_dates(file, name, use)
        if about_dates and use and not unattended:
            result.warnings.append(
                f"No date is given, and layout {use.name} ignores the column "
                f"{shown(file.ignored_date_column)}, so the payments go at once."
            )
        doubts = [hold_all, about_dates if unattended else None]
        doubt = " ".join(filter(None, doubts)) or None
        queued = result.queued = queue.finish(f"Imported from {name}", doubt)
        result.warnings += _warn_of_old_dates(queued, tx.now.date(), bridge.settings.guards.stale_days)
        result.schedule = schedule_of(bridge, queued.requests, tx.now)
        result.warnings += date_warnings(bridge, result.schedule, tx.now.date())
        queue.hold_new(
            "source_row",
            file.doubtful_rows,
            f"In {name}, the amount and the next value may be one amount that a comma split.",
        )
        if last_row_may_be_cut and file.control_total is None:
            queue.hold_new(
                "id", [file.last_id], f"{name} ends without a line break, so its last row may be cut short."
            )
        if use and use.values and queued.requests and bridge.settings.guards.duplicate_days:
            result.warnings += _about_second_payments(queue, use.name, hold=unattended)
        if doubt:
            queue.hold_rest(doubt)
        if not (skip_known or bridge.settings.importing.skip_known):
            result.warnings += report_old_skips(tx, queued, name, sha256)
        result.warnings += advisor(tx, bridge.settings, queued)
        with_payees = [(one.terms.profile, one.span) for one in queued.requests if one.has_payees]
        result.warnings += warn_of_shared_accounts(tx, with_payees)
        if use and queued.requests:
            if use.values and not with_payees:
                result.warnings.append(
                    f"Layout {use.name} gives no payee, so no guard can catch a mistyped value "
                    "or a changed account."
                )
            result.comparison = compare_with_last(tx.conn, queued.requests[0].pk)
        result.warnings += _warn_of_enquiries(tx, bridge.settings, queued)
        if queued.held:
            result.holds = holds_in(tx, [one.span for one in queued.requests])
        result.token = _token(result, sha256, options)
        if shown_as not in (None, result.token):
            raise Refused(
                f"{name} would not be queued as it was shown: it may have been submitted already, or its "
                "pay date or its holds have changed. Nothing was stored. Check the file again.",
                code="import_changed",
            )
        figures = {"count": queued.count, "cents": queued.cents, "skipped": queued.skipped}
        text = f"Imported {plural(queued.count, 'payment')} ({rand(queued.cents)}) from {name}"
        how = {"layout": use.name, "columns": use.layout.columns, "values": dict(use.values)} if use else {}
        tx.record("import", {"name": name, "sha256": sha256, **figures, **how, "text": text})
    return result


def _is_read_beside(path: Path) -> bool:
    # Such a name means another file to another process.
    is_ours_alone = str(path.absolute()).startswith(("/dev/stdin", "/dev/fd/", "/proc/"))
    return not is_ours_alone and is_csv(path) and path.stat().st_size in READ_BESIDE


def _token(imported: Imported, sha256: str, options: ReadOptions) -> str:
    new = [
        (one.terms, one.size, one.cents, one.needs_approval, leaving and leaving.action_date)
        for one, leaving in imported.schedule
    ]
    content = sha256, options, new, imported.queued.skipped, imported.queued.held
    return hashlib.sha256(repr(content).encode()).hexdigest()


def check_table(imported: Imported) -> list[tuple[str, str, Moved, Moved, Moved]]:
    """For each kind and date, and for all: the file's rows, those queued and those skipped."""
    new = dict.fromkeys(imported.totals, Moved())
    for request in imported.queued.requests:
        key = request.terms.kind, request.terms.date
        new[key] = Moved(new[key].payments + request.size, new[key].cents + request.cents)
    rows = sorted(
        (kind, str(day or "at once"), given, new[kind, day]) for (kind, day), given in imported.totals.items()
    )
    queued = imported.queued
    whole = Moved(queued.count + queued.skipped, queued.cents + queued.skipped_cents)
    rows.append(("all", "", whole, Moved(queued.count, queued.cents)))
    return [
        (kind, day, given, kept, Moved(given.payments - kept.payments, given.cents - kept.cents))
        for kind, day, given, kept in rows
    ]


def describe(imported: Imported) -> list[str]:
    """What an import did, a sentence a line."""
    queued = imported.queued
    lines = [
        f"Queued {plural(queued.count, 'payment')} ({rand(queued.cents)}) "
        f"in {plural(len(queued.requests), 'request')}.",
        *schedule_lines(imported.schedule),
    ]
    if queued.skipped:
        lines.append(
            f"Skipped {plural(queued.skipped, 'row')} whose id and values the ledger has already "
            f"({rand(queued.skipped_cents)})."
        )
    for id, status in queued.ended:
        advice = "Retry it" if status == "rejected" else "Give it a new id"
        lines.append(f"{id} was skipped, but it is {status} and will not be paid. {advice} if it should be.")
    if queued.ended_count > len(queued.ended):
        lines.append(
            f"{queued.ended_count - len(queued.ended):,} more skipped rows are rejected or cancelled."
        )
    if imported.control_total is not None:
        lines.append(f"The file adds up to its total row, {rand(imported.control_total)}.")
    if imported.comparison:
        lines += comparison_lines(imported.comparison.as_json())
    if queued.held:
        lines.append(f"A guard held {plural(queued.held, 'payment')}.")
    return lines


def _profile_of(use: LayoutUse, profile: str | None) -> str | None:
    if profile and use.layout.profile not in (None, profile):
        raise InvalidInput(
            f"Layout {use.name} is for profile {use.layout.profile}, not {profile}.", code="other_profile"
        )
    return profile or use.layout.profile


def _doubt_about_dates(file: WholeFile, name: str, use: LayoutUse | None) -> str | None:
    if file.ignored_date_column is None:
        return None
    if use:
        return (
            f"Layout {use.name} has no date, and ignores the column {shown(file.ignored_date_column)} of "
            f"{name}. Released payments leave at once. "
            "Give the layout a date, or an empty one if that is meant."
        )
    return (
        f"{name} has no column named date, and its column {shown(file.ignored_date_column)} was ignored. "
        "Released payments leave at once. If they should wait, cancel them, rename that column to date, "
        "and drop the file again with new ids."
    )


def _about_second_payments(queue: Queue, layout: str, *, hold: bool) -> list[str]:
    pairs = list(paid_that_day(queue.tx, layout, queue.queued))
    if not pairs:
        return []
    named = first_few([f"{new} beside {old}" for new, old in pairs[: NAMED + 1]])
    text = (
        f"An earlier import of layout {layout} gave {plural(len(pairs), 'payee')} of this file a payment for "
        f"the same day: {named}."
    )
    advice = "If this file replaces that one, cancel one of each pair."
    if hold:
        queue.hold_new("id", [new for new, _ in pairs], f"{text} {advice}")
        return []
    return [f"{text} Both will be paid. {advice}"]


def _warn_of_enquiries(tx: Transaction, settings: Settings, queued: Queued) -> list[str]:
    if not settings.guards.verify_accounts:
        return []
    new = select(requests).where(among(tx.conn, requests.c.pk, [one.pk for one in queued.requests]))
    count = sum(
        size_of(awaiting_answer(tx.conn, settings.guards, request))
        for request in all_rows(tx.conn, Request, new)
    )
    text = f"{plural(count, 'payment')} will wait for the bank to verify the account, which can take hours."
    return [text] if count else []


def _warn_of_old_dates(queued: Queued, today: dt.date, days: int) -> list[str]:
    """The guard holds these only when they are about to go, and by then their sender may have left."""
    since = today - dt.timedelta(days=days)
    old = [(one.terms.date, one.size) for one in queued.requests if one.terms.date and one.terms.date < since]
    if not days or not old:
        return []
    count = plural(sum(size for _, size in old), "payment")
    return [
        f"The date of {count} is more than {plural(days, 'day')} ago, as early as {min(old)[0]}. "
        "When those are about to go, they will be held for a person to release or cancel."
    ]
