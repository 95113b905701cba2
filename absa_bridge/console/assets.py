"""The stylesheet, the script and the icon."""

import hashlib
from importlib.resources import files

from starlette.responses import Response

from absa_bridge.console.routing import Open, Router
from absa_bridge.console.templating import TEMPLATES
from absa_bridge.console.visit import Visit
from absa_bridge.errors import NotFound

_STATIC = files(__package__) / "static"
_SHARED = files("absa_bridge.reports") / "templates" / "shared.css"
ASSETS = {
    "console.css": ("text/css", _SHARED.read_bytes() + (_STATIC / "console.css").read_bytes()),
    "console.js": ("text/javascript", (_STATIC / "console.js").read_bytes()),
    "icon.svg": ("image/svg+xml", (_STATIC / "icon.svg").read_bytes()),
}
# In each asset's address, so that a browser can keep it until it changes.
TEMPLATES.globals["assets_version"] = hashlib.sha256(repr(ASSETS).encode()).hexdigest()[:10]

router = Router()


@router.page("/static/{name}", Open.SIGNED_OUT)
def asset(visit: Visit, name: str) -> Response:
    if name not in ASSETS:
        raise NotFound("There is no such file.", code="no_such_page")
    media_type, content = ASSETS[name]
    return Response(content, media_type=media_type, headers={"Cache-Control": "max-age=86400"})
