"""Sorts a file's rows into requests."""

import datetime as dt
from itertools import chain, groupby
from operator import countOf
from typing import Any

from absa_bridge.actors import Actor
from absa_bridge.errors import InvalidInput
from absa_bridge.intake.import_date import ImportDate
from absa_bridge.intake.payment_file import PaymentFile
from absa_bridge.ledger.transitions import Moved
from absa_bridge.payments.batch import Batch, RequestTerms
from absa_bridge.payments.queue import BadTerm, terms_for
from absa_bridge.payments.row import PaymentColumns
from absa_bridge.settings.model import Settings

MAX_REQUESTS = 100_000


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
        self.last_id = ""
        self._terms: dict[tuple[Any, ...], RequestTerms] = {}
        self._named: dict[str, RequestTerms] = {}

    @property
    def whole(self) -> Moved:
        figures = self.totals.values()
        return Moved(sum(one.payments for one in figures), sum(one.cents for one in figures))

    def sort(self, given: PaymentColumns) -> Batch:
        self.last_id = given.id[-1]
        places: dict[RequestTerms, list[int]] = {}
        end = 0
        # In the order of `terms_for`.
        keys = zip(given.profile, given.kind, given.from_account, given.date, given.request, strict=True)
        for key, neighbours in groupby(keys):
            start, end = end, end + countOf(neighbours, key)
            try:
                terms = self._terms.get(key) or self._new_terms(key)
            except BadTerm as error:
                for at in range(start, end):
                    self.problems.add(
                        given.row[at], error.column, getattr(given, error.column)[at], str(error)
                    )
                continue
            places.setdefault(terms, []).extend(range(start, end))
        order = list(chain.from_iterable(places.values()))
        sizes = [(terms, len(its)) for terms, its in places.items()]
        batch = Batch(sizes, given if order == list(range(end)) else given.only(order))
        for terms, part in batch.parts():
            count, cents = self.totals.get((terms.kind, terms.date), Moved())
            amounts = batch.payments.amount_cents[part]
            self.totals[terms.kind, terms.date] = Moved(count + len(amounts), cents + sum(amounts))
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
