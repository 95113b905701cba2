"""The files that the companies' other systems export."""

import csv
import random
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from absa_bridge.commands.demo.console.companies import Company, Party
from absa_bridge.money import decimal


def write(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8-sig") as stream:
        csv.writer(stream).writerows(rows)
    return path


def payroll(path: Path, company: Company, staff: Sequence[Party]) -> Path:
    header = ["Emp Code", "Employee Name", "Branch Code", "Acc No", "Nett Pay"]
    rows = [[*one[:4], decimal(one.cents)] for one in staff]
    total = ["Grand Total", "", "", "", decimal(sum(one.cents for one in staff))]
    return write(path, [[company.name], ["Net pay report"], [], header, *rows, total])


def creditors(path: Path, suppliers: Sequence[Party], week: int) -> Path:
    header = ["Supplier Code", "Supplier", "Branch Code", "Acc No", "Invoice", "Amount Due"]
    chance = random.Random(week)
    rows = [
        [*one[:4], one.cents % 9000 + 1000 + week, decimal(one.cents * chance.randint(70, 130) // 100)]
        for one in suppliers
    ]
    return write(path, [header, *rows])


def standard(
    path: Path, kind: str, parties: Sequence[Party], what: str, day: date, from_account: str = ""
) -> Path:
    """With our own columns, so it needs no layout."""
    header = "id kind request payee account_name branch_code account_number amount reference from_account"
    rows = [
        [
            f"{what}-{day:%y%m%d}-{one.code}",
            kind,
            path.stem,
            *one[:4],
            decimal(one.cents),
            f"{what} {one.code} {day:%d%b}".upper(),
            from_account,
        ]
        for one in parties
    ]
    return write(path, [header.split(), *rows])
