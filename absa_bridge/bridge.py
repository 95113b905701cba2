"""The one place that wires things up: settings, ledger, archive, calendar and clock."""

import threading

from absa_bridge.clock import Clock, clock_for
from absa_bridge.formats.common import Kind
from absa_bridge.ledger.archive import Archive
from absa_bridge.ledger.database import Ledger
from absa_bridge.ledger.profiles import register
from absa_bridge.ledger.seal_key import KeyFile
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.settings.model import Settings
from calendars import Calendar, OpeningHours


class Bridge:
    """What every job is given. Making one creates or upgrades the ledger."""

    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self.settings = settings
        self.clock = clock or clock_for(rehearsal=settings.rehearsal)
        # Set when the process is asked to stop. A long job looks at it between its steps.
        self.stopping = threading.Event()
        self.calendar = Calendar("ZA", settings.extra_holidays)
        self.archive = Archive(settings.archive)
        self.ledger = Ledger(settings.database, self.clock, KeyFile(self.archive, settings.seal_key_file))
        register(self.ledger, settings.profiles)
        self.ledger.with_first_write = self._record_settings

    def _record_settings(self, tx: Transaction) -> None:
        from absa_bridge.ledger.settings_history import record_settings

        record_settings(tx, self.settings)

    def hours(self, profile: str, kind: Kind) -> OpeningHours:
        return OpeningHours(self.calendar, self.settings.profiles[profile].services[kind].hours)

    def close(self) -> None:
        self.ledger.close()
