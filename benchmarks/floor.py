"""The least that a day's work could cost: bare Python and sqlite3, with no checks.

python floor.py CSV REPLY FOLDER
"""

import csv
import os
import sqlite3
import sys
from pathlib import Path


def main(payments: Path, reply: Path, folder: Path) -> None:
    db = sqlite3.connect(folder / "floor.db")
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE payments (id TEXT UNIQUE, kind, name, branch, account, cents, ref, request, status)"
    )
    with db, payments.open(newline="") as stream:
        rows = csv.reader(stream)
        next(rows)
        db.executemany(
            "INSERT INTO payments VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'pending')",
            ((*row[:5], int(row[5].replace(".", "")), *row[6:]) for row in rows),
        )
    with db, (folder / "floor.input").open("w", newline="") as out:
        for key, name, branch, account, cents, reference in db.execute(
            "SELECT rowid, name, branch, account, cents, ref FROM payments"
        ):
            out.write(
                f"020T1063200504034186661K101{key:06}{branch}{account:0>11}1{cents:011}270203880   "
                f"KAROO RENT{reference:<20}{name.upper():<30}{0:020}{'':16}21{'':26}\r\n"
            )
        out.flush()
        os.fsync(out.fileno())
        db.execute("UPDATE payments SET status = 'submitted'")
    with db, reply.open() as stream:
        echoes = (line for line in stream if line.startswith("903") and line[8:10] == "10")
        db.executemany(
            "UPDATE payments SET status = 'accepted' WHERE rowid = ?",
            ((key,) for key, _ in enumerate(echoes, 1)),
        )
    db.close()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
