"""INPUT: the file of payments that goes to the bank. Import the reader and the writer from here."""

from absa_bridge.formats.input_reader import Contra, Entry, InputReader, SetEnd, SetStart
from absa_bridge.formats.input_writer import InputHeader, InputWriter, PaymentFields, SetSpec, WrittenSet

__all__ = [
    "Contra",
    "Entry",
    "InputHeader",
    "InputReader",
    "InputWriter",
    "PaymentFields",
    "SetEnd",
    "SetSpec",
    "SetStart",
    "WrittenSet",
]
