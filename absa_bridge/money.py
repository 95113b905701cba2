"""Amounts as people and programs read them."""

import re

from absa_bridge.errors import InvalidInput

# ISO 4217's minor units where they are not 2. pycountry has the codes, but not these.
_UNUSUAL = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_DECIMALS = {code: decimals for decimals, codes in _UNUSUAL.items() for code in codes.split()}

NO_MINOR_UNIT = frozenset(
    {"XAG", "XAU", "XBA", "XBB", "XBC", "XBD", "XDR", "XPD", "XPT", "XSU", "XTS", "XUA", "XXX"}
)
"""Metals, units of account and placeholders."""


def rand(cents: int) -> str:
    """123456 is R1,234.56."""
    whole, part = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}R{whole:,}.{part:02}"


def decimal(cents: int) -> str:
    """123456 is 1234.56, for files that programs read."""
    return rand(cents).replace("R", "").replace(",", "")


def money(cents: int, currency: str) -> str:
    """From hundredths, whatever the currency, as envelopes count: R1,234.56 or EUR 1,234.56."""
    return rand(cents) if currency == "ZAR" else rand(cents).replace("R", f"{currency} ")


def decimals_of(currency: str) -> int:
    return _DECIMALS.get(currency, 2)


def iso_amount(minor_units: int, currency: str) -> str:
    """From the currency's own minor unit, as payouts count: 199900 is EUR 1,999.00, but JPY 199,900."""
    decimals = decimals_of(currency)
    whole, part = divmod(minor_units, 10**decimals)
    return f"{currency} {whole:,}.{part:0{decimals}}" if decimals else f"{currency} {whole:,}"


def minor_units(total: str, currency: str, decimals: int) -> int:
    """From a total that a person typed in major units, such as 1,234.56."""
    found = re.fullmatch(r"([0-9]{1,18}|[0-9]{1,3}(?:[, ][0-9]{3}){1,5})(?:\.([0-9]+))?", total.strip())
    fraction = (found[2] or "").rstrip("0") if found else ""
    if not found or len(fraction) > decimals:
        example = f"{1234567 / 10**decimals:,.{decimals}f}"
        fault = f"The expected total {total!r} is not an amount in {currency}. Give one such as {example}."
        raise InvalidInput(fault, code="bad_total")
    return int(re.sub("[, ]", "", found[1]) + fraction.ljust(decimals, "0"))
