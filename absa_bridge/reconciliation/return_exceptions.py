"""The exceptions of unpaids and redirects that change no payment, in words."""

import datetime as dt

from absa_bridge.formats.codes import unpaid_meaning
from absa_bridge.ledger.attention import Item
from absa_bridge.money import rand
from absa_bridge.reconciliation.evidence_rows import FILED_RETURNS, RETURN_MARK, FiledReturn
from absa_bridge.reconciliation.exceptions import ExceptionGroupSpec, evidence, exception
from absa_bridge.reconciliation.tables import ReturnOutcome, ReturnType, returns
from absa_bridge.text import mask


def exception_groups(profile: str, user_code: str, sent: dt.date) -> list[ExceptionGroupSpec[FiledReturn]]:
    batch = (profile, user_code, sent)
    many = f"unpaids and redirects for {user_code} of {sent}"
    unmatched = returns.c.outcome.in_(
        [ReturnOutcome.UNMATCHED, ReturnOutcome.SECOND, ReturnOutcome.OTHER_ACCOUNT]
    )
    differs = returns.c.outcome == ReturnOutcome.DIFFERS
    return [
        ExceptionGroupSpec(
            "unmatched_return",
            batch,
            FiledReturn,
            FILED_RETURNS,
            returns.c.amount_cents,
            RETURN_MARK,
            unmatched,
            _exception,
            f"{many} match no accepted payment",
        ),
        ExceptionGroupSpec(
            "amount_differs",
            batch,
            FiledReturn,
            FILED_RETURNS,
            returns.c.amount_cents,
            RETURN_MARK,
            differs,
            _exception,
            f"{many} differ from their payments",
        ),
    ]


def _exception(row: FiledReturn) -> Item:
    what = "A redirect"
    if row.type == ReturnType.UNPAID:
        what = f"An unpaid ({row.reason}, {unpaid_meaning(row.reason or '', row.qualifier or '')})"
    trouble = {
        "unmatched": "belongs to no payment of an accepted set. Its REPLY may still come. If another system "
        "sent it, adopt that INPUT.",
        "second": f"is the second for payment {row.id}, and differs from the other. Ask the bank.",
        "other_account": f"has the numbers of payment {row.id}, which went to another account. No payment "
        "was changed. Ask the bank which payment it means.",
        "differs": f"has the numbers of payment {row.id}, which was for {rand(row.sent_cents or 0)}. The "
        "payment is left as it was. Ask the bank.",
    }[row.outcome]
    return exception(
        "amount_differs" if row.outcome == ReturnOutcome.DIFFERS else "unmatched_return",
        [row.profile, row.user_code, row.transmission_date, row.sequence, row.digest],
        f"{what} of {rand(row.amount_cents)} for account {mask(row.account_number)}, {row.user_code} "
        f"sequence {row.sequence} of {row.transmission_date}, {trouble}",
        profile=row.profile,
        # All of it even where it differs by a cent: that much came back, and no payment was rejected.
        cents=row.amount_cents,
        date=row.date,
        sources=[evidence(row)],
    )
