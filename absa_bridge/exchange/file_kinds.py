"""Every kind of file that we and the bank exchange: how to recognise, explain and apply it.

To add a kind, give it a reader in `formats`, a name in `FileType` and a row in `KINDS`.
"""

from collections.abc import Callable
from typing import IO, Any, NamedTuple

from absa_bridge.bridge import Bridge
from absa_bridge.exchange import other_statements
from absa_bridge.exchange.reply_handler import accepts_anything, apply_reply, find_transmission
from absa_bridge.exchange.verified_payments import review_unsent
from absa_bridge.formats import identification, inspection
from absa_bridge.formats.common import FormatError, Problem
from absa_bridge.formats.enquiries import has_enquiries, read_answers, read_enquiries
from absa_bridge.formats.enquiry_inspection import explain_answers, explain_enquiries
from absa_bridge.formats.identification import FileIdentity, Outline, outline_of, unrecognised
from absa_bridge.formats.inspection import Explanation
from absa_bridge.formats.mt940_file import explain_mt940, recognise_mt940
from absa_bridge.formats.notify_me import explain_notify_me, recognise_notify_me
from absa_bridge.formats.packing import advice_for, packing_of
from absa_bridge.formats.reply import Reply, read_reply
from absa_bridge.ledger.profiles import halt
from absa_bridge.ledger.statuses import FileState
from absa_bridge.ledger.tables import File
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.reconciliation.output_handler import NOTHING_BACK, apply_output
from absa_bridge.reconciliation.statement_handler import apply_statement
from absa_bridge.verification.answers import apply_answers


class Applied(NamedTuple):
    state: FileState
    note: str


class FileKind(NamedTuple):
    recognise: Callable[[Outline], FileIdentity | None]
    explain: Callable[[IO[bytes], Explanation], None]
    apply: Callable[[Transaction, Bridge, str, File, Any], Applied] | None
    """Judges what `read` gave, and writes the result for the named profile. None for a file of our own."""
    read: Callable[[IO[bytes]], Any] = lambda stream: stream
    """Runs before the transaction. Content that may not fit in memory is left for `apply` to read."""


def _apply_reply(tx: Transaction, bridge: Bridge, name: str, file: File, reply: Reply) -> Applied:
    transmission = find_transmission(tx.conn, name, reply)
    if transmission:
        return Applied(FileState.APPLIED, apply_reply(tx, bridge, transmission, file, reply))
    note = (
        f"It answers transmission {reply.transmission} with the reference {reply.reference!r}, which this "
        "ledger did not send. If another system did, adopt its INPUT."
    )
    if accepts_anything(reply) and file.state != "stray":
        halt(
            tx, name, f"The bank accepted transmission {reply.transmission}, which this ledger did not send."
        )
    return Applied(FileState.STRAY, note)


def _apply_output(tx: Transaction, bridge: Bridge, name: str, file: File, stream: IO[bytes]) -> Applied:
    answers = read_answers(stream) if has_enquiries(stream) else []
    stream.seek(0)
    note = apply_output(tx, bridge, name, file, stream)
    if answers:
        note = f"{apply_answers(tx, name, file, answers)} {note.removeprefix(NOTHING_BACK)}".rstrip()
        review_unsent(tx, bridge.settings.guards)
    return Applied(FileState.APPLIED, note)


def _explain_input(stream: IO[bytes], explanation: Explanation) -> None:
    inspection.explain_input(stream, explanation)
    if has_enquiries(stream):
        explain_enquiries(read_enquiries(stream)[1], explanation)


def _explain_output(stream: IO[bytes], explanation: Explanation) -> None:
    inspection.explain_output(stream, explanation)
    if has_enquiries(stream):
        explain_answers(read_answers(stream), explanation)


def _apply_statement(tx: Transaction, bridge: Bridge, name: str, file: File, stream: IO[bytes]) -> Applied:
    return Applied(FileState.APPLIED, apply_statement(tx, bridge, name, file, stream))


def _apply_notify_me(tx: Transaction, bridge: Bridge, name: str, file: File, stream: IO[bytes]) -> Applied:
    return Applied(*other_statements.apply_notify_me(tx, bridge, file, stream))


def _apply_mt940(tx: Transaction, bridge: Bridge, name: str, file: File, stream: IO[bytes]) -> Applied:
    return Applied(*other_statements.apply_mt940(tx, bridge, file, stream))


# The first kind that recognises a file has it.
KINDS: dict[str, FileKind] = {
    "statement": FileKind(identification.recognise_statement, inspection.explain_statement, _apply_statement),
    "input": FileKind(identification.recognise_input, _explain_input, None),
    "reply": FileKind(identification.recognise_reply, inspection.explain_reply, _apply_reply, read_reply),
    "output": FileKind(identification.recognise_output, _explain_output, _apply_output),
    "notify_me": FileKind(recognise_notify_me, explain_notify_me, _apply_notify_me),
    "mt940": FileKind(recognise_mt940, explain_mt940, _apply_mt940),
}


def identify(stream: IO[bytes]) -> FileIdentity:
    """Never raises over the file's content: what cannot be told is None."""
    outline = outline_of(stream)
    return next(filter(None, (kind.recognise(outline) for kind in KINDS.values())), unrecognised(outline))


def explain(stream: IO[bytes]) -> Explanation:
    """Never raises over the file's content. A faulty file gets its problems, and no totals."""
    found = identify(stream)
    explanation = Explanation(found.type, found.records)
    if found.type is None:
        text = "the file does not open like an INPUT, REPLY, OUTPUT or STATEMENT, or like NotifyMe or MT940"
        stream.seek(0)
        if packing := packing_of(stream):
            text = f"the file is {packing}. {advice_for(packing)}"
        explanation.problems.append(Problem(1, text))
        return explanation
    stream.seek(0)
    try:
        KINDS[found.type].explain(stream, explanation)
    except FormatError as error:
        explanation.problems = error.problems
    explanation.tables = [table for table in explanation.tables if table.rows]
    return explanation
