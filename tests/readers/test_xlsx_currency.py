"""A workbook may show an amount in its own currency, and in no other."""

import openpyxl
import pytest

from absa_bridge.errors import InvalidInput
from absa_bridge.payments.fields import cents, identifier
from absa_bridge.readers.table import Column, ReadOptions, Table


def amounts(folder, number_format, code):
    sheet = openpyxl.Workbook().active
    sheet.append(["id", "amount"])
    sheet.append(["P1", 19.99])
    sheet["B2"].number_format = number_format
    sheet.parent.save(folder / "pay.xlsx")
    columns = {"id": identifier, "amount": Column(cents, money=True, currency=code)}
    return [row["amount"] for _, row in Table(folder / "pay.xlsx", columns, ReadOptions()).rows()]


@pytest.mark.parametrize(
    ("number_format", "code"),
    [
        ("[$€-2]\\ #,##0.00", "EUR"),
        ('#,##0.00\\ "€"', "EUR"),
        ("[$CHF]\\ #,##0.00", "CHF"),
        ("[$$-409]#,##0.00", "USD"),
        ('_-[$£-809]* #,##0.00_-;\\-[$£-809]* #,##0.00_-;_-[$£-809]* "-"??_-;_-@_-', "GBP"),
    ],
)
def test_an_amount_is_read_only_if_its_format_shows_its_own_currency(tmp_path, number_format, code):
    assert amounts(tmp_path, number_format, code) == [1999]
    with pytest.raises(InvalidInput, match="another currency"):
        amounts(tmp_path, number_format, "JPY")


@pytest.mark.parametrize("number_format", ['"€"#,##0,', '"€"0.00"k"', '"€"0.00" USD"'])
def test_own_currency_excuses_no_other_size_or_text(tmp_path, number_format):
    with pytest.raises(InvalidInput, match="another currency"):
        amounts(tmp_path, number_format, "EUR")
