"""What commands share: options, opening the ledger, and printing."""

import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from absa_bridge.actors import Actor, shell_user, sudo_user
from absa_bridge.clock import parse_date
from absa_bridge.errors import InvalidInput
from absa_bridge.text import MAX_REASON, one_line, plural, printable

if TYPE_CHECKING:
    from absa_bridge.bridge import Bridge
    from absa_bridge.ledger.attention import Item
    from absa_bridge.settings.model import Settings

NEEDS_ATTENTION = 3
SHOWN_ITEMS = 100
PASSWORD_VARIABLE = "ABSA_BRIDGE_PASSWORD"


def _reason(text: str | None) -> str | None:
    if text is None:
        return None
    if not text.strip() or len(text) > MAX_REASON:
        raise typer.BadParameter(f"say why, in 1 to {MAX_REASON} characters. It goes into the audit trail.")
    return one_line(text)


def parse_day(text: str) -> date:
    try:
        return parse_date(text)
    except ValueError as error:
        raise typer.BadParameter(f"{error}.") from None


Reason = Annotated[str, typer.Option(callback=_reason, help="Why. It goes into the audit trail.")]
OptionalReason = Annotated[
    str | None, typer.Option(callback=_reason, help="Why, for the audit trail. Only --dry-run needs none.")
]
Profile = Annotated[str | None, typer.Option(metavar="NAME", help="Needed only if several could be meant.")]
Profiles = Annotated[
    list[str] | None,
    typer.Option("--profile", metavar="NAME", help="Only this profile. Repeat it for several."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value, for scripts.")]
Encoding = Annotated[str | None, typer.Option(help="Of a file that is not UTF-8, such as cp1252.")]
Order = Annotated[
    Literal["dmy", "mdy"] | None, typer.Option("--date-order", case_sensitive=False, help="Of 03/02/2027.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="Of a workbook that has several.")]
Check = Annotated[bool, typer.Option("--check", help="Show counts and totals, and store nothing.")]
ExpectCount = Annotated[int | None, typer.Option(min=0, help="Refuse another count.")]
ExpectTotal = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="Refuse another total, in major units.")
]


def read_settings(ctx: typer.Context) -> "Settings":
    from absa_bridge.settings.loader import find_settings, load_settings

    return load_settings(find_settings(ctx.find_root().obj))


def open_bridge(ctx: typer.Context) -> "Bridge":
    from absa_bridge.bridge import Bridge

    bridge = Bridge(read_settings(ctx))
    ctx.call_on_close(bridge.close)
    return bridge


def open_as(ctx: typer.Context) -> tuple["Bridge", Actor]:
    """The first two arguments of every operation."""
    bridge = open_bridge(ctx)
    if (name := named_user(ctx)) is None:
        return bridge, shell_user()
    from absa_bridge.operations.sign_in import sign_in

    password = os.environ.get(PASSWORD_VARIABLE) or ask_password(
        f"Password of {name}", f"Set {PASSWORD_VARIABLE}."
    )
    return bridge, sign_in(bridge, name, password, sudo_user=sudo_user())


def named_user(ctx: typer.Context) -> str | None:
    """What was given with --user."""
    name: str | None = ctx.find_root().params.get("user")
    return name


def ask_password(prompt: str, otherwise: str) -> str:
    if not sys.stdin.isatty():
        raise InvalidInput(f"There is no terminal to ask for a password on. {otherwise}", code="no_terminal")
    return str(typer.prompt(printable(prompt), hide_input=True, err=True))


def exit_if_attention(bridge: "Bridge", actor: Actor | None = None, *, quietly: bool = False) -> None:
    """Without an actor it counts the items of every profile."""
    from absa_bridge.operations.attention import open_items

    if count := len(open_items(bridge, actor or shell_user())):
        if not quietly:
            say(f"{plural(count, 'item')} for a person to look at: `absa-bridge status`.")
        raise typer.Exit(NEEDS_ATTENTION)


def _safe(text: str) -> str:
    """Text from files must not move the cursor or change the terminal."""
    # Spreadsheets leave non-breaking spaces in names, and Python does not count those as printable.
    return "\n".join(map(printable, text.replace("\xa0", " ").split("\n")))


def say(text: str) -> None:
    print(_safe(text), flush=True)


def complain(text: str) -> None:
    print(_safe(text), file=sys.stderr, flush=True)


def print_items(items: Sequence["Item"]) -> None:
    """Each with a command for what can be done. The critical come first, so that no warning hides one."""
    for item in sorted(items, key=lambda item: item.severity != "critical")[:SHOWN_ITEMS]:
        say(f"\n{item.severity.upper()}: {item.title} ({item.id})\n  {item.text}")
        for action in item.as_json()["actions"]:
            say(f"    {action['label']}: {action['command']}")
    if len(items) > SHOWN_ITEMS:
        say(f"\n… and {len(items) - SHOWN_ITEMS:,} more. `absa-bridge status --json` has them all.")


def log_with_times() -> None:
    """For a command that runs until it is stopped."""
    for handler in logging.getLogger("absa_bridge").handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))


def timestamp(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=str))


def print_json_list(values: Iterable[object]) -> None:
    """One JSON array, a value a line, without holding it in memory."""
    separator = "["
    for value in values:
        sys.stdout.write(f"{separator}\n{json.dumps(value, default=str)}")
        separator = ","
    print("[]" if separator == "[" else "\n]")


def print_table(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    title: str | None = None,
    right: Sequence[str] = (),
) -> None:
    """Cells are plain text, never Rich's markup, and are folded, never cut. `right` names number columns."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_header=any(columns), show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(Text(column), justify="right" if column in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else _safe(str(cell))) for cell in row))
    # A pipe has no width, and grep wants a row on one line.
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 1000)
    if title:
        console.print(Text(_safe(title), style="bold"))
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), end="\n\n", flush=True)


@contextmanager
def progress(label: str, *, measured: bool = True) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal, and nothing elsewhere. Tell it the share that is done, if that can be measured."""
    if not (sys.stderr.isatty() and sys.stdout.isatty()):
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn(label, markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1 if measured else None)
        yield lambda share: bar.update(task, completed=share)
