"""The `import` job: one file's payments into the ledger, all or none."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

from absa_bridge.actors import Actor
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput
from absa_bridge.intake.payment_file import PaymentFile
from absa_bridge.intake.schedule import Scheduled, date_warnings, schedule_lines, schedule_of
from absa_bridge.intake.skipped_rows import report_old_skips
from absa_bridge.ledger.archive import sha256_of
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Moved
from absa_bridge.money import rand
from absa_bridge.payments.all_or_none import NO_TOTALS, ControlTotals, all_or_none
from absa_bridge.payments.queue import BadTerm, Batch, Queue, Queued, RequestTerms, terms_for
from absa_bridge.payments.row import PaymentRow
from absa_bridge.readers.problems import shown
from absa_bridge.readers.table import ReadOptions
from absa_bridge.settings.model import Settings
from absa_bridge.text import plural, printable

MAX_REQUESTS = 100_000

# profile, kind, from_account, date and request, in the order of `terms_for`
_TERMS = itemgetter(13, 2, 12, 10, 11)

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


def read_options(
    settings: Settings,
    encoding: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    sheet: str | None = None,
) -> ReadOptions:
    """What the command line says, or else the settings."""
    chosen = settings.importing
    return ReadOptions(encoding or chosen.encoding, date_order or chosen.date_order, sheet)


def import_file(
    bridge: Bridge,
    actor: Actor,
    path: Path,
    options: ReadOptions,
    *,
    profile: str | None = None,
    expected: ControlTotals = NO_TOTALS,
    check_only: bool = False,
    skip_known: bool = False,
    last_row_may_be_cut: bool = False,
    unattended: bool = False,
    hold_all: str | None = None,
    advisor: Advisor = lambda *_: [],
    on_progress: Callable[[float], None] = lambda share: None,
) -> Imported:
    """`unattended`: nobody will read the warnings before the payments leave. `hold_all` is a reason."""
    if profile is not None:
        bridge.settings.pick_profile(profile)
    file = PaymentFile(path, options, lambda share: on_progress(share / 2))
    sorter = _RequestSorter(bridge.settings, actor, file, profile)
    name, sha256 = printable(path.name), ""

    def check_totals() -> None:
        nonlocal sha256
        expected.check(path, *sorter.whole)
        # Before the transaction, which others wait for.
        sha256 = sha256_of(path)

    with all_or_none(
        bridge,
        actor,
        map(sorter.sort, file.batches()),
        file.problems,
        check_totals=check_totals,
        check_only=check_only,
    ) as (tx, batches):
        result = Imported(sorter.totals, warnings=list(file.warnings))
        queue = Queue(tx, bridge.settings, "file", file.problems.add)
        doubtful: list[str] = []
        for done, batch in enumerate(batches, 1):
            queue.add(batch)
            if numbers := file.doubtful_rows:
                doubtful += [row[1] for rows in batch.values() for row in rows if row[0] in numbers]
            on_progress(0.5 + done / sorter.batches / 2)
        doubts = [hold_all, _doubt_about_dates(file, name) if unattended else None]
        doubt = " ".join(filter(None, doubts)) or None
        queued = result.queued = queue.finish(f"Imported from {name}", doubt)
        result.warnings += _warn_of_old_dates(queued, tx.now.date(), bridge.settings.guards.stale_days)
        result.schedule = schedule_of(bridge, queued.requests, tx.now)
        result.warnings += date_warnings(bridge, result.schedule, tx.now.date())
        queue.hold_new(
            doubtful, f"In {name}, the amount and the next value may be one amount that a comma split."
        )
        if last_row_may_be_cut:
            queue.hold_new(
                [sorter.last_id], f"{name} ends without a line break, so its last row may be cut short."
            )
        if doubt:
            queue.hold_rest(doubt)
        if not (skip_known or bridge.settings.importing.skip_known):
            result.warnings += report_old_skips(tx, queued, name, sha256)
        result.warnings += advisor(tx, bridge.settings, queued)
        figures = {"count": queued.count, "cents": queued.cents, "skipped": queued.skipped}
        text = f"Imported {plural(queued.count, 'payment')} ({rand(queued.cents)}) from {name}"
        tx.record("import", {"name": name, "sha256": sha256, **figures, "text": text})
    return result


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
    if queued.held:
        lines.append(f"A guard held {plural(queued.held, 'payment')}.")
    return lines


class _RequestSorter:
    """Sorts rows into requests, and checks them against the settings and each other."""

    def __init__(self, settings: Settings, actor: Actor, file: PaymentFile, profile: str | None) -> None:
        self.settings = settings
        self.actor = actor
        self.problems = file.problems
        self.profile = profile
        self.totals: dict[tuple[str, dt.date | None], Moved] = {}
        self.batches = 0
        self.last_id = ""
        self._terms: dict[tuple[Any, ...], RequestTerms] = {}
        self._named: dict[str, RequestTerms] = {}

    @property
    def whole(self) -> Moved:
        figures = self.totals.values()
        return Moved(sum(one.payments for one in figures), sum(one.cents for one in figures))

    def sort(self, rows: list[tuple[Any, ...]]) -> Batch:
        self.batches += 1
        self.last_id = PaymentRow(*rows[-1]).id
        # Plain tuples, with the fields of `PaymentRow`: this runs for every row of a full day.
        batch: dict[RequestTerms, list[tuple[Any, ...]]] = {}
        for key, neighbours in groupby(rows, _TERMS):
            group = list(neighbours)
            try:
                terms = self._terms.get(key) or self._new_terms(key)
            except BadTerm as error:
                for row in group:
                    self.problems.add(
                        row[0], error.column, getattr(PaymentRow(*row), error.column), str(error)
                    )
                continue
            batch.setdefault(terms, []).extend(group)
        for terms, group in batch.items():
            count, cents = self.totals.get((terms.kind, terms.date), Moved())
            self.totals[terms.kind, terms.date] = Moved(
                count + len(group), cents + sum(row[8] for row in group)
            )
        return batch

    def _new_terms(self, key: tuple[Any, ...]) -> RequestTerms:
        profile = key[0] or self.profile
        if self.profile not in (None, profile):
            raise BadTerm("profile", f"is not {self.profile}, for which the file is imported.")
        if profile is None:
            self.settings.pick_profile(None)
        terms = terms_for(self.settings, profile, *key[1:])
        self.actor.require_profile(terms.profile)
        if terms.name and self._named.setdefault(terms.name, terms) != terms:
            raise BadTerm(
                "request",
                "has an earlier row with another kind, from_account or date. "
                "Make them agree, or give this row another request.",
            )
        if len(self._terms) >= MAX_REQUESTS:
            raise InvalidInput(
                f"The file has more than {MAX_REQUESTS:,} requests. Split it.", code="too_many_requests"
            )
        self._terms[key] = terms
        return terms


def _doubt_about_dates(file: PaymentFile, name: str) -> str | None:
    if file.ignored_date_column is None:
        return None
    return (
        f"{name} has no column named date, and its column {shown(file.ignored_date_column)} was ignored. "
        "Released payments leave at once. If they should wait, cancel them, rename that column to date, "
        "and drop the file again with new ids."
    )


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
