"""The bank's files give one end state, in any order and any number of times."""

import random
import shutil
from contextlib import suppress

import pytest

from absa_bridge.errors import BridgeError
from tests.reconciliation.scenarios import apply, report, return_again, statement
from tests.support.office import OWN_ACCOUNT, Office, payment


def mischief(office, chance):
    bank, plant = office.bank, office.bank.plant
    one = chance.choice(bank.paid[-6:])
    ways = [
        lambda: bank.return_payment(one, chance.choice(["012", "932"])),
        lambda: bank.return_set(one),
        lambda: return_again(office, one, chance.choice(["002", "012"])),
        lambda: bank.redirect(one, "470010", "123"),
        lambda: plant.missing_contra(one),
        lambda: plant.other_contra_amount(one, 1),
        lambda: plant.duplicate_contra(one),
        lambda: plant.contra_without_reference(one),
        lambda: plant.contra_without_reference(one),
        lambda: plant.unexpected_contra(OWN_ACCOUNT, -1999, "KAROO RENT"),
        lambda: plant.other_unpaid_amount(one, 1),
        lambda: plant.unmatched_output_item(one),
        lambda: plant.unmatched_unpaid_line(OWN_ACCOUNT, 1999, one.reference),
        lambda: plant.gap_in_numbers(OWN_ACCOUNT),
        lambda: plant.gap_in_balance(OWN_ACCOUNT, 5),
    ]
    # Not everything can happen to every payment.
    with suppress(BridgeError):
        chance.choice(ways)()


def three_days(office, chance):
    """Returns the files that are still to be applied: the last REPLY, and every OUTPUT and STATEMENT."""
    files = []
    for day in range(3):
        for reply in files[-1:]:
            apply(office, reply)
        kinds = chance.choices(["eft", "eft", "debit_order"], k=4)
        office.queue(
            *(payment(f"P{day}{n}", kind=kind, request=f"{kind}{n % 3}") for n, kind in enumerate(kinds))
        )
        office("run")
        (reply,) = office.bank.replies()
        for _ in range(4):
            mischief(office, chance)
        files[-1:] = [office.bank.output(), statement(office), reply]
        office.wait(days=1)
    return files


def end_state(office):
    said = report(office)
    days = [report(office, day, day) for day in ("2027-02-03", "2027-02-04", "2027-02-05")]
    office("audit", "verify", exit=0)
    return {
        "payments": office.json("list"),
        "exceptions": [(one["id"], one["amount_cents"], one["date"]) for one in said["exceptions"]],
        "attention": office.attention_kinds(),
        "days": [(day["verdict"], day["bridge"]) for day in days],
        "balances": said["balances"],
        "sets": [one["match"] for one in said["sets"]],
    }


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_any_order_and_any_number_of_times(tmp_path, seed):
    chance = random.Random(seed)
    with Office(tmp_path / "first") as first, Office(tmp_path / "second") as second:
        files = three_days(first, chance)
        shutil.copytree(first.folder, second.folder, dirs_exist_ok=True)
        second.now = first.now
        shuffled = files + chance.sample(files, 3)
        chance.shuffle(shuffled)
        for office, order in [(first, files), (second, shuffled)]:
            for content in order:
                apply(office, content)

        expected = end_state(first)
        assert expected["exceptions"]
        assert end_state(second) == expected
