"""Envelopes. An id may have any character, so it is in the query and not in the path."""

from absa_bridge.console.pages.envelopes import actions, intake, listing
from absa_bridge.console.routing import Router

router = Router()
for part in (listing, intake, actions):
    router.include(part.router)
