"""The faults stop. Nothing may wait in silence, and there is a way out of whatever is left."""

from tests.safety.state_machine.rules import HOLIDAYS


def play_out(story):
    story.bank.reject_next(0)
    for _, deliver in reversed(story.late):
        deliver()
    _wait_until_all_is_due(story)
    story.world.exchange()
    story.office.wait(minutes=61)
    _check_that_nothing_waits_in_silence(story)
    _put_everything_right(story)
    _check_the_end(story)


def _wait_until_all_is_due(story):
    story.office.wait(days=3)
    story.world.next_morning()
    while story.office.now.weekday() > 4 or story.office.now in HOLIDAYS:
        story.world.next_morning()


def _check_that_nothing_waits_in_silence(story):
    items = story.world.attention()
    kinds, ids = {item["kind"] for item in items}, {item["id"] for item in items}
    with_approvers = {item["subject"]["number"] for item in items if item["kind"] == "approval_waiting"}
    for id, row in story.world.payments().items():
        if row.status == "held":
            assert row.reason_source == "operator" or row.item in ids, f"{id} is held in silence"
        elif row.status in ("pending", "submitted"):
            assert kinds & {"halt", "reply_overdue"} or row.request_pk in with_approvers, (
                f"{id} is {row.status} in silence"
            )


def _put_everything_right(story):
    """There is always a way out. A guard may stop a payment that another has just let go."""
    for offer in story.judge.answered:
        if not offer.delivered:
            story.judge.deliver_reply(offer)
    story.world.run()
    for _ in range(4):
        story.operators.put_right()
        story.world.exchange()
        if not story.operators.having("pending", "held", "submitted"):
            break
    story.reports.append((story.bank.output(), "OUTPUT"))
    story.reports.append((story.bank.statement(story.office.now.date()), "STATEMENT"))
    for report in story.reports:
        story.judge.deliver(*report)
    story.world.run()


def _check_the_end(story):
    story.judge.check_paid_once()
    statuses, standing = story.world.statuses(), story.judge.standing()
    for id in story.rows:
        if id in standing:
            assert statuses[id] == "settled", f"{id} was paid, and is {statuses[id]}"
        elif id not in story.operators.cancelled:
            assert statuses[id] == "rejected", f"{id} was not paid, and is {statuses[id]}"
        else:
            assert statuses[id] in ("cancelled", "rejected"), f"{id} was not paid, and is {statuses[id]}"
    for paid in story.bank.paid:
        row = story.rows[paid.reference]
        assert (paid.kind, f"{paid.amount_cents // 100}.01") == (row["kind"], row["amount"])
        assert not row["date"] or paid.action_date >= row["date"], f"{row['id']} was paid early"
    assert story.world.accepted_numbers() == story.judge.accepted_numbers()
    story.world.check_audit()
