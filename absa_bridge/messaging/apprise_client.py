"""Sends one message through Apprise, which is imported only then, because that takes half a second."""

import logging
import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

from absa_bridge.errors import BridgeError, InvalidInput
from absa_bridge.settings.types import secret
from absa_bridge.text import excerpt

SECONDS = 30
# A service that takes less than this is one for SMS, where every further part costs money.
SHORT_MESSAGE = 500


class Notice(NamedTuple):
    title: str
    """Only our own words, since it goes into a mail's header."""
    body: str
    """Plain text."""
    tone: Literal["info", "success", "warning", "failure"]


def send(variable: str, notice: Notice) -> None:
    """To the Apprise URL in this environment variable."""
    url = secret(variable).strip()
    # Its warnings can quote parts of the URL, and Celery prints all that reaches the root logger.
    logging.getLogger("apprise").propagate = False
    import apprise

    asset = apprise.AppriseAsset(app_id="absa-bridge", app_desc="absa-bridge", app_url="", image_url_mask="")
    client = apprise.Apprise(asset=asset)
    if not client.add(url) or len(client) != 1:
        raise InvalidInput(
            f"{variable} does not hold one Apprise URL, such as mailtos://USER:PASSWORD@HOST?to=ADDRESS.",
            code="bad_alert_url",
        )
    service = client[0]
    # Left alone, Apprise passes a long message on whole, for the service to refuse.
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        short = service.body_maxlen < SHORT_MESSAGE
        service.overflow_mode = apprise.OverflowMode.TRUNCATE if short else apprise.OverflowMode.SPLIT
    # Only a body that is declared as text is escaped for a service that shows HTML or Markdown.
    with client.notify(
        notice.body,
        notice.title,
        notice.tone,
        apprise.NotifyFormat.TEXT,
        timeout=SECONDS,
        log_level=logging.WARNING,
    ) as result:
        if not result:
            said = next((entry.message for entry in result.logs()), "It gave no reason.")
            raise BridgeError(
                f"The alert to {variable} was not sent. {excerpt(_without(url, said))}", code="alert_not_sent"
            )


def _without(url: str, text: str) -> str:
    """Any part of the URL may be a secret, even what stands in the place of a host."""
    address = url.partition("://")[2]
    parts = re.findall(r"[^/:@?&=,]{4,}", f"{address}/{unquote(address)}")
    for part in sorted(parts, key=len, reverse=True):
        text = text.replace(part, "…")
    return text
