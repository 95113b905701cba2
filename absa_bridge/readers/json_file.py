"""JSON and JSON Lines: flat rows, or objects with a list of rows in them.

In JSON Lines a row's number is its line. In JSON it is its place among all the rows of the file.
"""

import json
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, TextIO

from absa_bridge.readers import limits
from absa_bridge.readers.cells import Unusable, is_blank
from absa_bridge.readers.columns import Chunk, FileReading, Nesting, plain_name
from absa_bridge.readers.exact_json import DECODER, REPEATED, TOO_DEEP, TOO_MANY, has_too_many_values
from absa_bridge.readers.json_stream import TOO_LONG, JsonStream
from absa_bridge.readers.problems import Unreadable, shown

Fields = dict[str, Any]

_REMEMBERED_NAMES = 1000


def chunks(reading: FileReading, *, lines: bool) -> Iterator[Chunk]:
    if lines:
        reading.refuse_too_many_lines()
    flattener = _Flattener(reading)
    with reading.open_text() as file:
        numbers: list[int] = []
        rows: list[Fields] = []
        read_to = 0
        for number, row in _line_rows(flattener, file) if lines else _file_rows(flattener, file):
            if isinstance(row, Unusable):
                reading.problems.add(number, None, None, row.why)
                continue
            numbers.append(number)
            rows.append(row)
            long = len(rows) % 16 == 1 and file.buffer.tell() - read_to > limits.BATCH_CHARACTERS
            if long or len(rows) == limits.BATCH_ROWS:
                yield _chunk(reading, numbers, rows)
                reading.progress_in(file)
                numbers, rows, read_to = [], [], file.buffer.tell()
        if rows:
            yield _chunk(reading, numbers, rows)


def _chunk(reading: FileReading, numbers: list[int], rows: list[Fields]) -> Chunk:
    def label(index: int) -> str:
        given = rows[index].get("id")
        return "" if is_blank(given) or given is REPEATED else f" Its id is {shown(given)}."

    cells = {name: [row.get(name, "") for row in rows] for name in reading.columns}
    return Chunk(numbers, cells, label=label)


class _Flattener:
    """Turns JSON values into rows whose keys are the columns' names."""

    def __init__(self, reading: FileReading) -> None:
        self._reading = reading
        self._nesting = reading.nesting or Nesting("", {})
        self._outer = {plain_name(name): column for name, column in self._nesting.columns.items()}
        self._own_names = {name for name in reading.columns if reading.column_named(name)}
        self._plain = lru_cache(_REMEMBERED_NAMES)(plain_name)
        self._column = lru_cache(_REMEMBERED_NAMES)(reading.column_named)
        self._warn_once = lru_cache(_REMEMBERED_NAMES)(reading.warn_of_column)

    def rows(self, value: object) -> Iterator[Fields | Unusable]:
        if isinstance(value, dict) and value.keys() <= self._own_names:
            yield value
        elif isinstance(value, dict) and any(map(self._holds_rows, value)):
            yield from self._nested(value)
        else:
            yield self._flat(value)

    def _holds_rows(self, name: str) -> bool:
        return self._reading.nesting is not None and self._plain(name) == self._nesting.key

    def _flat(self, value: object) -> Fields | Unusable:
        if not isinstance(value, dict):
            return Unusable(
                "", f"is not an object. Give one with the fields {', '.join(self._reading.required)}."
            )
        row: Fields = {}
        for name, cell in value.items():
            self._put(row, name, self._column(name), cell)
        return row

    def _nested(self, outer: Fields) -> Iterator[Fields | Unusable]:
        shared: Fields = {}
        key = self._nesting.key
        for name, cell in outer.items():
            self._put(
                shared, name, key if self._holds_rows(name) else self._outer.get(self._plain(name)), cell
            )
        items = shared.pop(key)
        if not items or not isinstance(items, list):
            yield Unusable("", f'needs "{key}" once, as a list with at least one item. Add it.')
            return
        shared = {name: cell for name, cell in shared.items() if not is_blank(cell)}
        for row in map(self._flat, items):
            yield row if isinstance(row, Unusable) else _inherit(row, shared)

    def _put(self, row: Fields, name: str, column: str | None, cell: object) -> None:
        if column is None:
            self._warn_once(name)
        else:
            row[column] = REPEATED if column in row else cell


def _inherit(row: Fields, shared: Fields) -> Fields:
    for name, cell in shared.items():
        own = row.get(name)
        if is_blank(own):
            row[name] = cell
        elif isinstance(own, list | dict) or own != cell:
            row[name] = Unusable("", f"{shown(own)} differs from its request's {shown(cell)}. Keep one.")
    return row


def _file_rows(flattener: _Flattener, file: TextIO) -> Iterator[tuple[int, Fields | Unusable]]:
    return enumerate((row for value in JsonStream(file) for row in flattener.rows(value)), 1)


def _line_rows(flattener: _Flattener, file: TextIO) -> Iterator[tuple[int, Fields | Unusable]]:
    for number, line in enumerate(iter(partial(file.readline, limits.JSON_VALUE_LENGTH + 1), ""), 1):
        if len(line) > limits.JSON_VALUE_LENGTH:
            raise Unreadable(f"line {number} {TOO_LONG}.")
        if has_too_many_values(line):
            raise Unreadable(f"line {number} {TOO_MANY}.")
        if is_blank(line):
            continue
        try:
            value = DECODER.decode(line.lstrip("\ufeff"))
        except RecursionError:
            yield number, Unusable("", f"{TOO_DEEP}.")
        except json.JSONDecodeError as error:
            cause = f"is not valid JSON at character {error.pos + 1}: {error.msg.removesuffix(' at')}."
            yield number, Unusable("", f"{cause} Put one whole object on each line.")
        else:
            for item in value if isinstance(value, list) else [value]:
                yield from ((number, row) for row in flattener.rows(item))
