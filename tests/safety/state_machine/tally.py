"""Counts what a finished story came to, so that a test can tell whether the stories proved anything."""

from sqlalchemy import select

from absa_bridge.ledger.tables import events, requests

HALTS = {"out of step": "expected another", "three rejections": "in a row", "late acceptance": "rolled back"}


def tally(story):
    seen = story.seen
    seen["stories"] += 1
    seen["files sent"] += len(story.judge.offers)
    seen["payments paid"] += len(story.bank.paid)
    for offer in story.judge.answered:
        verdict = offer.verdict
        seen["file rejected whole"] += not verdict.accepted
        seen["set rejected"] += verdict.accepted and not offer.wholly_accepted
        seen["paid payments stopped by the bank's numbers"] += offer.repeats
        seen["transmission 9999 passed"] += verdict.accepted and verdict.transmission == 9999
        accepted = [one for one in verdict.sets if verdict.accepted and one.accepted]
        seen["generation 9999 passed"] += any(one.header.generation == 9999 for one in accepted)
        seen["day's sequences used up"] += any(one.last_sequence == 999_999 for one in verdict.sets)
    with story.world.bridge.ledger.read() as conn:
        seen["request split"] += len(conn.execute(select(requests.c.pk).where(requests.c.falls > 1)).all())
        for kind, data in conn.execute(select(events.c.kind, events.c.data)):
            seen["file voided"] += kind == "transmission.void"
            for cause, words in HALTS.items():
                seen[f"halt: {cause}"] += kind == "profile.halted" and words in data
