"""The one error of this library."""


class RecordError(ValueError):
    """A record cannot be read or written. `field` is None where the line as a whole is at fault."""

    def __init__(self, reason: str, *, field: str | None = None, line: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.field = field
        self.line = line

    def __str__(self) -> str:
        return self.reason if self.line is None else f"line {self.line}: {self.reason}"
