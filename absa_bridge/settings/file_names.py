"""Templates for the names of the files that we give the bank."""

import posixpath
import re
from datetime import datetime
from string import Formatter
from typing import NamedTuple

FILE_NAME = "INPUT.{timestamp}.{reference}"
TEMPORARY_NAME = ".{name}.part"

_FIELDS = ("timestamp", "date", "number", "client_code", "reference")
_WITH_FORMAT = ("date", "number")


class UploadNames(NamedTuple):
    final: str
    temporary: str
    """A path, relative to the outbox unless it starts with a slash."""


def fill(
    file_name: str, temporary_name: str, *, at: datetime, number: int, client_code: str, reference: str
) -> UploadNames:
    values = dict(zip(_FIELDS, (f"{at:%Y%m%d%H%M%S}", at, number, client_code, reference), strict=True))
    final = file_name.replace("{date}", "{date:%Y%m%d}").format(**values)
    # No two uploads may share a temporary name, whatever the bank wants the final one to be.
    unique = final if "{reference}" in file_name else f"{final}.{reference}"
    return UploadNames(final, temporary_name.replace("{date}", "{date:%Y%m%d}").format(name=unique, **values))


def check_templates(file_name: str, temporary_name: str) -> None:
    if not _fields("file_name", file_name, _FIELDS) & {"reference", "timestamp", "number"}:
        raise ValueError("file_name needs {reference}, {timestamp} or {number}, so that files differ in name")
    if not _fields("temporary_name", temporary_name, (*_FIELDS, "name")) & {"name", "reference"}:
        raise ValueError("temporary_name needs {name} or {reference}, so that uploads differ in name")
    if "{" in posixpath.dirname(temporary_name):
        raise ValueError("the folder in temporary_name must exist, so it cannot have a {field}")
    try:
        sample = datetime.fromisoformat("2027-02-03 09:00")
        names = fill(file_name, temporary_name, at=sample, number=1, client_code="00000", reference="R")
    except (ValueError, LookupError) as error:
        raise ValueError(f"a format in file_name or temporary_name is wrong: {error}") from error
    for name in (names.final, posixpath.basename(names.temporary)):
        if not re.fullmatch(r"[\w.+=@#-]+", name, re.ASCII):
            raise ValueError(f"a file would be named {name!r}. Use letters, digits and ._-+=@# only")
    if names.final == posixpath.normpath(names.temporary) or posixpath.normpath(temporary_name) == "{name}":
        raise ValueError("temporary_name must differ from file_name. For no rename, set delivery to direct")


def _fields(setting: str, template: str, known: tuple[str, ...]) -> set[str]:
    used = set()
    for _, field, form, conversion in Formatter().parse(template):
        if field is None:
            continue
        if field not in known:
            raise ValueError(f"{setting} has {{{field}}}, and can have only {', '.join(known)}")
        if conversion or (form and field not in _WITH_FORMAT):
            raise ValueError(f"in {setting}, only date and number take a format, and {field} has one")
        used.add(field)
    return used
