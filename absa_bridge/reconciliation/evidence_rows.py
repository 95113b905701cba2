"""Stored returns, statements, lines and contras, each with the file and line that it came from."""

import datetime as dt
from typing import NamedTuple

from absa_bridge.ledger.rows import select_fields
from absa_bridge.ledger.tables import contras, files, payments, sets, transmissions
from absa_bridge.reconciliation.tables import ReturnOutcome, ReturnType, lines, matches, returns, statements


class FiledReturn(NamedTuple):
    pk: int
    profile: str
    date: dt.date
    type: ReturnType
    user_code: str
    transmission_date: dt.date
    sequence: int
    own_account: str
    account_number: str
    amount_cents: int
    reason: str | None
    qualifier: str | None
    digest: int
    outcome: ReturnOutcome
    id: str | None
    """Of the payment that has its numbers, as is `sent_cents`."""
    sent_cents: int | None
    file: str
    sha256: str
    line: int


class FiledStatement(NamedTuple):
    pk: int
    profile: str
    mode: str
    account: str
    number: int
    date: dt.date
    opening_cents: int
    closing_cents: int
    digest: str
    counted: bool
    item: str | None
    file: str
    sha256: str
    line: int


class FiledLine(NamedTuple):
    """With the facts of its statement."""

    pk: int
    processing_date: dt.date
    effective_date: dt.date
    cents: int
    description: str
    reference: str
    ours: int
    item: str | None
    place: int
    """Among its statement's lines, from 0."""
    profile: str
    mode: str
    account: str
    number: int
    date: dt.date
    counted: bool
    file_pk: int
    file: str
    sha256: str
    line: int


class FiledContra(NamedTuple):
    """An accepted contra, with its set and its match. The file is our INPUT."""

    contra_pk: int
    profile: str
    account: str
    cents: int
    standing: str
    line_pk: int | None
    item: str | None
    reference: str
    action_date: dt.date
    payments: int
    user_code: str
    generation: int
    sent: dt.date
    file: str
    sha256: str
    line: int


Filed = FiledReturn | FiledStatement | FiledLine | FiledContra

RETURN_MARK = returns.c.digest % 2**31 + returns.c.sequence
LINE_PLACE = lines.c.pk - statements.c.first_key

_FILE = {"file": files.c.name, "sha256": files.c.sha256}
FILED_RETURNS = (
    select_fields(FiledReturn, returns, payments, sent_cents=payments.c.amount_cents, **_FILE)
    .join_from(returns, files, files.c.pk == returns.c.file_pk)
    .outerjoin(payments, payments.c.pk == returns.c.payment_pk)
)
FILED_STATEMENTS = select_fields(FiledStatement, statements, **_FILE).join_from(statements, files)
FILED_LINES = (
    select_fields(FiledLine, lines, statements, place=LINE_PLACE, **_FILE)
    .join_from(lines, statements, statements.c.pk == lines.c.statement_pk)
    .join(files, files.c.pk == statements.c.file_pk)
)
FILED_CONTRAS = (
    select_fields(FiledContra, matches, contras, sets, sent=transmissions.c.date, **_FILE)
    .select_from(contras.join(matches).join(sets).join(transmissions))
    .join(files, files.c.pk == transmissions.c.file_pk)
)
