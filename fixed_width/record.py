"""A record: fields at fixed columns of a line of fixed length."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, ClassVar, Self, TypeVar, cast

from fixed_width import codegen
from fixed_width.fields import Field

F = TypeVar("F", bound=Callable[..., Any])


class Record:
    """Subclass it with a `length` and fields. Columns without a field are written as spaces and not read.

    A subclass inherits the length and the fields, and may replace a field by its name.
    """

    length: ClassVar[int]
    fields: ClassVar[dict[str, Field[Any]]] = {}

    def __init_subclass__(cls, length: int | None = None) -> None:
        if length is not None:
            cls.length = length
        declared = {name: value for name, value in vars(cls).items() if isinstance(value, Field)}
        fields = sorted((cls.fields | declared).values(), key=lambda field: field.offset)
        for before, after in pairwise(fields):
            if before.end > after.offset:
                raise TypeError(f"{cls.__name__}: {before.place} overlaps {after.place}")
        if fields and fields[-1].end > cls.length:
            raise TypeError(f"{cls.__name__}: {fields[-1].place} is past the record's end")
        cls.fields = {field.name: field for field in fields}

    @classmethod
    def parse(cls, text: str, line: int | None = None) -> Self:
        """The record in `text`, whose trailing spaces may be missing. `vars()` of it gives its values."""
        record = cls()
        vars(record).update(zip(cls.fields, _reader(cls, None)(text, line), strict=True))
        return record

    @classmethod
    def format(cls, **values: object) -> str:
        """The record with these values, without a line end."""
        return _writer(cls, tuple(values), ())(_blank(cls))(**values)

    @classmethod
    def parser(cls, *names: str) -> codegen.Read:
        """For many records: a function of (text, line) that checks one and returns the named values."""
        return _reader(cls, names)

    @classmethod
    def formatter(cls, *names: str, **shared: object) -> codegen.Write:
        """For many records: a function of the named values. The `shared` ones are formatted only once."""
        base = _writer(cls, tuple(shared), names)(_blank(cls))(**shared)
        return _writer(cls, names, tuple(shared))(base)

    @classmethod
    def format_columns(cls, columns: Mapping[str, Sequence[Any]], **shared: object) -> Iterable[str]:
        """The records that `formatter` gives for these columns, sooner. A bad value fails in its turn."""
        if len(set(map(len, columns.values()))) != 1:
            raise TypeError("The columns must be of one length")
        base = _writer(cls, tuple(shared), tuple(columns))(_blank(cls))(**shared)
        records = codegen.overlaid(base, {cls.fields[name]: values for name, values in columns.items()})
        return map(cls.formatter(*columns, **shared), *columns.values()) if records is None else records

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({values})"


def _once(function: F) -> F:
    """Code is generated on first use, so that importing a layout costs nothing."""
    return cast(F, cache(function))


@_once
def _reader(record: type[Record], names: tuple[str, ...] | None) -> codegen.Read:
    fields = list(record.fields.values())
    wanted = fields if names is None else [record.fields[name] for name in names]
    return codegen.reader(fields, record.length, wanted)


@_once
def _writer(
    record: type[Record], names: tuple[str, ...], others: tuple[str, ...]
) -> Callable[[str], codegen.Write]:
    required = {name for name, field in record.fields.items() if field.default is None}
    if missing := required.difference(names, others):
        raise TypeError(f"{record.__name__} needs {', '.join(sorted(missing))}")
    if unknown := set(names).difference(record.fields):
        raise TypeError(f"{record.__name__} has no {', '.join(sorted(unknown))}")
    return codegen.writer([record.fields[name] for name in names], record.length)


@_once
def _blank(record: type[Record]) -> str:
    """Spaces, with the constants and defaults filled in."""
    fields = [field for field in record.fields.values() if field.default is not None]
    return codegen.writer(fields, record.length)(" " * record.length)(*(field.default for field in fields))
