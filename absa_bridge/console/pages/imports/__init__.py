"""Importing a file of payments, and trying out a layout for one."""

from absa_bridge.console.pages.imports import checking, layouts
from absa_bridge.console.routing import Router

router = Router()
router.include(checking.router)
router.include(layouts.router)
