"""Writes an INPUT, a user set at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import NamedTuple

from absa_bridge.formats.common import FormatError, Kind, Mode, Problem
from absa_bridge.formats.input_totals import SHORT_ACCOUNT_DIGITS, SetTotals
from absa_bridge.formats.records import OurHeader, Payment, SetContra, SetHeader, SetTrailer, Trailer
from fixed_width import RecordError, Sink, Writer

_SERVICES: dict[Kind, str] = {"eft": "BATCH", "debit_order": "SAMEDAY"}
_OWN_ACCOUNT_TYPE = 1


class InputHeader(NamedTuple):
    mode: Mode
    date: date
    client_code: str
    client_name: str
    transmission: int
    reference: str


class SetSpec(NamedTuple):
    kind: Kind
    user_code: str
    generation: int
    first_sequence: int
    created: date
    action_date: date
    own_branch: str
    own_account: str
    short_name: str
    entry_class: int
    contra_tag: str
    """Up to 14 characters after CONTRA, by which the set is found on the statement."""


class PaymentFields(NamedTuple):
    """Of some payments, by field."""

    branch_code: Sequence[str]
    account_number: Sequence[str]
    account_type: Sequence[int]
    amount_cents: Sequence[int]
    reference: Sequence[str]
    name: Sequence[str]


class WrittenSet(NamedTuple):
    count: int  # type: ignore[assignment]  # hides tuple.count, which nobody needs here
    total_cents: int
    last_sequence: int
    """The contra's."""
    contra_reference: str
    line: int
    """The set header's."""


class InputWriter:
    """Raises FormatError over any value that does not fit. The file can then never get its trailer."""

    def __init__(self, stream: Sink, header: InputHeader) -> None:
        self._out = Writer(stream)
        self._mode = header.mode
        self._usable = True
        with self._writing():
            self._out.add(OurHeader, **header._asdict())

    def write_set(self, spec: SetSpec, payments: Iterable[PaymentFields]) -> WrittenSet:
        line = self._out.count + 1
        totals = SetTotals()
        with self._writing():
            self._write_header(spec)
            self._write_payments(spec, payments, totals)
            if not totals.payments:
                raise RecordError("a user set needs at least one payment", line=line)
            last_sequence = spec.first_sequence + totals.payments
            reference = self._write_contra(spec, last_sequence, totals)
            self._write_trailer(spec, last_sequence, totals)
        return WrittenSet(totals.payments, totals.payment_cents, last_sequence, reference, line)

    def close(self) -> None:
        """Writes the trailer. The stream stays open."""
        with self._writing():
            self._out.add(Trailer, mode=self._mode, records=self._out.count + 1)
        self._usable = False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if not self._usable:
            raise RuntimeError("This INPUT is closed, or a write to it failed")
        self._usable = False
        try:
            yield
        except RecordError as error:
            raise FormatError([Problem(error.line or self._out.count + 1, error.reason)]) from None
        self._usable = True

    def _of_set(self, spec: SetSpec) -> dict[str, object]:
        return {"kind": spec.kind, "mode": self._mode, "user_code": spec.user_code}

    def _of_transfer(self, spec: SetSpec) -> dict[str, object]:
        return self._of_set(spec) | {
            "record_type": spec.kind,
            "own_branch": spec.own_branch,
            "own_account": spec.own_account,
            "action_date": spec.action_date,
        }

    def _write_header(self, spec: SetSpec) -> None:
        self._out.add(
            SetHeader,
            **self._of_set(spec),
            created=spec.created,
            purge_date=spec.action_date,
            first_action_date=spec.action_date,
            last_action_date=spec.action_date,
            first_sequence=spec.first_sequence,
            generation=spec.generation,
            service=_SERVICES[spec.kind],
        )

    def _write_payments(self, spec: SetSpec, payments: Iterable[PaymentFields], totals: SetTotals) -> None:
        shared = self._of_transfer(spec) | {"entry_class": spec.entry_class, "short_name": spec.short_name}
        for some in payments:
            first = spec.first_sequence + totals.payments
            columns = some._asdict() | {"sequence": range(first, first + len(some.name))}
            accounts = some.account_number
            if max(map(len, map(str, accounts))) > SHORT_ACCOUNT_DIGITS:
                columns["account_number"], columns["long_account"] = zip(
                    *map(_two_fields, accounts), strict=True
                )
                accounts = [account[-SHORT_ACCOUNT_DIGITS:] for account in accounts]
            if 0 in some.amount_cents:
                line = self._out.count + some.amount_cents.index(0) + 1
                raise RecordError(f"{Payment.amount_cents.place}: a payment must be above 0", line=line)
            self._out.extend(Payment.format_columns(columns, **shared))
            totals.payments += len(accounts)
            totals.payment_cents += sum(some.amount_cents)
            totals.account_sum += sum(map(int, accounts))

    def _write_contra(self, spec: SetSpec, sequence: int, totals: SetTotals) -> str:
        reference = spec.short_name.ljust(Payment.short_name.length) + "CONTRA" + spec.contra_tag
        self._out.add(
            SetContra,
            **self._of_transfer(spec),
            sequence=sequence,
            branch_code=spec.own_branch,
            account_number=spec.own_account,
            account_type=_OWN_ACCOUNT_TYPE,
            amount_cents=totals.payment_cents,
            reference=reference,
        )
        totals.contras = 1
        totals.contra_cents = totals.payment_cents
        totals.account_sum += int(spec.own_account)
        return reference.rstrip()

    def _write_trailer(self, spec: SetSpec, last_sequence: int, totals: SetTotals) -> None:
        self._out.add(
            SetTrailer,
            **self._of_set(spec),
            first_sequence=spec.first_sequence,
            last_sequence=last_sequence,
            first_action_date=spec.action_date,
            last_action_date=spec.action_date,
            **totals.trailer_values(spec.kind),
        )


def _two_fields(account: str) -> tuple[str, str]:
    """The short one and the long one. Both fill with zeros, so leading zeros do not make an account long."""
    return ("0", account) if len(account.lstrip("0")) > SHORT_ACCOUNT_DIGITS else (account, "0")
