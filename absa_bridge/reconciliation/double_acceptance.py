"""Payments that stand in two accepted sets, because a REPLY came after they had been sent again."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping

from sqlalchemy import exists, select

from absa_bridge.ledger.columns import among
from absa_bridge.ledger.tables import contras, members, payments, sets, transmissions
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.ledger.transitions import Move, Place, Step, move_in_turn
from absa_bridge.reconciliation.contra_rules import SETTLING
from absa_bridge.reconciliation.tables import ReturnOutcome, ReturnType, matches, returns

_SEQUENCE = members.c.first_sequence + payments.c.pk - members.c.first_payment

OTHER_ATTEMPTS = (
    select(payments.c.pk, payments.c.amount_cents, members.c.contra_pk, _SEQUENCE.label("sequence"))
    .select_from(contras.join(sets).join(transmissions).join(members).join(matches))
    .join(payments, payments.c.pk.between(members.c.first_payment, members.c.last_payment))
    .where(payments.c.contra_pk.is_distinct_from(members.c.contra_pk))
    .where(
        ~exists().where(
            returns.c.transmission_date == transmissions.c.date,
            returns.c.user_code == sets.c.user_code,
            returns.c.sequence == _SEQUENCE,
            returns.c.contra_pk == members.c.contra_pk,
            returns.c.type == ReturnType.UNPAID,
            returns.c.outcome == ReturnOutcome.MATCHED,
        )
    )
)
"""Those that the bank accepted and has not returned, apart from the one that the payment is under."""


def keep_paid(tx: Transaction, returned: Mapping[int, int]) -> None:
    """Puts each payment under its other attempt, if one stands. Rejected, it would be paid once more.

    `returned` gives, by a payment's key, the contra from which it has just come back.
    """
    if not returned:
        return
    keys = sorted(returned)
    runs = select(members.c.contra_pk, members.c.first_payment, members.c.last_payment)
    runs = runs.where(members.c.first_payment <= keys[-1], members.c.last_payment >= keys[0])
    others = {
        contra_pk
        for contra_pk, first, last in tx.execute(runs)
        for key in keys[bisect_left(keys, first) : bisect_right(keys, last)]
        if returned[key] != contra_pk
    }
    if not others:
        return
    standing = OTHER_ATTEMPTS.add_columns(matches.c.standing).order_by(members.c.contra_pk)
    standing = standing.where(among(tx.conn, members.c.contra_pk, list(others)))
    text = "It came back from one of two sets that the bank accepted. It stands in the other."
    for row in tx.execute(standing.where(payments.c.pk.between(keys[0], keys[-1]))).all():
        if row.pk in returned:
            how = Move(
                ["accepted", "settled"],
                "settled" if row.standing in SETTLING else "accepted",
                under=returned[row.pk],
                details={"text": text},
            )
            move_in_turn(tx, [Step([(row.pk, row.pk)], how, Place(row.contra_pk, row.sequence))])
