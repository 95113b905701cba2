"""Amounts in a currency's own terms.

>>> amount(199900, "EUR"), amount(199900, "JPY"), amount(199900, "KWD")
('EUR 1,999.00', 'JPY 199,900', 'KWD 199.900')
"""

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


def amount(minor_units: int, currency: str) -> str:
    decimals = _DECIMALS.get(currency, 2)
    whole, part = divmod(minor_units, 10**decimals)
    return f"{currency} {whole:,}.{part:0{decimals}}" if decimals else f"{currency} {whole:,}"
