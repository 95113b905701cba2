"""An uploaded file with what was filled in about it, which travels from one form to the next."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from absa_bridge.console.visit import Visit
from absa_bridge.errors import BridgeError, InvalidInput
from absa_bridge.operations.layouts import reading_options
from absa_bridge.readers.columns import ReadOptions, plain_name
from absa_bridge.readers.dates import DateOrder

Result = TypeVar("Result")

VALUE = "value-"
_ORDERS: dict[str, DateOrder] = {"dmy": "dmy", "mdy": "mdy"}


class Upload(NamedTuple):
    id: str
    path: Path
    given: dict[str, str]

    def get(self, name: str) -> str | None:
        return self.given.get(name) or None

    def starting(self, prefix: str) -> dict[str, str]:
        filled = {name: text for name, text in self.given.items() if text and name.startswith(prefix)}
        return {name.removeprefix(prefix): text for name, text in filled.items()}

    def options(
        self, visit: Visit, layout: str | dict[str, object] | None, names: Iterable[str] = ()
    ) -> ReadOptions:
        """`names` are those of the values that the layout takes."""
        values = {name: text for name, text in self.starting(VALUE).items() if name in names}
        order = _ORDERS.get(self.get("date_order") or "")
        return reading_options(
            visit.bridge,
            visit.actor,
            layout,
            values,
            encoding=self.get("encoding"),
            date_order=order,
            sheet=self.get("sheet"),
        )

    def read(self, reading: Callable[[], Result]) -> Result:
        """A refusal names the file as its user knows it, and not by its place on the server."""
        try:
            return reading()
        except BridgeError as error:
            text = str(error).replace(f"{self.path.parent}/", "")
            raise InvalidInput(text, code=error.code, actions=error.actions) from error


def upload_of(visit: Visit) -> Upload:
    """A file that was just chosen replaces the one from before."""
    id = visit.arg("upload")
    if id:
        with suppress(InvalidInput):
            id = visit.keep_upload()
    else:
        id = visit.keep_upload()
    given = {name: visit.arg(name) for name in visit.form if name not in ("csrf_token", "file", "upload")}
    return Upload(id, visit.upload(id), given)


def not_in_file(names: Iterable[str], file_columns: Iterable[str]) -> list[str]:
    """Those of a layout's names for which a person must give a value."""
    found = set(map(plain_name, file_columns))
    return [name for name in names if plain_name(name) not in found]
