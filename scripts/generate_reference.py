"""Writes the command and settings reference from the code. `make docs` runs it."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from absa_bridge.commands.app import app
from absa_bridge.settings.model import Settings

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by `make docs`. Change the code, not this file. -->"
LONGEST_DEFAULT = 40

COMMANDS_INTRO = """\
`absa-bridge COMMAND --help` prints the same. `python cli.py …` in a clone is the same program.
[What stays the same](../integrators/compatibility.md) lists the exit statuses."""

SETTINGS_INTRO = """\
[The settings file](../administrators/settings-file.md) says where the file is, and how to write values.
`NAME` stands for a name of your choice, and `KEY` for one of the keys that its section lists.
A key is *required* only if its section is there."""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [
        " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) for row in [header, *rows]
    ]
    first, *rest = (f"| {line} |" for line in lines)
    return "\n".join([first, "|" + "---|" * len(header), *rest])


def commands(command: Any = None, parent: Any = None, name: str = "absa-bridge") -> Iterator[Any]:
    """The context of the program, and of every command under it that `--help` lists."""
    command = command or typer.main.get_command(app)
    context = command.context_class(command, info_name=name, parent=parent)
    yield context
    if hasattr(command, "list_commands"):
        for child in command.list_commands(context):
            if not (found := command.get_command(context, child)).hidden:
                yield from commands(found, context, child)


def commands_page() -> Iterator[str]:
    yield from ("# Commands", NOTICE, COMMANDS_INTRO)
    for context in commands():
        command, words = context.command, context.command_path.split()
        yield f"{'#' * max(2, len(words))} {' '.join(words[1:] or words)}"
        yield inspect.cleandoc(command.help or "").replace("\b\n", "")
        yield f"```\n{' '.join([*words, *command.collect_usage_pieces(context)])}\n```"
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        if rows := [[f"`{usage}`", text] for usage, text in records]:
            yield table(["Takes", "Meaning"], rows)


def descriptions(section: type[BaseModel]) -> dict[str, str]:
    """The docstring under each field. Pydantic could read them, but would do so at every start-up."""
    found = {}
    for owner in reversed(section.__mro__[: section.__mro__.index(BaseModel)]):
        for field, below in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
            match field, below:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = text
    return found


def choices(annotation: Any) -> list[str]:
    """The values of a `Literal`, also of one that is optional."""
    if get_origin(annotation) is Literal:
        return [f"`{value}`" for value in get_args(annotation)]
    if get_origin(annotation) is dict:
        return []
    return [value for part in get_args(annotation) for value in choices(part)]


def sections_in(annotation: Any, path: str) -> Iterator[tuple[str, type[BaseModel]]]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is dict:
        yield from sections_in(parts[1], f"{path}.{'KEY' if choices(parts[0]) else 'NAME'}")
    elif origin is list:
        yield from sections_in(parts[0], f"{path}[]")
    elif origin:
        for part in parts[:1] if origin is Annotated else parts:
            yield from sections_in(part, path)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield path, annotation


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "*required*"
    if field.default_factory or field.default is None:
        return ""
    text = str(field.default).lower() if isinstance(field.default, bool) else str(field.default)
    return f"`{text}`" if len(text) <= LONGEST_DEFAULT else "built in"


def rows_of(section: type[BaseModel]) -> Iterator[list[str]]:
    described = descriptions(section)
    for name, field in section.model_fields.items():
        text = field.description or described.get(name)
        if not text:
            raise ValueError(f"{section.__name__}.{name} has no description. Put a docstring under it.")
        if values := choices(field.annotation):
            text = f"{' or '.join(values)}. {text}"
        elif get_origin(field.annotation) is dict and (keys := choices(get_args(field.annotation)[0])):
            text = f"{text} Its keys: {', '.join(keys)}."
        yield [f"`{field.alias or name}`", default_of(field), text]


def section_tables(forms: list[type[BaseModel]], path: str) -> Iterator[str]:
    """A section may have several forms. The keys and sections that they share are given once."""
    header, tables = ["Key", "Default", "Meaning"], [list(rows_of(form)) for form in forms]
    if shared := [row for row in tables[0] if all(row in rows for rows in tables)]:
        yield table(header, shared)
    if len(forms) > 1:
        for place, rows in enumerate(tables):
            yield "Or:" if place else "And either:" if shared else "Either:"
            yield table(header, [row for row in rows if row not in shared])
    inner: dict[str, list[type[BaseModel]]] = defaultdict(list)
    for form in forms:
        for name, field in form.model_fields.items():
            for where, section in sections_in(field.annotation, f"{path}.{field.alias or name}".lstrip(".")):
                if section not in inner[where]:
                    inner[where].append(section)
    for where, sections in inner.items():
        yield f"{'###' if path else '##'} `{where}`"
        yield from section_tables(sections, where)


def settings_page() -> Iterator[str]:
    yield from ("# Settings", NOTICE, SETTINGS_INTRO)
    yield from section_tables([Settings], "")


def pages() -> dict[Path, str]:
    parts = {"commands.md": commands_page(), "settings.md": settings_page()}
    return {FOLDER / name: "\n\n".join(filter(None, page)) + "\n" for name, page in parts.items()}


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content, encoding="utf-8")
