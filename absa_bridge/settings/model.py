"""The settings as a whole."""

import math
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from absa_bridge.clock import parse_date
from absa_bridge.errors import InvalidInput
from absa_bridge.settings.alerts import AlertReceivers, Heartbeat
from absa_bridge.settings.approvals import ApprovalRule, Rate
from absa_bridge.settings.console import Console
from absa_bridge.settings.envelopes import Currency, Envelopes
from absa_bridge.settings.layouts import Layout
from absa_bridge.settings.messaging import Celery, Kafka, Webhook
from absa_bridge.settings.payouts import Payouts
from absa_bridge.settings.profiles import Profile, SftpTransport
from absa_bridge.settings.treasury import Forecast, Journal
from absa_bridge.settings.types import (
    AnyCase,
    Cents,
    Duration,
    Encoding,
    LocalPath,
    Name,
    Section,
    Url,
    folder_of,
    is_loopback,
)

SQLITE = "sqlite:///"


class Guards(Section):
    duplicate_days: int = Field(3, ge=0, le=3650)
    """Holds a look-alike of a payment that is unsent, or came or went in this many days. 0 turns it off."""
    stale_days: int = Field(7, ge=0, le=3650)
    """Holds a payment that has been due for more than this many days. 0 turns it off."""
    stopped_accounts: bool = True
    """Holds a debit order on an account that is on the stop list."""
    payment_limit: Cents | None = None
    """Holds a payment of more than this many rand."""
    daily_limit: Cents | None = None
    """Holds a payment that would take a service's total for the day over this many rand."""
    payee_accounts: bool = True
    """Holds a payment to a payee's changed account, or to one that the bank refused or redirected."""
    payee_multiple: int = Field(5, ge=0, le=1_000_000)
    """Holds a payment of more than this many times the payee's recent largest. 0 turns it off."""
    verify_accounts: bool = False
    """A payment with an `id_number` waits until the bank has verified its account, and is held otherwise."""

    _verifiers: dict[str, str] = PrivateAttr(default_factory=dict)

    @property
    def verifiers(self) -> dict[str, str]:
        """For each profile, the one that verifies its accounts. `Settings` fills it."""
        return self._verifiers

    def verifier_of(self, profile: str) -> str | None:
        """None while the guard is off."""
        return self._verifiers.get(profile) if self.verify_accounts else None


class Import(Section):
    encoding: Encoding | None = None
    """The encoding of every text file, such as `cp1252`, unless `--encoding` is given. Otherwise UTF-8."""
    date_order: Annotated[Literal["dmy", "mdy"], AnyCase] | None = None
    """How to read a date such as 03/02/2027, unless `--date-order` is given."""
    folder: LocalPath | None = None
    """The drop folder. `run` and `watch` import the files that are put there."""
    profile: str | None = None
    """The profile of dropped files. Needed if there are several."""
    settle: Duration = Field("5s", validate_default=True)
    """How long a dropped file must be unchanged before it is imported."""
    skip_known: bool = False
    """Files are meant to repeat rows that went to the bank long ago, so skipping those needs no attention."""
    layouts: dict[Name, Layout] = Field(default_factory=dict)
    """One for each export of another system, under a name of your choice."""

    @model_validator(mode="after")
    def _has_one_layout_a_folder(self) -> Self:
        folders = [layout.folder.lower() for layout in self.layouts.values() if layout.folder]
        if len(set(folders)) < len(folders):
            raise ValueError("two layouts have the same folder. Give each its own")
        if folders and not self.folder:
            raise ValueError("a layout has a folder, but there is no drop folder. Set import.folder")
        return self


class Watch(Section):
    poll: Duration = Field("10s", validate_default=True)
    """How often `watch` and Celery check an inbox, and try again after a failure."""


class Attention(Section):
    failing_for: Duration = Field("15m", validate_default=True)
    """How long the bank may be unreachable, or a job may fail, before it needs attention."""
    before_cut_off: Duration = Field("60m", validate_default=True)
    """How long before the cut-off it needs attention that something stops payments that are due."""


class Settings(Section):
    database: str = Field(f"{SQLITE}ledger.db", validate_default=True)
    """`sqlite:///FILE` or `postgresql://USER@HOST/DATABASE`. The first command creates the ledger."""
    archive: LocalPath = Field(Path("archive"), validate_default=True)
    """The folder for every file sent and received."""
    seal_key_file: LocalPath | None = None
    """The file of the key that seals payments and users. Otherwise `.seal-key` in the archive."""
    rehearsal: bool = False
    """Allows `simulate`, and lets `ABSA_BRIDGE_NOW` set the clock. Refused with an SFTP host beyond
    loopback."""
    extra_holidays: list[Annotated[date, BeforeValidator(parse_date)]] = Field(default_factory=list)
    """Dates that are holidays, on top of South Africa's public holidays."""
    profiles: dict[Name, Profile] = Field(default_factory=dict)
    """One for each Absa client code, under a name of your choice."""
    guards: Guards = Field(default_factory=Guards)
    """Checks that hold a doubtful payment for a person."""
    approvals: list[ApprovalRule] = Field(default_factory=list)
    """A list of rules that say which requests wait for a second person. Without any, none does."""
    rand_per: dict[Currency, Rate] = Field(default_factory=dict)
    """Rand for one unit of each other currency, such as `{EUR: 22}`. For limits and approval rules."""
    importing: Import = Field(default_factory=Import, alias="import")
    """Defaults for payment files, and the drop folder."""
    attention: Attention = Field(default_factory=Attention)
    """How soon a delay needs a person."""
    forecast: Forecast = Field(default_factory=Forecast)
    """The cash forecast."""
    journal: Journal = Field(default_factory=Journal)
    """The codes in the books that `journal` uses by default."""
    watch: Watch = Field(default_factory=Watch)
    """The timing of `watch`."""
    alerts: AlertReceivers = Field(default_factory=list)
    """A list of those who are told what needs attention, by email, Teams, Slack or SMS."""
    heartbeat: Heartbeat | None = None
    """A URL that gets a GET after each pass that worked."""
    console: Console = Field(default_factory=Console)
    """Signing in to the web console, and its limits."""
    console_url: Url | None = None
    """The web console's address. With it, an alert links to each item."""
    kafka: Kafka | None = None
    """Requests in from Kafka, and events out to it."""
    webhooks: list[Webhook] = Field(default_factory=list)
    """A list of URLs that are told of each outcome."""
    celery: Celery | None = None
    """For `beat` and `worker`. With it, `run` and `watch` leave the envelope jobs to the workers."""
    envelopes: Envelopes | None = None
    """Benefit envelopes."""
    payouts: Payouts | None = None
    """Payouts to IBANs, through a bank's REST API."""

    _written: dict[str, object] = PrivateAttr(default_factory=dict)

    @property
    def written(self) -> dict[str, object]:
        """As the file has them, without defaults. The loader fills it."""
        return self._written

    @field_validator("database")
    @classmethod
    def _is_supported(cls, value: str, info: ValidationInfo) -> str:
        if value.startswith(SQLITE) and value.removeprefix(SQLITE) not in ("", ":memory:"):
            return SQLITE + str(folder_of(info) / Path(value.removeprefix(SQLITE)).expanduser())
        if value.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            return value
        raise ValueError("write sqlite:///FILE or postgresql://USER@HOST/DATABASE")

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if self.envelopes:
            self.envelopes.check_accounts(self.profiles)
        if self.importing.profile not in (None, *self.profiles):
            raise ValueError(f"import.profile is {self.importing.profile!r}, which is not in profiles")
        for name, layout in self.importing.layouts.items():
            if layout.profile not in (None, *self.profiles):
                raise ValueError(
                    f"layout {name} has the profile {layout.profile!r}, which is not in profiles"
                )
        for rule in self.approvals:
            if rule.profile not in (None, *self.profiles):
                raise ValueError(f"approvals has the profile {rule.profile!r}, which is not in profiles")
        owners: dict[tuple[str, str], str] = {}
        for name, profile in self.profiles.items():
            owner = owners.setdefault((profile.client_code, profile.mode), name)
            if owner != name:
                raise ValueError(
                    f"profiles {owner} and {name} have one client code, and so one chain of numbers. "
                    "Keep one of them"
                )
            transport = profile.transport
            if self.importing.folder in (transport.inbox, transport.outbox):
                raise ValueError(
                    f"import.folder must not be a folder that profile {name} shares with the bank"
                )
            if self.rehearsal and isinstance(transport, SftpTransport) and not is_loopback(transport.host):
                raise ValueError(
                    f"`rehearsal: true` is refused with the SFTP host {transport.host} of profile {name}, "
                    "which is beyond loopback. Remove `rehearsal` to reach a bank"
                )
        return self

    @model_validator(mode="after")
    def _has_verifiers(self) -> Self:
        """A profile's own service, or else the first of its mode: a test answer must not pass live money."""
        for name, profile in self.profiles.items():
            able = [
                other for other, one in self.profiles.items() if one.verification and one.mode == profile.mode
            ]
            if able:
                self.guards.verifiers[name] = name if name in able else able[0]
            elif self.guards.verify_accounts:
                raise ValueError(
                    f"guards.verify_accounts needs services.verification in profile {name}, or in another "
                    f"{profile.mode} profile"
                )
        return self

    def in_rand(self, amount: int, currency: str, decimals: int) -> int | None:
        """In cents, rounded up, from an amount with this many decimals. None without a rate."""
        if currency == "ZAR":
            return amount
        rate = self.rand_per.get(currency)
        return None if rate is None else math.ceil((rate * amount).scaleb(2 - decimals))

    def pick_profile(self, name: str | None) -> str:
        """The profile that is meant: the one named, or the only one."""
        names = ", ".join(self.profiles) or "none"
        if name is None and len(self.profiles) == 1:
            return next(iter(self.profiles))
        if name is None:
            text = f"Say which profile is meant (--profile on the command line). The settings have: {names}."
            raise InvalidInput(text)
        if name not in self.profiles:
            raise InvalidInput(f"There is no profile {name!r}. The settings have: {names}.")
        return name
