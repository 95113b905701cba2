import openpyxl
import pytest

from absa_bridge.errors import InvalidInput
from absa_bridge.payouts.intake import COLUMNS
from absa_bridge.readers.table import ReadOptions, Table


def test_an_amount_may_be_formatted_in_its_own_rows_currency_only(tmp_path):
    def amounts(currency, shown="[$¥-411]#,##0"):
        sheet = openpyxl.Workbook().active
        sheet.append(["id", "iban", "amount_cents", "currency", "reference"])
        sheet.append(["A", "DE89370400440532013000", 1999, currency, "Invoice 1"])
        sheet["C2"].number_format = shown
        sheet.parent.save(tmp_path / "pay.xlsx")
        return [row["amount_cents"] for _, row in Table(tmp_path / "pay.xlsx", COLUMNS, ReadOptions()).rows()]

    assert amounts("JPY") == [1999]
    with pytest.raises(InvalidInput, match="another currency"):
        amounts("EUR")
    with pytest.raises(InvalidInput, match="another size"):
        amounts("EUR", "[$€-407]#,##0.00")
