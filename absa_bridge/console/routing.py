"""How an area declares its routes. Each names the right that it takes, and `app.py` enforces it."""

from collections.abc import Callable, Sequence
from enum import Enum
from string import Formatter
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.remedies import Action

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Open(Enum):
    SIGNED_OUT = "anyone"
    OWN_ACCOUNT = "any user, even one who must still set up one-time codes"


Rights = Right | tuple[Right, ...]
"""Of several, any one will do."""


class Route(NamedTuple):
    method: str
    path: str
    right: Rights | Open
    handler: Callable[..., Any]
    is_change: bool = False
    takes_upload: bool = False


Needs = Callable[[Bridge, Actor, Action], Sequence[Right]]


class Link(NamedTuple):
    right: Rights
    url: Callable[[Action], str | None]
    needs: Needs | None = None
    """All the rights that one action takes, where that depends on what it is about."""


def url(path: str, /, **values: object) -> str:
    """`url("/payments/{id}", id="A/1", page=2)`. Other values are the query, less the empty ones."""
    names = {name for _, name, _, _ in Formatter().parse(path) if name}
    filled = path.format_map({name: quote(str(values.pop(name)), safe="") for name in names})
    query = urlencode({name: value for name, value in values.items() if value not in (None, "")}, doseq=True)
    return f"{filled}?{query}" if query else filled


class Router:
    """A handler is a plain function of a `Visit` and the path's parameters."""

    def __init__(self) -> None:
        self.routes: list[Route] = []
        self.links: dict[str, Link] = {}

    def page(self, path: str, right: Rights | Open, *, operation: str = "") -> Callable[[Handler], Handler]:
        """A GET, which changes nothing. `operation` makes it the page of the actions of that name."""
        return self._adder(["GET"], path, right, operation)

    def change(self, path: str, right: Rights | Open, *, operation: str = "") -> Callable[[Handler], Handler]:
        """The handler returns a `Confirmation`. A GET shows it, and a POST carries it out."""
        return self._adder(["GET", "POST"], path, right, operation, is_change=True)

    def post(self, path: str, right: Rights | Open, *, upload: bool = False) -> Callable[[Handler], Handler]:
        """For what does no harm twice: an upload, a check, an export."""
        return self._adder(["POST"], path, right, "", takes_upload=upload)

    def link(
        self, operation: str, right: Rights, to: Callable[[Action], str | None], needs: Needs | None = None
    ) -> None:
        """For an operation whose address depends on more than the action's arguments."""
        self.links[operation] = Link(right, to, needs)

    def include(self, other: "Router") -> None:
        self.routes += other.routes
        self.links |= other.links

    def _adder(
        self, methods: list[str], path: str, right: Rights | Open, operation: str, **flags: bool
    ) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.routes += [Route(method, path, right, handler, **flags) for method in methods]
            return handler

        if operation and not isinstance(right, Open):
            self.link(operation, right, lambda action: _address(path, action))
        return add


def _address(path: str, action: Action) -> str | None:
    try:
        return url(path.replace(":path}", "}").replace(":int}", "}"), **action.arguments)
    except KeyError:
        return None
