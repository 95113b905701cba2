"""REPLY files written by hand, column by column, for answers that the simulator would never give."""

from itertools import count

_COUNTER = count(1)


def take_input(office):
    """Removes the one waiting INPUT from the outbox, unanswered, and returns its lines."""
    (path,) = office.outbox.glob("INPUT*")
    lines = path.read_text().splitlines()
    path.unlink()
    return lines


def accepted(generation, *messages, user_code="K101"):
    return user_code, generation, "ACCEPTED", messages


def rejected(generation, *messages, user_code="K101"):
    """Each message is (sequence, code) or (sequence, code, text)."""
    return user_code, generation, "REJECTED", messages


def reply(sent, *verdicts, whole="ACCEPTED", code=None, mode="L", client="07001", reference=None):
    header = sent[0]
    lines = [
        f"000{mode}{header[4:12]}00000{header[17:47]}{next(_COUNTER):07}{client}".ljust(178)
        + (header[178:] if reference is None else reference),
        f"900{mode}000 TRANSMISSION {client}-{header[47:54]} {whole}",
    ]
    if code:
        lines.append(f"901{mode}000 {code}-*** THE FILE IS WRONG ***")
    for user_code, generation, verdict, messages in verdicts:
        start = f"{mode}{'020' if user_code == 'K101' else '001'}"
        lines.append(f"900{start} ACB USER SET {user_code}-{generation:07}-000000 {verdict}")
        for sequence, number, *text in messages:
            words = text[0] if text else "SOMETHING IS WRONG"
            lines.append(f"901{start} {user_code}/{generation:07}/{sequence:06} {number}-*** {words} ***")
    lines.append(f"999{mode}{len(lines) + 1:09}")
    return "".join(f"{line:<198}\r\n" for line in lines).encode()


def answer(office, sent, *verdicts, **options):
    """Applies a REPLY without sending anything."""
    path = office.folder / f"REPLY-{next(_COUNTER)}"
    path.write_bytes(reply(sent, *verdicts, **options))
    return office("apply", path)
