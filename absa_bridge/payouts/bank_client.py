"""One attempt at the bank's API, and what its answer means."""

import json
import logging
import re
from dataclasses import dataclass

from absa_bridge import http_client
from absa_bridge.errors import InvalidInput
from absa_bridge.http_client import Outcome, outcome_of
from absa_bridge.payouts.queries import is_bank_ref
from absa_bridge.payouts.tables import Payout
from absa_bridge.settings.payouts import Payouts
from absa_bridge.settings.types import secret
from absa_bridge.text import mask, printable

ATTEMPT_SECONDS = 5.0
# A gateway gives 502 and 504 when it has not heard from the bank, so they do not speak for the bank.
REFUSALS = frozenset(range(400, 1000)) - {502, 504}
QUOTED_LENGTH = 200
# A word that has this many of the key's characters in a row is the key, cut short or escaped.
TELLTALE_LENGTH = 6

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Created:
    bank_ref: str


@dataclass(frozen=True)
class Failure:
    text: str
    outcome: Outcome
    try_again: bool
    """In this run."""


def check_address(settings: Payouts, *, rehearsal: bool) -> None:
    if settings.on_loopback:
        return
    # A clock that stands still would keep a payout going after the bank has forgotten its key.
    if rehearsal:
        raise InvalidInput(
            "`rehearsal: true` is refused with a payouts.base_url beyond loopback. "
            "Remove `rehearsal` to reach a bank.",
            code="rehearsal_beyond_loopback",
        )
    if not settings.base_url.lower().startswith("https:"):
        log.warning("payouts.base_url is not https://, so the key and the payouts travel unencrypted.")


class Bank:
    def __init__(self, settings: Payouts, *, rehearsal: bool) -> None:
        check_address(settings, rehearsal=rehearsal)
        self._url = f"{settings.base_url}/v1/payouts"
        self._tls = settings.tls
        self._api_key = secret(settings.api_key_env)
        if not re.fullmatch(r"[!-~]+", self._api_key):
            raise InvalidInput(
                f"The key in {settings.api_key_env} has a line break, a space or a character that is not "
                "ASCII. Set the variable to the key alone.",
                code="bad_api_key",
            )

    def create(self, payout: Payout, idempotency_key: str) -> Created | Failure:
        body = {
            "iban": payout.iban,
            "amount": payout.amount_cents,
            "currency": payout.currency,
            "reference": payout.reference,
        }
        headers = {
            "Authorization": f"Bearer {self._api_key}",
            "Idempotency-Key": idempotency_key,
            "Content-Type": "application/json",
            "Accept": "application/json",
        }
        try:
            answer = http_client.post(
                self._url, json.dumps(body).encode(), headers, seconds=ATTEMPT_SECONDS, tls=self._tls
            )
        except (http_client.NotSent, http_client.Unanswered) as error:
            return Failure(str(error), outcome_of(error, REFUSALS), try_again=True)
        return self._meaning(answer, payout.iban)

    def _meaning(self, answer: http_client.Answer, iban: str) -> Created | Failure:
        answered = f"The bank answered {answer.status}"
        outcome = outcome_of(answer, REFUSALS)
        if outcome is not Outcome.DONE:
            quoted = self._quote(answer.body, iban)
            return Failure(f"{answered} ({quoted})." if quoted else f"{answered}.", outcome, try_again=False)
        bank_ref = _bank_ref(answer.body)
        if bank_ref is None:
            return Failure(f"{answered}, but with no id that can be read.", Outcome.UNKNOWN, try_again=True)
        return Created(bank_ref)

    def _quote(self, body: bytes, iban: str) -> str:
        """The start of an error's body, without the key or the IBAN that it may repeat."""
        text = body.decode(errors="replace").replace(self._api_key, "[key]")
        text = " ".join(text[: 10 * QUOTED_LENGTH].split())
        text = re.sub(" ?".join(iban), mask(iban), text, flags=re.IGNORECASE)
        starts = range(len(self._api_key) - TELLTALE_LENGTH + 1)
        telltales = {self._api_key[start : start + TELLTALE_LENGTH] for start in starts}

        def hide(word: re.Match[str]) -> str:
            return "[key]" if any(part in word[0] for part in telltales) else word[0]

        return printable(re.sub(r'[^ "]+', hide, text)[:QUOTED_LENGTH])


def _bank_ref(body: bytes) -> str | None:
    try:
        found = json.loads(body)["id"]
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    if type(found) not in (str, int):
        return None
    bank_ref = str(found).strip()
    return bank_ref if is_bank_ref(bank_ref) else None
