"""A profile: one Absa client code with its transport, accounts and services."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from absa_bridge.formats.common import Kind, Mode
from absa_bridge.settings.base import AnyCase, Duration, LocalPath, Name, Section, matching
from calendars import DayType, Span

ENTRY_CLASSES: dict[Kind, int] = {"eft": 88, "debit_order": 44}


def _bank_text(longest: int) -> AfterValidator:
    def check(value: str) -> str:
        text = value.strip().upper()
        if not re.fullmatch(rf"""[A-Z0-9 "#&'(),./-]{{1,{longest}}}""", text):
            raise ValueError(
                f"{value!r} does not fit the bank's files: use 1 to {longest} of A-Z, 0-9, space and "
                "\"#&'(),-./"
            )
        return text

    return AfterValidator(check)


def _transport_kind(value: object) -> object:
    if isinstance(value, dict) and isinstance(value.get("kind"), str):
        return value | {"kind": value["kind"].lower()}
    return value


class FolderTransport(Section):
    kind: Literal["folder"]
    outbox: LocalPath
    inbox: LocalPath


class SftpTransport(Section):
    kind: Literal["sftp"]
    host: str
    port: int = Field(22, ge=1, le=65535)
    user: str
    known_hosts: LocalPath
    key_file: LocalPath | None = None
    passphrase_env: str | None = None
    password_env: str | None = None
    outbox: str
    inbox: str
    timeout: Duration = Field("30s", validate_default=True)

    @model_validator(mode="after")
    def _has_login(self) -> Self:
        if not (self.key_file or self.password_env):
            raise ValueError("give key_file, or password_env with the name of an environment variable")
        return self


class Account(Section):
    branch_code: Annotated[str, matching(r"\d{6}", "six digits")]
    account_number: Annotated[str, matching(r"\d{1,11}", "an account number of up to 11 digits")]


class Service(Section):
    user_code: Annotated[str, matching(r"[A-Za-z0-9]{4}", "four letters or digits"), _bank_text(4)]
    account: str
    hours: dict[
        Annotated[DayType, AnyCase], Annotated[Span, PlainValidator(lambda text: Span.parse(str(text)))]
    ]
    entry_class: int | None = Field(None, ge=0, le=99)


class Profile(Section):
    client_code: Annotated[str, matching(r"\d{5}", "five digits")]
    client_name: Annotated[str, _bank_text(30)]
    short_name: Annotated[str, _bank_text(10)]
    mode: Annotated[Mode, AnyCase]
    transport: Annotated[
        FolderTransport | SftpTransport, Field(discriminator="kind"), BeforeValidator(_transport_kind)
    ]
    accounts: dict[Name, Account]
    services: dict[Annotated[Kind, AnyCase], Service] = Field(min_length=1)
    reply_within: Duration = Field("60m", validate_default=True)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for kind, service in self.services.items():
            if service.account not in self.accounts:
                raise ValueError(f"services.{kind}.account is {service.account!r}, which is not in accounts")
        if len({service.user_code for service in self.services.values()}) < len(self.services):
            raise ValueError("each service needs a user code of its own, because it owns a chain of numbers")
        if self.transport.inbox == self.transport.outbox:
            raise ValueError("the transport's inbox and outbox must be different folders")
        return self

    def entry_class(self, kind: Kind) -> int:
        chosen = self.services[kind].entry_class
        return ENTRY_CLASSES[kind] if chosen is None else chosen

    def account_named(self, account_number: str) -> str | None:
        """The name of our own account with this number. Files do not keep leading zeros."""
        for name, account in self.accounts.items():
            if int(account.account_number) == int(account_number or 0):
                return name
        return None
