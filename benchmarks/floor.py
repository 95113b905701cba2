"""The least that a day's work could cost: bare Python and sqlite3, with no checks.

python floor.py CSV REPLY FOLDER
"""

import csv
import os
import sqlite3
import sys
from pathlib import Path

PENDING, ACCEPTED = 0, 1
# The columns of the amount in a payment that the REPLY echoes.
AMOUNT = slice(55, 66)


def main(payments: Path, reply: Path, folder: Path) -> None:
    db = sqlite3.connect(folder / "floor.db")
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE payments (id TEXT UNIQUE, name, branch, account, cents, reference, status)"
    )
    with db, payments.open(newline="", encoding="utf-8") as stream:
        rows = csv.reader(stream)
        next(rows)
        db.executemany(
            f"INSERT INTO payments VALUES (?, ?, ?, ?, ?, ?, {PENDING})",
            (
                (id, name, branch, account, int(amount.replace(".", "")), reference)
                for id, _, name, branch, account, amount, reference, _ in rows
            ),
        )
    sent = 0
    with (folder / "floor.input").open("w", newline="", encoding="utf-8") as out:
        for key, name, branch, account, cents, reference in db.execute(
            "SELECT rowid, name, branch, account, cents, reference FROM payments"
        ):
            sent += cents
            out.write(
                f"020T1063200504034186661K101{key:06}{branch}{account:0>11}1{cents:011}270203880   "
                f"KAROO RENT{reference:<20}{name.upper():<30}{0:020}{'':16}21{'':26}\r\n"
            )
        out.flush()
        os.fsync(out.fileno())
    with reply.open("rb") as stream:
        echoed = sum(int(line[AMOUNT]) for line in stream if line.startswith(b"903L020L10"))
    if echoed != sent:
        sys.exit(f"The REPLY has {echoed} cents, not {sent}.")
    with db:
        db.execute(f"UPDATE payments SET status = {ACCEPTED}")
    db.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
