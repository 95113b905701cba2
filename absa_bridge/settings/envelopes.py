"""Settings of benefit envelopes."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from absa_bridge.settings.profiles import Profile
from absa_bridge.settings.tls import Tls
from absa_bridge.settings.types import AnyCase, Duration, LocalPath, Name, Section, Url, matching

Job = Literal["resolve", "check_funds", "block_funds", "disburse"]
JOBS: tuple[Job, ...] = get_args(Job)
BUILT_IN = ("absa", "openg2p")
BATCH_SIZE = 5000
"""The most disbursements in one batch. A larger file becomes several."""

Currency = Annotated[
    str, matching(r"[A-Za-z]{3}", "a currency's three letters, such as ZAR"), AfterValidator(str.upper)
]


def _pattern(value: object) -> re.Pattern[str]:
    try:
        pattern = re.compile(str(value))
    except re.error as error:
        raise ValueError(f"this is not a regular expression ({error}). Put it in single quotes") from None
    if not pattern.groupindex:
        raise ValueError(r"this has no named group, such as (?P<account_number>\d+)")
    return pattern


class OAuth(Section):
    token_url: Url
    """The whole URL that gives tokens for client credentials."""
    client_id: str = Field(min_length=1)
    """Our name there."""
    client_secret_env: str
    """The variable that holds the client's secret."""
    scope: str | None = None
    """The scopes to ask for, with spaces between them."""


class Mapper(Section):
    url: Url
    """The whole URL of the mapper's synchronous resolve call."""
    version: int = Field(1, ge=1, le=2)
    """1 for SPAR 1.0 and 1.1, or 2 for SPAR 2."""
    token_env: str | None = None
    """The variable that holds a bearer token."""
    oauth: OAuth | None = None
    """Gets short-lived bearer tokens, instead of `token_env`."""
    signing_key_file: LocalPath | None = None
    """Our private key as PEM, which signs each call. SPAR 1.1 and 2 need it."""
    batch_size: int = Field(1000, ge=1, le=BATCH_SIZE)
    """The most ids in one call."""
    fa_pattern: Annotated[re.Pattern[str], BeforeValidator(_pattern)] | None = None
    """A regular expression with named groups, in single quotes, for an address not in `key:value` parts."""
    fa_keys: dict[str, str] = Field(default_factory=dict)
    """The mapper's own names for an address's parts, such as `{account_number: acct}`."""
    sender_id: str = "absa-bridge"
    """Goes into the request's header. The mapper finds our public key by it."""
    timeout: Duration = Field("60s", validate_default=True)
    """The longest that one call may take."""
    tls: Tls | None = None
    """A client certificate, or a private authority, if the server needs one."""

    @model_validator(mode="after")
    def _has_one_kind_of_token(self) -> Self:
        if self.token_env and self.oauth:
            raise ValueError("there is both a token_env and oauth. Keep one")
        return self


class AbsaProgram(Section):
    connector: Annotated[Literal["absa"], AnyCase]
    """Pays the programme with EFTs in Absa's files."""
    profile: str | None = None
    """The profile that pays. It can be left out if there is only one."""
    account: str | None = None
    """A name under the profile's `accounts`. Without it, the EFT service's account pays."""
    currency: Literal["ZAR"] = "ZAR"
    """Absa's files carry rand only."""

    def own_account(self, profiles: Mapping[str, Profile]) -> tuple[str, str]:
        """The names of the profile and the account that pay."""
        name = self.profile or (next(iter(profiles)) if len(profiles) == 1 else "")
        if name not in profiles:
            raise ValueError(f"its profile must be one of: {', '.join(profiles) or 'none is set'}")
        profile = profiles[name]
        if "eft" not in profile.services:
            raise ValueError(f"its profile {name} has no eft service. Add one")
        account = self.account or profile.services["eft"].account
        if account not in profile.accounts:
            raise ValueError(f"its account must be one of profile {name}'s: {', '.join(profile.accounts)}")
        return name, account


class OpenG2pProgram(Section):
    connector: Annotated[Literal["openg2p"], AnyCase]
    """Pays the programme through a bank that offers OpenG2P's three calls."""
    account_number: str = Field(min_length=1)
    """The programme's account at that bank."""
    currency: Currency
    """The currency's three letters."""
    check_url: Url
    """The whole URL of the call that checks the funds."""
    block_url: Url
    """The whole URL of the call that blocks the funds."""
    pay_url: Url
    """The whole URL of the call that pays."""
    token_env: str | None = None
    """The variable that holds a bearer token."""
    batch_size: int = Field(1000, ge=1, le=BATCH_SIZE)
    """The most payments in one call."""
    timeout: Duration = Field("60s", validate_default=True)
    """The longest that one call may take."""
    tls: Tls | None = None
    """A client certificate, or a private authority, if the server needs one."""


class OtherProgram(Section):
    """Its connector comes from another package, and checks the other keys itself."""

    model_config = ConfigDict(extra="allow")

    connector: str
    """The name of a connector from another package. It checks the programme's other keys itself."""
    currency: Currency = "ZAR"
    """The currency's three letters."""


def _connector_of(value: object) -> str:
    name = str(value.get("connector")).lower() if isinstance(value, dict) else ""
    return name if name in BUILT_IN else "other"


Program = Annotated[
    Annotated[AbsaProgram, Tag("absa")]
    | Annotated[OpenG2pProgram, Tag("openg2p")]
    | Annotated[OtherProgram, Tag("other")],
    Discriminator(_connector_of),
]


class Timing(Section):
    every: Duration | None = None
    """The pause before this job's next attempt, instead of `envelopes.every`."""
    attempts: int | None = Field(None, ge=1, le=10_000)
    """This job's attempts in all, instead of `envelopes.attempts`."""


class Partner(Section):
    key_file: LocalPath
    """Its public key or certificate, as PEM."""
    programs: list[Name] | None = Field(None, min_length=1)
    """The only programmes that it may pay and ask about. Without it, all."""
    units: dict[str, Currency] = Field(default_factory=lambda: {"R": "ZAR", "Rand": "ZAR"})
    """The currency of each `measurement_unit` that is not a currency's three letters."""
    leave_out_goods: bool = False
    """Takes the cash envelopes of a call that also has other benefits, instead of refusing the call."""


def partner_name(mnemonic: str) -> str:
    """As OpenG2P compares them."""
    return mnemonic.upper().replace("-", "_")


class Envelopes(Section):
    every: Duration = Field("1h", validate_default=True)
    """The pause before a failed job is tried again."""
    attempts: int = Field(3, ge=1, le=10_000)
    """How often a job is tried in all, before it needs attention."""
    jobs: dict[Job, Timing] = Field(default_factory=dict)
    """Other timing for one job, such as `jobs: {check_funds: {attempts: 24}}`."""
    mapper: Mapper
    """The OpenG2P mapper, which gives each beneficiary's account."""
    programs: dict[Name, Program] = Field(default_factory=dict)
    """The benefit programmes, each under a name of your choice."""
    partners: dict[Name, Partner] = Field(default_factory=dict)
    """The OpenG2P systems that may call `/g2p/`, each under its `sender_app_mnemonic`."""

    @model_validator(mode="after")
    def _has_clear_partners(self) -> Self:
        if len(set(map(partner_name, self.partners))) < len(self.partners):
            raise ValueError("two partners' names differ only in capitals, '-' or '_'. Keep one")
        for name, partner in self.partners.items():
            if unknown := [one for one in partner.programs or () if one not in self.programs]:
                raise ValueError(f"partner {name} names {unknown[0]}, which is not under programs")
        return self

    def every_for(self, job: Job) -> timedelta:
        return self.jobs.get(job, self).every or self.every

    def attempts_for(self, job: Job) -> int:
        return self.jobs.get(job, self).attempts or self.attempts

    def check_accounts(self, profiles: Mapping[str, Profile]) -> None:
        for name, program in self.programs.items():
            if isinstance(program, AbsaProgram):
                try:
                    program.own_account(profiles)
                except ValueError as error:
                    raise ValueError(f"envelopes.programs.{name}: {error}") from None
