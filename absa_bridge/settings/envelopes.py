"""Settings of benefit envelopes."""

from absa_bridge.settings.base import Section


class Envelopes(Section):
    pass
