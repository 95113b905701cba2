"""The seal of an INPUT file that has passed the gate. It lasts until its transmission ends.

So no edit sends a file that was given up, or one that absa-bridge did not build.
"""

from sqlalchemy import Connection

from absa_bridge.ledger.seal_key import KeyFile, Seal
from absa_bridge.ledger.seals import add_seals, remove_seals, stored_seal
from absa_bridge.ledger.tables import File
from absa_bridge.ledger.transaction import Transaction


def seal_file(tx: Transaction, file: File) -> None:
    add_seals(tx.conn, [Seal("input", file.path, tx.key.digest("input", file.path, file.sha256), "")])


def unseal_file(tx: Transaction, file: File) -> None:
    remove_seals(tx.conn, "input", [file.path])


def is_sealed(key_file: KeyFile, conn: Connection, file: File) -> bool:
    return key_file.read(conn).matches(stored_seal(conn, "input", file.path), "input", file.path, file.sha256)
