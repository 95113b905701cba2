"""Sorts a file's rows into requests."""

import datetime as dt
from itertools import groupby
from operator import itemgetter
from typing import Any

from absa_bridge.actors import Actor
from absa_bridge.errors import InvalidInput
from absa_bridge.intake.import_date import ImportDate
from absa_bridge.intake.payment_file import PaymentFile
from absa_bridge.ledger.transitions import Moved
from absa_bridge.payments.queue import BadTerm, Batch, RequestTerms, terms_for
from absa_bridge.payments.row import PaymentRow
from absa_bridge.settings.model import Settings

MAX_REQUESTS = 100_000

# profile, kind, from_account, date and request, in the order of `terms_for`
_TERMS = itemgetter(13, 2, 12, 10, 11)


class RequestSorter:
    """Sorts rows into requests, and checks them against the settings and each other."""

    def __init__(
        self,
        settings: Settings,
        actor: Actor,
        file: PaymentFile,
        profile: str | None,
        dates: ImportDate,
        name: str | None,
    ) -> None:
        """`name` is for the requests of rows that name none."""
        self.dates = dates
        self.name = name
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
        profile, kind, from_account, date, name = key
        profile = profile or self.profile
        if self.profile not in (None, profile):
            raise BadTerm("profile", f"is not {self.profile}, for which the file is imported.")
        if profile is None:
            self.settings.pick_profile(None)
        terms = terms_for(self.settings, profile, kind, from_account, self.dates.of_row(date), name)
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
        terms = self._terms[key] = terms._replace(name=name or self.name)
        return terms
