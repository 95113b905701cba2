"""A readable account of any of the four files, for `inspect`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO, TypeVarTuple

from absa_bridge.formats.codes import unpaid_meaning
from absa_bridge.formats.common import FileHeader, FileType, Problem, ServiceName
from absa_bridge.formats.input import Entry, InputHeader, InputReader, SetStart
from absa_bridge.formats.output import OutputItem, OutputReader, Unpaid
from absa_bridge.formats.reply import Message, Reply, SetVerdict, read_reply
from absa_bridge.formats.statement import AccountStatement, StatementLine, StatementReader
from absa_bridge.money import rand
from absa_bridge.text import mask

Parts = TypeVarTuple("Parts")

MAX_ROWS = 100

_KINDS: dict[ServiceName, str] = {"eft": "EFT", "debit_order": "debit order", "verification": "verification"}


@dataclass
class ExplainedTable:
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]] = field(default_factory=list)
    more: int = 0
    """Rows left out."""

    def add(self, row: Callable[[*Parts], tuple[object, ...]], *parts: *Parts) -> None:
        """Makes the row from its parts only if there is room for it."""
        if len(self.rows) < MAX_ROWS:
            self.rows.append(tuple(map(str, row(*parts))))
        else:
            self.more += 1


@dataclass
class Explanation:
    type: FileType | None
    records: int
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)
    tables: list[ExplainedTable] = field(default_factory=list)

    def fact(self, name: str, value: object) -> None:
        self.facts.append((name, str(value)))

    def table(self, title: str, *columns: str) -> ExplainedTable:
        self.tables.append(ExplainedTable(title, columns))
        return self.tables[-1]


def _add_header(header: FileHeader | InputHeader | Reply, explanation: Explanation) -> None:
    explanation.fact("Client code", header.client_code)
    explanation.fact("Mode", header.mode)
    explanation.fact("Date", header.date)
    if not isinstance(header, FileHeader):
        explanation.fact("Transmission", header.transmission)
        explanation.fact("Reference", header.reference or "none")


def _worth(count: int, cents: int) -> str:
    return f"{count:,}, worth {rand(cents)}" if count else "0"


@dataclass(slots=True)
class _SetSummary:
    start: SetStart
    payments: int = 0
    cents: int = 0

    def row(self) -> tuple[object, ...]:
        start = self.start
        return (
            start.line,
            _KINDS[start.kind],
            start.user_code,
            start.generation,
            start.action_date,
            start.service,
            f"{self.payments:,}",
            rand(self.cents),
        )


def explain_input(stream: IO[bytes], explanation: Explanation) -> None:
    reader = InputReader(stream)
    _add_header(reader.header, explanation)
    explanation.warnings = reader.warnings
    sets = explanation.table(
        "User sets", "Line", "Kind", "User code", "Generation", "Action date", "Service", "Payments", "Total"
    )
    payments = explanation.table(
        "Payments", "Line", "Sequence", "Name", "Branch", "Account", "Reference", "Own account", "Amount"
    )
    summaries: list[_SetSummary] = []
    for item in reader:
        if isinstance(item, Entry):
            summaries[-1].payments += 1
            summaries[-1].cents += item.amount_cents
            payments.add(_payment_row, item)
        elif isinstance(item, SetStart):
            summaries.append(_SetSummary(item))
    for summary in summaries:
        sets.add(_SetSummary.row, summary)
    explanation.fact("User sets", f"{len(summaries):,}")
    for kind, title in (("eft", "EFTs"), ("debit_order", "Debit orders")):
        if of_kind := [summary for summary in summaries if summary.start.kind == kind]:
            count, cents = sum(each.payments for each in of_kind), sum(each.cents for each in of_kind)
            explanation.fact(title, _worth(count, cents))


def _payment_row(entry: Entry) -> tuple[object, ...]:
    return (
        entry.line,
        entry.sequence,
        entry.name,
        entry.branch_code,
        mask(entry.account_number),
        entry.reference,
        mask(entry.own_account),
        rand(entry.amount_cents),
    )


def explain_reply(stream: IO[bytes], explanation: Explanation) -> None:
    reply = read_reply(stream)
    _add_header(reply, explanation)
    explanation.fact("Verdict", "accepted" if reply.accepted else "rejected: nothing in it is live")
    verdicts = reply.sets + reply.enquiry_sets
    accepted = sum(verdict.accepted for verdict in verdicts) if reply.accepted else 0
    explanation.fact("Sets accepted", f"{accepted:,}")
    explanation.fact("Sets rejected", f"{len(verdicts) - accepted:,}")
    for user_code, (count, cents) in reply.echoed.items():
        explanation.fact(f"Payments echoed for {user_code}", _worth(count, cents))
    sets = explanation.table(
        "User sets", "Line", "Kind", "User code", "Generation", "Last sequence", "Verdict"
    )
    messages = explanation.table("Messages", "Line", "About", "Code", "Text")
    for message in reply.messages:
        messages.add(_message_row, message, None)
    for verdict in verdicts:
        sets.add(_verdict_row, verdict, reply)
        for message in verdict.messages:
            messages.add(_message_row, message, verdict)


def _verdict_row(verdict: SetVerdict, reply: Reply) -> tuple[object, ...]:
    outcome = "accepted" if verdict.accepted else "rejected"
    if verdict.accepted and not reply.accepted:
        outcome = "rejected with the transmission"
    kind = _KINDS[verdict.kind]
    return verdict.line, kind, verdict.user_code, verdict.generation, verdict.last_sequence, outcome


def _message_row(message: Message, verdict: SetVerdict | None) -> tuple[object, ...]:
    about = f"{verdict.user_code} generation {verdict.generation}" if verdict else "the transmission"
    if message.sequence:
        about += f", sequence {message.sequence}"
    return message.line, about, message.code, message.text


def explain_output(stream: IO[bytes], explanation: Explanation) -> None:
    reader = OutputReader(stream)
    _add_header(reader.header, explanation)
    explanation.warnings = reader.warnings
    columns = ("Line", "Kind", "User code", "Sent", "Sequence", "Name", "Account", "Amount")
    unpaids = explanation.table("Unpaids", *columns, "Reason")
    redirects = explanation.table("Redirects", *columns, "New branch and account")
    cents: Counter[str] = Counter()
    for item in reader:
        if isinstance(item, Unpaid):
            table, detail = unpaids, f"{item.reason} {unpaid_meaning(item.reason, item.qualifier)}"
        else:
            table, detail = redirects, f"{item.new_branch_code} {mask(item.new_account_number)}"
        table.add(_item_row, item, detail)
        cents[table.title] += item.amount_cents
    for table in (unpaids, redirects):
        explanation.fact(table.title, _worth(len(table.rows) + table.more, cents[table.title]))


def _item_row(item: OutputItem, detail: str) -> tuple[object, ...]:
    return (
        item.line,
        _KINDS[item.kind],
        item.user_code,
        item.transmission_date,
        item.sequence,
        item.name,
        mask(item.account_number),
        rand(item.amount_cents),
        detail,
    )


def explain_statement(stream: IO[bytes], explanation: Explanation) -> None:
    reader = StatementReader(stream)
    _add_header(reader.header, explanation)
    accounts = explanation.table("Accounts", "Line", "Account", "Statement", "Date", "Opening", "Closing")
    lines = explanation.table(
        "Lines", "Line", "Account", "Date", "Description", "Reference", "Amount", "Balance"
    )
    closing: dict[AccountStatement, int] = {}
    for item in reader:
        if isinstance(item, AccountStatement):
            account = item
            closing[account] = item.opening_cents
        elif not item.is_placeholder:
            closing[account] = item.balance_cents
            lines.add(_line_row, item, account)
    for account, cents in closing.items():
        accounts.add(_account_row, account, cents)
    explanation.fact("Accounts", f"{len(closing):,}")
    explanation.fact("Lines", f"{len(lines.rows) + lines.more:,}")
    net_cents = sum(cents - account.opening_cents for account, cents in closing.items())
    explanation.fact("Net movement", rand(net_cents))


def _account_row(account: AccountStatement, closing_cents: int) -> tuple[object, ...]:
    balances = rand(account.opening_cents), rand(closing_cents)
    return account.line, mask(account.account), account.number, account.date, *balances


def _line_row(line: StatementLine, account: AccountStatement) -> tuple[object, ...]:
    return (
        line.line,
        mask(account.account),
        line.processing_date,
        " ".join(line.description.split()),
        line.reference,
        rand(line.amount_cents),
        rand(line.balance_cents),
    )
