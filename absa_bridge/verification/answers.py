"""Matches the bank's answers to enquiries: by the reference, if the account and ID number agree too."""

from collections import Counter
from collections.abc import Mapping, Sequence

from sqlalchemy import delete, insert, select

from absa_bridge.formats.enquiries import EnquirySet
from absa_bridge.ledger.attention import Item, close_item, item_id, open_item
from absa_bridge.ledger.rows import all_rows
from absa_bridge.ledger.tables import File
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.text import first_few, plural
from absa_bridge.verification import store
from absa_bridge.verification.rules import replaces
from absa_bridge.verification.tables import Enquiry, UnmatchedResult, unmatched_results

_UNMATCHED = "verification_unmatched"


def apply_answers(tx: Transaction, profile: str, file: File, found: Sequence[EnquirySet]) -> str:
    """Returns what it did, in a sentence."""
    results = [
        UnmatchedResult(
            file.pk, one.line, profile, one.reference, one.account_number, one.id_number, one.codes
        )
        for user_set in found
        for one in user_set.enquiries
    ]
    outcomes, unmatched = _match(tx, profile, results)
    if unmatched:
        tx.execute(insert(unmatched_results), [one._asdict() for one in unmatched])
        text = (
            f"{file.name} has {plural(len(unmatched), 'verification result')} that no enquiry of ours fits "
            f"({first_few([f'line {one.line}' for one in unmatched])}). "
            "If another system asked, adopt its INPUT."
        )
        item = Item(item_id(_UNMATCHED, file.pk), _UNMATCHED, text, profile, count=len(unmatched))
        open_item(tx, item)
        outcomes["not matched to an enquiry"] = len(unmatched)
    outcomes["known already"] = len(results) - outcomes.total()
    said = ", ".join(f"{count:,} {what}" for what, count in outcomes.items() if count)
    return f"{plural(len(results), 'verification result')}: {said or 'none'}."


def apply_early_answers(tx: Transaction, profile: str) -> None:
    """Those that came before their INPUT was adopted."""
    waiting = select(unmatched_results).filter_by(profile=profile).order_by("file_pk", "line")
    results = all_rows(tx.conn, UnmatchedResult, waiting)
    _, unmatched = _match(tx, profile, results)
    tx.execute(delete(unmatched_results).filter_by(profile=profile))
    if unmatched:
        tx.execute(insert(unmatched_results), [one._asdict() for one in unmatched])
    for file_pk in sorted({one.file_pk for one in results} - {one.file_pk for one in unmatched}):
        close_item(tx, item_id(_UNMATCHED, file_pk))


def _match(
    tx: Transaction, profile: str, results: Sequence[UnmatchedResult]
) -> tuple[Counter[str], list[UnmatchedResult]]:
    known = store.by_reference(tx.conn, profile, [one.reference for one in results])
    news: dict[int, tuple[Enquiry, str, Mapping[str, object]]] = {}
    unmatched = []
    for result in results:
        enquiry = known.get((result.reference, result.account_number, result.id_number))
        if enquiry is None:
            unmatched.append(result)
        elif replaces(result.codes, news[enquiry.pk][1] if enquiry.pk in news else enquiry.codes):
            news[enquiry.pk] = enquiry, result.codes, {"file": result.file_pk, "line": result.line}
    return Counter(str(one.status) for one in store.answer(tx, list(news.values()))), unmatched
