"""The factory that gives each programme its connector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from urllib.parse import urlsplit

from absa_bridge.envelopes import tables
from absa_bridge.envelopes.connector import Connector, Declined, Disbursement, Envelope
from absa_bridge.envelopes.connectors.absa import AbsaConnector
from absa_bridge.errors import InvalidInput
from absa_bridge.ledger.transaction import Transaction
from absa_bridge.settings.envelopes import BUILT_IN, AbsaProgram, Envelopes, OpenG2pProgram, OtherProgram
from absa_bridge.settings.model import Settings
from absa_bridge.settings.types import is_loopback
from absa_bridge.text import excerpt

ENTRY_POINTS = "absa_bridge.connectors"


@dataclass(frozen=True)
class Program:
    settings: Envelopes
    connector: Connector
    connector_name: str
    currency: str
    account: str | None = None

    @property
    def in_ledger(self) -> bool:
        """Whether its connector acts inside our own transaction, and not by a call to a bank."""
        return isinstance(self.connector, AbsaConnector)

    def within(self, tx: Transaction) -> Connector:
        return self.connector.within(tx) if isinstance(self.connector, AbsaConnector) else self.connector

    def unpayable(self, tx: Transaction, disbursements: Sequence[Disbursement]) -> Mapping[str, str]:
        return {id: excerpt(why) for id, why in self.within(tx).unpayable(disbursements).items()}


def program_named(settings: Settings, name: str) -> Program:
    section = settings.envelopes
    if section is None or name not in section.programs:
        known = ", ".join(section.programs if section else []) or "none"
        raise InvalidInput(
            f"The settings have no programme {name} under envelopes.programs. They have: {known}.",
            code="no_such_programme",
        )
    chosen = section.programs[name]
    try:
        connector, account = _connector(settings, chosen)
    except ValueError as error:
        raise InvalidInput(
            f"The settings of programme {name} are wrong: {str(error).rstrip('.')}.",
            code="programme_settings",
        ) from None
    return Program(section, connector, chosen.connector, chosen.currency, account)


def program_of(settings: Settings, envelope: tables.Envelope) -> Program:
    """Raises `Declined` if the settings no longer fit the envelope."""
    try:
        program = program_named(settings, envelope.program)
    except InvalidInput as error:
        raise Declined("settings", str(error)) from None
    moved = (program.connector_name, program.account) != (envelope.connector, envelope.account)
    if program.currency != envelope.currency or (envelope.block_reference and moved):
        raise Declined(
            "settings",
            f"Programme {envelope.program} has another currency, connector or account than the envelope "
            "began with. Put the settings back until it is paid, or cancel it.",
        )
    return program


def connector_view(envelope: tables.Envelope, today: date) -> Envelope:
    """What a connector is told of it."""
    return Envelope(
        envelope.id, envelope.program, envelope.cycle, envelope.currency, today, envelope.block_reference
    )


def _connector(
    settings: Settings, chosen: AbsaProgram | OpenG2pProgram | OtherProgram
) -> tuple[Connector, str | None]:
    if isinstance(chosen, AbsaProgram):
        absa = AbsaConnector(settings, *chosen.own_account(settings.profiles))
        return absa, absa.account_number
    if isinstance(chosen, OpenG2pProgram):
        # A clock that is set by hand could pay an envelope before its day.
        urls = (chosen.block_url, chosen.pay_url)
        if settings.rehearsal and not all(is_loopback(urlsplit(url).hostname) for url in urls):
            raise ValueError("`rehearsal: true` is refused with a bank beyond loopback")
        from absa_bridge.envelopes.connectors.openg2p import OpenG2pConnector

        return OpenG2pConnector(chosen), chosen.account_number
    return _from_another_package(chosen), None


def _from_another_package(chosen: OtherProgram) -> Connector:
    from importlib.metadata import entry_points

    installed = entry_points(group=ENTRY_POINTS)
    if chosen.connector not in installed.names:
        known = ", ".join([*BUILT_IN, *sorted(installed.names)])
        raise ValueError(f"no connector {chosen.connector} is installed. There are: {known}")
    connector: Connector = installed[chosen.connector].load()(dict(chosen.model_extra or {}))
    return connector
