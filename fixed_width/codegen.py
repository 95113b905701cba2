"""Makes a record's reading and writing functions from its fields.

Each function converts all its fields inline and checks the record with one pattern. Only when that
fails are the fields tried one by one, to name the one at fault. The generated source holds nothing
but the declarations: no value from a file or a caller ever becomes code.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import repeat
from typing import Any

from fixed_width.errors import RecordError
from fixed_width.fields import Field

Fields = Sequence[Field[Any]]
Read = Callable[[str, int | None], tuple[Any, ...]]
Write = Callable[..., str]

# What a value of the wrong type or range raises inside a field's expression.
_BAD_VALUE = (AttributeError, KeyError, TypeError, ValueError)

_READER = """
def read(_text, _line):
    _found = _match(_text.ljust({length}))
    if _found:
        [{groups}] = _found.groups()
        try:
            return ({values})
        except _BAD_VALUE:
            pass
    raise _fault(_text, _line)
"""

_WRITER = """
def bind(_base):
    [{gaps}] = [{slices}]
    def write({names}):
        try:
            _text = "".join(({pieces}))
            if _match(_text):
                return _text
        except _BAD_VALUE:
            pass
        raise _fault([{names}])
    return write
"""


def reader(fields: Fields, length: int, wanted: Fields) -> Read:
    """A function that checks a record against all `fields` and returns the values of those `wanted`."""
    patterns = [f"({field.read_pattern})" if field in wanted else field.read_pattern for field in fields]
    source = _READER.format(
        length=length,
        groups=_listed(field.name for field in fields if field in wanted),
        values=_listed(_expression(field, field.read_code) for field in wanted),
    )
    match = _matcher(fields, patterns, length)
    read: Read = _run(source, fields, _match=match, _fault=partial(_read_fault, fields, length))["read"]
    return read


def writer(given: Fields, length: int) -> Callable[[str], Write]:
    """Takes a record, and returns a function that lays the values of the `given` fields over it."""
    fields = sorted(given, key=lambda field: field.offset)
    starts = [0, *(field.end for field in fields)]
    ends = [*(field.offset for field in fields), length]
    gaps = {start: end for start, end in zip(starts, ends, strict=True) if start < end}
    pieces = {start: f"_gap{start}" for start in gaps}
    pieces |= {field.offset: _expression(field, field.write_code) for field in fields}
    source = _WRITER.format(
        gaps=_listed(pieces[start] for start in gaps),
        slices=_listed(f"_base[{start}:{end}]" for start, end in gaps.items()),
        names=_listed(field.name for field in given),
        pieces=_listed(pieces[start] for start in sorted(pieces)),
    )
    match = _matcher(fields, [field.write_pattern for field in fields], length)
    scope = _run(source, fields, _match=match, _fault=partial(_write_fault, given))
    bind: Callable[[str], Write] = scope["bind"]
    return bind


def overlaid(base: str, columns: Mapping[Field[Any], Sequence[Any]]) -> list[str] | None:
    """Copies of a record, with a value from each column laid over each. None if any value does not fit."""
    pieces: list[Iterable[str]] = []
    end = 0
    for field in sorted(columns, key=lambda field: field.offset):
        convert, match = _for_columns(field)
        try:
            texts = convert(columns[field])
            whole = "".join(texts)
        except _BAD_VALUE:
            return None
        # No text is shorter than its field, so this shows one that is longer.
        if len(whole) != len(texts) * field.length or not match(whole):
            return None
        pieces += [repeat(base[end : field.offset]), texts] if end < field.offset else [texts]
        end = field.end
    return list(map("".join, zip(*pieces, repeat(base[end:]), strict=False)))


@cache
def _for_columns(field: Field[Any]) -> tuple[Callable[[Sequence[Any]], list[str]], Callable[[str], object]]:
    source = f"convert = lambda _values: [{_expression(field, field.write_code)} for {field.name} in _values]"
    return _run(source, [field])["convert"], re.compile(f"(?:{field.write_pattern})*").fullmatch


def _listed(items: Iterable[str]) -> str:
    return "".join(f"{item}, " for item in items)


def _expression(field: Field[Any], code: str) -> str:
    return code.format(value=field.name, field=f"_field_{field.name}")


def _matcher(fields: Fields, patterns: Sequence[str], length: int) -> Callable[[str], object]:
    whole, position = "", 0
    for field, pattern in zip(fields, patterns, strict=True):
        whole += _skip(field.offset - position) + pattern
        position = field.end
    return re.compile(whole + _skip(length - position), re.DOTALL).fullmatch


def _skip(columns: int) -> str:
    return f".{{{columns}}}" if columns else ""


def _run(source: str, fields: Fields, **names: object) -> dict[str, Any]:
    scope = {"_BAD_VALUE": _BAD_VALUE, **names, **{f"_field_{field.name}": field for field in fields}}
    exec(source, scope)
    return scope


@cache
def _converter(field: Field[Any], code: str) -> Callable[[Any], Any]:
    source = f"convert = lambda {field.name}: {_expression(field, code)}"
    convert: Callable[[Any], Any] = _run(source, [field])["convert"]
    return convert


def _reads(field: Field[Any], columns: str) -> bool:
    try:
        _converter(field, field.read_code)(columns)
    except _BAD_VALUE:
        return False
    return re.fullmatch(field.read_pattern, columns, re.DOTALL) is not None


def _writes(field: Field[Any], value: object) -> bool:
    try:
        return re.fullmatch(field.write_pattern, _converter(field, field.write_code)(value)) is not None
    except _BAD_VALUE:
        return False


def _read_fault(fields: Fields, length: int, text: str, line: int | None) -> RecordError:
    if len(text) > length:
        return RecordError(f"the record has {len(text):,} characters, not {length}", line=line)
    text = text.ljust(length)
    field = next(field for field in fields if not _reads(field, field.cut(text)))
    return _fault(field, field.cut(text), line)


def _write_fault(fields: Fields, values: Sequence[object]) -> RecordError:
    pairs = zip(fields, values, strict=True)
    field, value = next(pair for pair in pairs if not _writes(*pair))
    return _fault(field, value, None)


def _fault(field: Field[Any], value: object, line: int | None) -> RecordError:
    return RecordError(f"{field.place}: {value!a:.80} is not {field.rule}", field=field.name, line=line)
