"""Bank files: the archive, the link to the bank, and putting a profile right."""

from absa_bridge.console.pages.bank_files import archive, in_flight, link, numbers, uploads
from absa_bridge.console.routing import Router

router = Router()
for part in (link, in_flight, numbers, uploads, archive):
    router.include(part.router)
