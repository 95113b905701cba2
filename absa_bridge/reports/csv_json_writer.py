"""The report for programs: JSON, and one CSV table with every row of every section."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from absa_bridge.money import decimal
from absa_bridge.reports import payment_rows
from absa_bridge.reports.report import Report
from absa_bridge.reports.section import Section
from absa_bridge.text import spreadsheet_text

_END = csv.excel.lineterminator


def write_json(report: Report, path: Path) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.write(f'{{\n"verdict": {json.dumps(asdict(report.verdict))}')
        for name, value in report.facts.items():
            out.write(f',\n"{name}": {json.dumps(value)}')
        for section in report.sections.values():
            out.write(f",\n{json.dumps(section.key)}: [")
            for index, row in enumerate(section.rows):
                out.write(f"{',' if index else ''}\n  {json.dumps(_shown(section, row))}")
            out.write("]")
        out.write("\n}\n")


def _shown(section: Section, row: Mapping[str, Any]) -> dict[str, Any]:
    shown = {name: row.get(name) for name in section.columns}
    return shown | {"evidence": row["evidence"]} if "evidence" in row else shown


def write_csv(report: Report, path: Path) -> None:
    """Sections share the columns that have the same name."""
    sections = report.sections.values()
    others = (name for section in sections for name in section.columns)
    names = list(dict.fromkeys([*payment_rows.OWN, *payment_rows.SHARED, *others]))
    # Last, so that the columns of release 0.1.0 keep their places.
    names.sort(key=lambda name: name == "next_step")
    with path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(["section", *(_heading(name) for name in names)])
        verdict = [
            (report.verdict.state, report.verdict.text),
            *(("note", note) for note in report.verdict.notes),
        ]
        for key, pairs in (("verdict", verdict), ("report", list(report.facts.items()))):
            writer.writerows([key, *_cells(names, {"id": name, "text": value})] for name, value in pairs)
        for section in sections:
            places = [(names.index(name) + 1, name) for name in section.columns]
            cells: list[object] = [section.key, *[""] * len(names)]
            for row in section.rows:
                for place, name in places:
                    cells[place] = _cell(name, row.get(name))
                writer.writerow(cells)
        _write_payments(out, report, names[len(payment_rows.OWN) :])


def _heading(name: str) -> str:
    return f"{name.removesuffix('_cents')}_rand" if name.endswith("_cents") else name


def _cells(names: Sequence[str], row: Mapping[str, Any]) -> list[object]:
    return [_cell(name, row.get(name)) for name in names]


def _cell(name: str, value: object) -> object:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return decimal(value) if isinstance(value, int) and name.endswith("_cents") else value


def _write_payments(out: IO[str], report: Report, shared_names: Sequence[str]) -> None:
    """Most of a row is its set's, and is encoded only once."""
    for piece in payment_rows.payment_pieces(report.period):
        (ending,) = _encoded([["", *_cells(shared_names, piece.shared)]])
        lines = _encoded(map(_payment_cells, piece.rows))
        out.write("".join([line.removesuffix(_END) + ending for line in lines]))


def _payment_cells(row: tuple[Any, ...]) -> tuple[object, ...]:
    """`_cells` for the columns of `payment_rows.OWN`, spelt out for speed."""
    id, name, reference, reason, cents, *plain, output, sha256, line = row
    text = spreadsheet_text
    said = (text(id), text(name), text(reference), reason and text(reason))
    return (payment_rows.KEY, *said, decimal(cents), *plain, output and text(output), sha256, line)


def _encoded(rows: Iterable[Sequence[object]]) -> list[str]:
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return lines
