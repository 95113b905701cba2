"""Users and keys."""

from absa_bridge.console.pages.admin import keys, users
from absa_bridge.console.routing import Router

router = Router()
router.include(users.router)
router.include(keys.router)
