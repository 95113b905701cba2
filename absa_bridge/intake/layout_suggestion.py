"""A first layout for a file of payments, from the names in its header. A person checks and saves it."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absa_bridge.errors import InvalidInput
from absa_bridge.formats.common import Kind
from absa_bridge.readers.cells import is_blank, trim
from absa_bridge.readers.columns import plain_name
from absa_bridge.readers.table import ReadOptions, top_rows
from absa_bridge.settings.layouts import Layout
from absa_bridge.text import printable

# The likeliest name first.
_NAMES = {
    "id": "id, payment id, transaction id",
    "kind": "kind",
    "payee": "payee code, emp code, employee code, emp no, employee no, employee number, employee id, "
    "staff no, staff number, supplier code, supplier no, vendor code, vendor no, creditor code, "
    "customer code, customer no, client code, client no, member no, member number, member code, policy no, "
    "policy number, tenant code, debtor code, payee, own reference, code",
    "account_name": "account name, account holder, acc name, acc holder, employee name, recipient name, "
    "beneficiary name, supplier name, customer name, client name, member name, payee name, full name, name, "
    "employee, beneficiary, supplier, member",
    "branch_code": "branch code, branch no, branch number, bank code, sort code, branch",
    "account_number": "account number, account no, acc no, acc number, acct no, bank account number, "
    "bank account no, bank account, bank acc no, recipient account, beneficiary account, account",
    "account_type": "account type, acc type, acct type, recipient account type",
    "amount": "nett pay, net pay, nett salary, net salary, amount, amount due, payment amount, premium, "
    "instalment, monthly fee, nett, net",
    "reference": "recipient reference, beneficiary reference, their reference, reference, ref, invoice no, "
    "invoice number",
    "date": "date, action date, pay date, payment date, collection date, debit date",
    "ledger_code": "ledger code, gl code, gl account",
}
# For a file without a header: what the cells of its first row look like.
_SHAPES = {
    "account_name": r"\D+",
    "branch_code": r"[0-9]{6}",
    "account_number": r"[0-9]{7,20}",
    "amount": r"[0-9 ,]+[.,][0-9]{2}",
    "reference": r".*[A-Za-z].*",
}
_NEEDED = ("account_name", "branch_code", "account_number", "amount")


class Suggestion(NamedTuple):
    layout: Layout
    file_columns: list[str]
    missing: list[str]
    """Required columns for which the file seems to have none."""

    def as_yaml(self, name: str) -> str:
        lines = ["import:", "  layouts:", f"    {name}:"]
        if not self.layout.header:
            lines.append("      header: false")
        if self.layout.cents:
            lines.append("      cents: true")
        if self.layout.sheet:
            lines.append(f"      sheet: {_quoted(self.layout.sheet)}")
        if self.layout.encoding:
            lines.append(f"      encoding: {_quoted(self.layout.encoding)}")
        lines.append("      columns:")
        for column, template in self.layout.columns.items():
            note = "  # eft pays, and debit_order collects" if column == "kind" else ""
            lines.append(f"        {column}: {_quoted(template)}{note}")
        lines += [f'        # {column}: "{{...}}"  # needed: name its column' for column in self.missing]
        if "payee" not in self.layout.columns:
            lines.append('        # payee: "{...}"  # a code for the person, to catch a changed account')
        return "\n".join([*lines, f"# The file has: {', '.join(self.file_columns)}"])


def suggest(path: Path, options: ReadOptions, kind: Kind) -> Suggestion:
    tops = [[_texts(row) for row in top] for top in top_rows(path, options)]
    rows = [row for top in tops for row in top]
    if not rows:
        raise InvalidInput(
            f"{printable(path.name)} is empty. Check that it is the right file.", code="bad_file"
        )
    header = max(rows, key=lambda row: (len(_by_name(row)), len(row)))
    found = _by_name(header)
    if not found:
        header = max((top[0] for top in tops if top), key=lambda row: (len(_by_shape(row)), len(row)))
        # A row with an account number is no header.
        found = _by_shape(header) if any(re.search("[0-9]{6}", cell) for cell in header) else {}
    has_header = bool(_by_name(header)) or not found
    columns = {"id": "", "kind": kind} | found
    person = found.get("payee") or found.get("reference") or found.get("account_number")
    if "id" not in found:
        columns["id"] = f"{'PAY' if kind == 'eft' else 'DO'}-{{period}}-{person or '{Code}'}"
    columns.setdefault("reference", "{period}")
    layout = Layout(columns=columns, header=has_header, sheet=options.sheet, encoding=options.encoding)
    names = header if has_header else [str(at + 1) for at in range(len(header))]
    return Suggestion(layout, list(filter(None, names)), [name for name in _NEEDED if name not in found])


def _texts(row: Sequence[Any]) -> list[str]:
    return [printable(" ".join(trim(_text(cell)).split())) for cell in row]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}".removesuffix(".00")
    return "" if is_blank(cell) else str(cell)


def _by_name(header: Sequence[str]) -> dict[str, str]:
    spelt = {plain_name(cell): cell for cell in header}
    found = {}
    for column, names in _NAMES.items():
        if cell := next(filter(None, (spelt.get(plain_name(name)) for name in names.split(","))), None):
            found[column] = f"{{{cell}}}"
    return found


def _by_shape(row: Sequence[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for at, cell in enumerate(row, 1):
        for column, shape in _SHAPES.items():
            if column not in found and re.fullmatch(shape, cell):
                found[column] = f"{{{at}}}"
                break
    return {column: found[column] for column in _SHAPES if column in found}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
