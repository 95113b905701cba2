"""What `inspect` says of verification enquiries and their results."""

from collections import Counter
from collections.abc import Sequence

from absa_bridge.formats.enquiries import EnquiryRecord, EnquirySet
from absa_bridge.formats.inspection import Explanation
from absa_bridge.formats.verification_results import describe, outcome
from absa_bridge.text import mask

_COLUMNS = ("Line", "Department", "Generation", "Reference", "Name", "Branch", "Account", "ID number")


def explain_enquiries(found: Sequence[EnquirySet], explanation: Explanation) -> None:
    table = explanation.table("Verification enquiries", *_COLUMNS)
    for user_set in found:
        for one in user_set.enquiries:
            table.add(_row, user_set, one)
    explanation.fact(table.title, f"{len(table.rows) + table.more:,}")


def explain_answers(found: Sequence[EnquirySet], explanation: Explanation) -> None:
    table = explanation.table("Verification results", *_COLUMNS, "Result", "Answer")
    outcomes: Counter[str] = Counter()
    for user_set in found:
        for one in user_set.enquiries:
            outcomes[outcome(one.codes)] += 1
            table.add(_answer_row, user_set, one)
    explanation.fact(table.title, ", ".join(f"{count:,} {name}" for name, count in outcomes.items()) or "0")


def _row(user_set: EnquirySet, one: EnquiryRecord) -> tuple[object, ...]:
    name = f"{one.initials} {one.surname}".strip()
    holder = name, one.branch_code or "Absa", mask(one.account_number), mask(one.id_number)
    return one.line, user_set.department, user_set.generation, one.reference, *holder


def _answer_row(user_set: EnquirySet, one: EnquiryRecord) -> tuple[object, ...]:
    return *_row(user_set, one), outcome(one.codes), describe(one.codes)
