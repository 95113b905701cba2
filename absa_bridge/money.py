"""Amounts as people and programs read them."""


def rand(cents: int) -> str:
    """123456 is R1,234.56."""
    whole, part = divmod(abs(cents), 100)
    return f"{'-' if cents < 0 else ''}R{whole:,}.{part:02}"


def decimal(cents: int) -> str:
    """123456 is 1234.56, for files that programs read."""
    return rand(cents).replace("R", "").replace(",", "")
