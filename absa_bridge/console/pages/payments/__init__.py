"""Finding payments, and changing them."""

from absa_bridge.console.pages.payments import changing, finding
from absa_bridge.console.routing import Router

router = Router()
router.include(changing.router)
router.include(finding.router)
