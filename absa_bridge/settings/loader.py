"""Finds and reads the settings file, and places each fault at its line."""

import logging
import os
from collections.abc import Callable
from itertools import count
from pathlib import Path

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from absa_bridge.errors import InvalidInput
from absa_bridge.settings.model import Guards, Settings

FILE_NAME = "absa-bridge.yaml"
TEMPLATE = Path(__file__).with_name(FILE_NAME)
MAX_BYTES = 5_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 30

Place = tuple[str | int, ...]

log = logging.getLogger(__name__)


def find_settings(given: Path | None) -> Path:
    return given or Path(os.environ.get("ABSA_BRIDGE_CONFIG") or FILE_NAME)


def load_settings(path: Path) -> Settings:
    try:
        document = _Document(path)
        root = document.compose()
        values = document.read(root, ()) if root else None
    except FileNotFoundError:
        raise InvalidInput(
            f"There is no settings file {path}. Write one with `absa-bridge init`, or name yours with "
            "--config or ABSA_BRIDGE_CONFIG."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        text = error.problem_mark.buffer or "" if error.problem_mark else ""
        hint = "Check the quotes; indent with spaces"
        if "\xa0" in text:
            pasted = text.count("\n", 0, text.index("\xa0")) + 1
            hint += f". Line {pasted} has a non-breaking space, as pasted text may: type a plain one"
        raise InvalidInput(f"{path} line {line}: this is not YAML ({error.problem}). {hint}.") from None
    except yaml.YAMLError:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deeply, or refers to itself.") from None
    if not isinstance(values, dict):
        raise InvalidInput(f"{path} holds no settings. `absa-bridge init` writes an example.")
    context = {"folder": path.absolute().parent}
    given = _without_empty_keys(values)
    assert isinstance(given, dict)
    try:
        if given != values:
            _refuse_unknown_keys(values, context)
        settings = Settings.model_validate(given, context=context)
    except ValidationError as error:
        found = error.errors()
        # A misspelt key also makes the right one missing, so name it first.
        faults = [fault for fault in found if fault["type"] == "extra_forbidden"]
        faults += [one for one in found if one["type"] != "extra_forbidden" and one["input"] is not None]
        raise InvalidInput("\n".join(map(document.describe, faults or found))) from None
    settings.written.update(given)
    _warn_of_empty_guards(document, values.get("guards") or {})
    return settings


def _warn_of_empty_guards(document: "_Document", guards: dict[str, object]) -> None:
    """Whoever wrote the key may believe that the guard is set."""
    for name in (name for name, value in guards.items() if value is None):
        default = Guards.model_fields[name].default
        effect = "there is no limit" if default is None else f"it is {str(default).lower()}, the default"
        place = f"{document.path} line {document.lines['guards', name]}, guards.{name}"
        log.warning("Warning: %s: this is empty, so %s. Give it a value, or remove the line.", place, effect)


def _without_empty_keys(value: object) -> object:
    """A key with nothing after it means the same as no key."""
    if isinstance(value, dict):
        return {key: _without_empty_keys(each) for key, each in value.items() if each is not None}
    return list(map(_without_empty_keys, value)) if isinstance(value, list) else value


def _refuse_unknown_keys(values: object, context: dict[str, Path]) -> None:
    """Those with nothing after them too."""
    try:
        Settings.model_validate(values, context=context)
    except ValidationError as error:
        if any(fault["type"] == "extra_forbidden" for fault in error.errors()):
            raise


class _Composer(yaml.SafeLoader):
    """Tells `check` how many keys and values it has made, since each takes about a kilobyte."""

    def __init__(self, text: bytes, check: Callable[[int], None]) -> None:
        super().__init__(text)
        self._check, self._made = check, count(1)

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._check(next(self._made))
        return super().compose_node(parent, index)


class _Document:
    """YAML as plain text values, since its own typing would turn 07001 into 3585."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[Place, int] = {}
        self._values = self._characters = 0

    def compose(self) -> yaml.Node | None:
        with self.path.open("rb") as stream:
            text = stream.read(MAX_BYTES + 1)
        self._check_size(len(text), 0)
        return _Composer(text, lambda nodes: self._check_size(0, nodes // 2)).get_single_node()

    def _check_size(self, characters: int, values: int) -> None:
        if characters > MAX_BYTES or values > MAX_VALUES:
            text = f"{MAX_BYTES // 10**6} MB or {MAX_VALUES:,} values, with each use of an alias or a merge"
            raise InvalidInput(f"{self.path} has more than the limit of {text}.", code="too_large")

    def _count(self, node: yaml.Node, place: Place) -> None:
        self._values += 1
        self._characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        self._check_size(self._characters, self._values)
        if len(place) > MAX_DEPTH:
            raise RecursionError

    def read(self, node: yaml.Node, place: Place) -> object:
        self.lines.setdefault(place, node.start_mark.line + 1)
        self._count(node, place)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*place, index)) for index, item in enumerate(node.value)]
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        seen = set()
        for key, value in node.value:
            name, line = key.value, key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise InvalidInput(f"{self.path} line {line}: a key must be plain text. Put {{…}} in quotes.")
            self._characters += len(name)
            if name == "<<" and isinstance(value, yaml.MappingNode):
                self._count(value, place)
                merged |= self._mapping(value, place)
                continue
            if name.casefold() in seen:
                raise InvalidInput(f"{self.path} line {line}, {name}: this key is there twice. Keep one.")
            seen.add(name.casefold())
            self.lines[(*place, name)] = line
            own[name] = self.read(value, (*place, name))
        return merged | own

    def describe(self, error: ErrorDetails) -> str:
        place: Place = ()
        for part in error["loc"]:
            # pydantic adds steps of its own, such as a transport's kind.
            if (*place, part) in self.lines:
                place = (*place, part)
        key = ".".join(map(str, place))
        if error["type"] == "missing":
            text = f"{error['loc'][-1]} is missing. Add it"
        elif error["type"] == "extra_forbidden":
            text = "there is no such setting. Check its spelling and its indentation"
        elif error["type"] in ("model_type", "dict_type", "model_attributes_type"):
            text = "this needs keys with values under it"
        else:
            text = error["msg"].removeprefix("Value error, ").replace("Input should", "this should")
        where = f" line {self.lines[place]}, {key}" if place else ""
        return f"{self.path}{where}: {text.rstrip('.')}."
