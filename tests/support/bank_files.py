"""Small INPUT files and a simulated bank, for the tests of the formats and of the simulator."""

from datetime import date, datetime
from io import BytesIO

from absa_bridge.clock import ZONE
from absa_bridge.formats.input import InputHeader, InputWriter, PaymentFields, SetSpec
from absa_bridge.simulator.bank import Bank

DAY = date(2027, 2, 3)
OWN_BRANCH, OWN_ACCOUNT = "632005", "4000000001"
HEADER = InputHeader("live", DAY, "01234", "ACME LTD", 1, "FILE-1")
SPEC = SetSpec("eft", "A001", 1, 1, DAY, DAY, OWN_BRANCH, OWN_ACCOUNT, "ACME", 88, "T1")
ANN = ("250655", "111", 1, 100_00, "INV 1", "ANN")
BOB = ("051001", "222", 2, 25_50, "INV 2", "BOB")


def by_field(rows):
    return [PaymentFields(*zip(*rows, strict=True))] if rows else []


def input_file(*sets, header=HEADER, spec=SPEC):
    """One user set for each list of payments, numbered on from `spec`."""
    stream = BytesIO()
    writer = InputWriter(stream, header)
    for payments in sets:
        written = writer.write_set(spec, by_field(payments))
        generation = spec.generation % 9999 + 1
        spec = spec._replace(
            generation=generation, first_sequence=written.last_sequence + 1, contra_tag=f"T{generation}"
        )
    writer.close()
    return stream.getvalue()


def edited(content, line, column, text):
    """The file with `text` laid over a line. Lines and columns count from 1."""
    lines = content.split(b"\r\n")
    old = lines[line - 1]
    lines[line - 1] = old[: column - 1] + text.encode("latin-1") + old[column - 1 + len(text) :]
    return b"\r\n".join(lines)


def rearranged(content, *lines):
    """The given lines of an INPUT, REPLY or OUTPUT, under a trailer that counts them right."""
    records = content.splitlines(keepends=True)
    content = b"".join([*(records[line - 1] for line in lines), records[-1]])
    return edited(content, len(lines) + 1, 5, f"{len(lines) + 1:09}")


def new_bank(folder, **options):
    for name in ("in", "out"):
        (folder / name).mkdir(exist_ok=True)
    options = {"mode": "live", "now": lambda: datetime(2027, 2, 3, 9, tzinfo=ZONE)} | options
    return Bank(folder / "in", folder / "out", client_code="01234", client_name="ACME LTD", **options)
