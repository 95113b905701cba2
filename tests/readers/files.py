"""Payment files for the readers' tests."""

import pytest

from absa_bridge.errors import InvalidInput
from absa_bridge.intake.payment_file import PaymentFile
from absa_bridge.readers.table import ReadOptions

HEADER = "id,kind,account_name,branch_code,account_number,amount,reference"
FIRST = "P1,eft,A Naidoo,250655,62000000001,526.80,INV 1"
SECOND = "P2,debit_order,B Smit,051001,0012345678,19.99,INV 2"
CLEAN = f"{HEADER}\n{FIRST}\n{SECOND}\n"
PAYMENTS = [
    ("P1", "eft", "A Naidoo", "A NAIDOO", "250655", "62000000001", 1, 52680, "INV 1", *[None] * 7),
    ("P2", "debit_order", "B Smit", "B SMIT", "051001", "0012345678", 1, 1999, "INV 2", *[None] * 7),
]


def saved(folder, content, name="pay.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path, **options):
    """The rows and the warnings."""
    file = PaymentFile(path, ReadOptions(**options))
    return [row for batch in file.batches() for row in batch.rows()], file.warnings


def payments(path, **options):
    """The rows without their numbers."""
    return [row[1:] for row in read(path, **options)[0]]


def refusal(path, **options):
    with pytest.raises(InvalidInput) as caught:
        read(path, **options)
    return str(caught.value)
