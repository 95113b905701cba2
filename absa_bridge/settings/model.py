"""The settings as a whole."""

import codecs
from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from absa_bridge.clock import parse_date
from absa_bridge.errors import InvalidInput
from absa_bridge.settings.base import (
    AnyCase,
    Cents,
    Duration,
    LocalPath,
    Name,
    Section,
    folder_of,
    is_loopback,
)
from absa_bridge.settings.envelopes import Envelopes
from absa_bridge.settings.payouts import Payouts
from absa_bridge.settings.profiles import Profile, SftpTransport
from absa_bridge.settings.service import Celery, Kafka, Webhook

SQLITE = "sqlite:///"


class Guards(Section):
    duplicate_days: int = Field(3, ge=0, le=3650)
    stale_days: int = Field(7, ge=0, le=3650)
    stopped_accounts: bool = True
    payment_limit: Cents | None = None
    daily_limit: Cents | None = None


class Import(Section):
    encoding: str | None = None
    date_order: Annotated[Literal["dmy", "mdy"], AnyCase] | None = None
    folder: LocalPath | None = None
    profile: str | None = None
    settle: Duration = Field("5s", validate_default=True)

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, value: str) -> str:
        try:
            codecs.lookup(value)
        except LookupError:
            raise ValueError(f"{value!r} is not an encoding. Excel on Windows saves cp1252") from None
        return value


class Watch(Section):
    poll: Duration = Field("10s", validate_default=True)


class Settings(Section):
    database: str = Field(f"{SQLITE}ledger.db", validate_default=True)
    archive: LocalPath = Field(Path("archive"), validate_default=True)
    rehearsal: bool = False
    extra_holidays: list[Annotated[date, BeforeValidator(parse_date)]] = Field(default_factory=list)
    profiles: dict[Name, Profile] = Field(default_factory=dict)
    guards: Guards = Field(default_factory=Guards)
    importing: Import = Field(default_factory=Import, alias="import")
    watch: Watch = Field(default_factory=Watch)
    kafka: Kafka | None = None
    webhooks: list[Webhook] = Field(default_factory=list)
    celery: Celery | None = None
    envelopes: Envelopes | None = None
    payouts: Payouts | None = None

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

    def pick_profile(self, name: str | None) -> str:
        """The profile that is meant: the one named, or the only one."""
        names = ", ".join(self.profiles) or "none"
        if name is None and len(self.profiles) == 1:
            return next(iter(self.profiles))
        if name is None:
            raise InvalidInput(f"Say which profile is meant, with --profile. The settings have: {names}.")
        if name not in self.profiles:
            raise InvalidInput(f"There is no profile {name!r}. The settings have: {names}.")
        return name
