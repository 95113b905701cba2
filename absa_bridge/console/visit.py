"""What a handler is given: who asks, what they sent, and the ways to answer."""

import datetime as dt
import hashlib
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup
from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from absa_bridge.actors import Actor, Right, roles_with
from absa_bridge.bridge import Bridge
from absa_bridge.clock import parse_date
from absa_bridge.console.areas import Area
from absa_bridge.console.routing import Link, Rights, url
from absa_bridge.console.tasks import Done, Task
from absa_bridge.console.templating import TEMPLATES, words
from absa_bridge.errors import InvalidInput, NotFound
from absa_bridge.remedies import Action

COOKIE = "absa_bridge_session"
NOBODY = Actor("nobody")
PAGE_SIZE = 50
SECONDS_BEFORE_PROGRESS = 2


class Button(NamedTuple):
    label: str
    url: str


def redirect(to: str) -> Response:
    return RedirectResponse(to, 303)


class Visit:
    def __init__(self, request: Request, area: Area | None = None) -> None:
        self.request, self.area = request, area
        self.bridge: Bridge = request.app.state.bridge
        self.actor = NOBODY
        self.form = FormData()
        self.cookie = request.cookies.get(COOKIE, "")

    def arg(self, name: str, default: str = "") -> str:
        """From the posted form, or else the query."""
        value = self.form.get(name, self.request.query_params.get(name))
        return value.strip() or default if isinstance(value, str) else default

    def args(self, name: str) -> list[str]:
        given = self.form.getlist(name) or self.request.query_params.getlist(name)
        return [value for value in given if isinstance(value, str) and value]

    def password(self, name: str) -> str:
        """As it was typed, and never from the query."""
        value = self.form.get(name)
        return value if isinstance(value, str) else ""

    def number(self, name: str) -> int | None:
        text = self.arg(name)
        if text and not (text.isascii() and text.isdigit() and len(text) < 16):
            raise InvalidInput(f"{words(name)}: {text[:40]!r} is not a whole number.", code="bad_number")
        return int(text) if text else None

    def date(self, name: str) -> dt.date | None:
        try:
            return parse_date(self.arg(name)) if self.arg(name) else None
        except ValueError as error:
            raise InvalidInput(f"{words(name)}: {error}.", code="bad_date") from None

    def here(self, **changes: object) -> str:
        """This page's address, with some of its query changed. None leaves a parameter out."""
        query = self.request.query_params
        kept: dict[str, object] = {name: query.getlist(name) for name in query if name != "done"}
        return str(self.request.scope["raw_path"].decode("latin-1")) + url("", **kept | changes)

    def may(self, rights: Rights) -> bool:
        return any(map(self.actor.may, [rights] if isinstance(rights, Right) else rights))

    def buttons(self, actions: Iterable[Action]) -> list[Button]:
        """For those of the actions that have a page, and that this user may take. One for each page."""
        labels = {address: action.label for action in actions if (address := self.address_of(action))}
        return [Button(label, address) for address, label in labels.items()]

    def address_of(self, action: Action) -> str | None:
        links: Mapping[str, Link] = self.request.app.state.links
        link = links.get(action.operation)
        return link.url(action) if link and self.may(link.right) and not self.lacks_for(action) else None

    def lacks(self, rights: Iterable[Right]) -> str:
        """The roles that this user would need to have all of these rights. Empty if none."""
        return " and ".join(roles_with(right) for right in rights if not self.actor.may(right))

    def lacks_for(self, action: Action) -> str:
        """Only for an action whose right depends on what it is about."""
        link: Link | None = self.request.app.state.links.get(action.operation)
        needs = link and link.url(action) and link.needs
        return self.lacks(needs(self.bridge, self.actor, action)) if needs else ""

    @property
    def csrf_token(self) -> str:
        return hashlib.sha256(f"csrf {self.cookie}".encode()).hexdigest()

    @property
    def csrf(self) -> Markup:
        """The hidden field that every form with `method="post"` needs."""
        return Markup('<input type="hidden" name="csrf_token" value="{}">').format(self.csrf_token)

    @property
    def navigation(self) -> list[Area]:
        areas: Iterable[Area] = self.request.app.state.areas
        return [
            one for one in areas if one.title and self.may(one.right) and one.is_set_up(self.bridge.settings)
        ]

    @property
    def notice(self) -> Done | None:
        """The outcome of the change that led to this page."""
        with suppress(NotFound):
            return self.task(self.request.query_params.get("done", "")).done
        return None

    def render(self, template: str, status_code: int = 200, /, **values: object) -> Response:
        return HTMLResponse(self.fragment(template, **values), status_code)

    def fragment(self, template: str, /, **values: object) -> Markup:
        page = TEMPLATES.get_template(template)
        return Markup(page.render({"visit": self, "actor": self.actor, "now": self.bridge.clock()} | values))

    def start(self, title: str, work: Callable[[Task], Done], *, back: str = "/") -> Response:
        """Runs long work beside the server, and leads to its result or to a page with its progress."""
        task = Task.create(self.bridge.archive, self.actor, title, back)
        if thread := task.start(work):
            thread.join(SECONDS_BEFORE_PROGRESS)
        return redirect(url("/work/{id}", id=task.id))

    def task(self, id: str) -> Task:
        return Task.find(self.bridge.archive, self.actor, id)

    def keep_upload(self, name: str = "file") -> str:
        """Gives an id for `upload`."""
        sent = self.form.get(name)
        if not isinstance(sent, UploadFile) or not sent.filename:
            raise InvalidInput("Choose a file first.", code="no_file")
        task = Task.create(self.bridge.archive, self.actor, "Upload", "/")
        with task.file(sent.filename).open("wb") as kept:
            shutil.copyfileobj(sent.file, kept)
        return task.id

    def upload(self, id: str) -> Path:
        """A file that this user uploaded in the last day, under its own name. It never changes."""
        task = self.task(id)
        if task.was_started or not task.files:
            raise NotFound("That upload has expired. Upload the file again.", code="no_such_upload")
        return task.files[0]
