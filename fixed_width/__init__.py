"""Fixed-width records, declared once. The reader, the writer and the errors derive from that.

>>> class Trailer(Record, length=12):
...     record_type = Constant(1, "92")
...     user_code = Text(3, 4)
...     count = Number(7, 6)
>>> Trailer.format(user_code="AB", count=17)
'92AB  000017'
>>> Trailer.parse("92AB  000017").count
17
"""

from fixed_width.errors import RecordError
from fixed_width.fields import (
    Choice,
    Constant,
    Date,
    Digits,
    Field,
    FreeText,
    Identifier,
    Number,
    Signed,
    Text,
)
from fixed_width.record import Record
from fixed_width.streams import Lines, LineTooLong, Sink, Writer

__all__ = [
    "Choice",
    "Constant",
    "Date",
    "Digits",
    "Field",
    "FreeText",
    "Identifier",
    "LineTooLong",
    "Lines",
    "Number",
    "Record",
    "RecordError",
    "Signed",
    "Sink",
    "Text",
    "Writer",
]
