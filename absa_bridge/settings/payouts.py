"""Settings of REST payouts."""

from absa_bridge.settings.base import Section, Url


class Payouts(Section):
    base_url: Url
    api_key_env: str
