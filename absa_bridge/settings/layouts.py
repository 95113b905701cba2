"""A layout: how to read another system's export as it is."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from absa_bridge.settings.types import AnyCase, Encoding, Name, Section

BLANK = re.compile(r"\{([^{}]*)\}")
"""Splitting a template with it gives fixed text and names in turn."""

TEMPLATE_LENGTH = 1000
TEMPLATE_NAMES = 20
# Matching a file's name tries every way to divide it among them.
FILE_NAME_VALUES = 4

# The drop folder puts files there itself.
_OWN_FOLDERS = ("imported", "refused")


def _template(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError('put this in quotes, like "{Emp Code}"')
    if len(value) > TEMPLATE_LENGTH or value.count("{") > TEMPLATE_NAMES:
        raise ValueError(f"a template has at most {TEMPLATE_LENGTH:,} characters and {TEMPLATE_NAMES} names")
    if re.search("[{}]", BLANK.sub("", value)) or not all(map(str.strip, BLANK.findall(value))):
        raise ValueError(f"{value!r} has a brace that is not around a name. Write names like {{Emp Code}}")
    return value


Template = Annotated[str, BeforeValidator(_template)]


class Layout(Section):
    columns: dict[str, Template]
    """For each of our columns, a template in quotes. `{NAME}` is the file's column of that name, or a value
    that is set for the import."""
    profile: str | None = None
    """The profile that its files are for."""
    header: bool = True
    """With false, the file has no header, and its columns are `{1}`, `{2}` and so on."""
    cents: bool = False
    """The file's amounts are in cents."""
    translate: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For one of our columns, each value that the file may have and what it stands for."""
    total_row: bool = False
    """Refuses a file that has no total row. One that is there is checked in any case."""
    skip_zero: bool = False
    """Skips a row whose amount is 0, with a warning. Otherwise such a row refuses the file."""
    on_or_before: bool = False
    """Always moves a date on a closed day to the business day before."""
    encoding: Encoding | None = None
    """In place of `import.encoding`."""
    date_order: Annotated[Literal["dmy", "mdy"], AnyCase] | None = None
    """In place of `import.date_order`."""
    sheet: str | None = None
    """The sheet to read, if the file is a workbook."""
    folder: Name | None = None
    """A subfolder of the drop folder, whose files are read with this layout."""
    file_name: Template | None = None
    """Takes values from a dropped file's name, without its extension: `NetPay {period}`."""

    @property
    def names(self) -> list[str]:
        """What its templates have in braces: the file's columns, and the values to set."""
        return list(dict.fromkeys(name for each in self.columns.values() for name in BLANK.findall(each)))

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for name in self.translate:
            if name not in self.columns:
                raise ValueError(f"translate has {name!r}, which is not under columns")
        if self.file_name and self.file_name.count("{") > FILE_NAME_VALUES:
            raise ValueError(f"file_name can take at most {FILE_NAME_VALUES} values")
        if self.folder and self.folder.lower() in _OWN_FOLDERS:
            raise ValueError(f"folder cannot be {self.folder}, because finished files are moved there")
        return self
