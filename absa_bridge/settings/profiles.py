"""A profile: one Absa client code with its transport, accounts and services."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from absa_bridge.formats.common import VERIFICATION, Kind, Mode
from absa_bridge.settings.file_names import FILE_NAME, TEMPORARY_NAME, check_templates
from absa_bridge.settings.pgp import Pgp
from absa_bridge.settings.treasury import LedgerCode
from absa_bridge.settings.types import AnyCase, Duration, LocalPath, Name, Section, matching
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


class _Transport(Section):
    delivery: Annotated[Literal["rename", "direct"], AnyCase] = "rename"
    """`rename` uploads under `temporary_name` and then renames. `direct` writes the final name."""
    remove_fetched: bool = True
    """Whether we remove the bank's files from the inbox once they are in the archive."""
    file_name: str = FILE_NAME
    """An INPUT's name, from `{timestamp}`, `{date}`, `{number}`, `{client_code}`, `{reference}`."""
    temporary_name: str = TEMPORARY_NAME
    """Its name until the rename, from the same and `{name}`. It may be in a folder, like `../tmp/{name}`."""

    @model_validator(mode="after")
    def _has_usable_names(self) -> Self:
        check_templates(self.file_name, self.temporary_name)
        return self


class FolderTransport(_Transport):
    kind: Literal["folder"]
    """Exchanges files through two local folders."""
    outbox: LocalPath
    """The folder that we write INPUT files to. It must exist."""
    inbox: LocalPath
    """The folder that we read the bank's files from. It must exist."""
    pgp: Pgp | None = None
    """Signs and encrypts INPUT files, and applies only those of the bank's files that the bank signed."""


class SftpTransport(_Transport):
    kind: Literal["sftp"]
    """Exchanges files with the bank's SFTP server."""
    host: str
    """The server's name or address."""
    port: int = Field(22, ge=1, le=65535)
    """The server's port."""
    user: str
    """The user name that the bank gave you."""
    known_hosts: LocalPath
    """A file in OpenSSH's form with the server's key. A server with only SHA-1 `ssh-rsa` cannot be used."""
    key_file: LocalPath | None = None
    """Your private key."""
    passphrase_env: str | None = None
    """The variable that holds the key's passphrase, if it has one."""
    password_env: str | None = None
    """The variable that holds a password, instead of `key_file` or as well."""
    outbox: str
    """The server's folder that we write INPUT files to. It must exist."""
    inbox: str
    """The server's folder that we read the bank's files from. It must exist."""
    timeout: Duration = Field("30s", validate_default=True)
    """The longest that the server may stay silent."""
    pgp: Pgp | None = None
    """Signs and encrypts INPUT files, and applies only those of the bank's files that the bank signed."""

    @model_validator(mode="after")
    def _has_login(self) -> Self:
        if not (self.key_file or self.password_env):
            raise ValueError("give key_file, or password_env with the name of an environment variable")
        return self


class Account(Section):
    branch_code: Annotated[str, matching(r"\d{6}", "six digits")]
    """Six digits."""
    account_number: Annotated[str, matching(r"\d{1,11}", "an account number of up to 11 digits")]
    """Up to 11 digits."""
    ledger_code: LedgerCode | None = None
    """Its code in the books, for the journal. Otherwise `journal.bank`."""


Hours = dict[Annotated[DayType, AnyCase], Annotated[Span, PlainValidator(lambda text: Span.parse(str(text)))]]


class Service(Section):
    user_code: Annotated[str, matching(r"[A-Za-z0-9]{4}", "four letters or digits"), _bank_text(4)]
    """Four letters or digits from the bank. Each service has its own."""
    account: str
    """The name under `accounts` that a payment without `from_account` uses."""
    hours: Hours
    """When files may go on each type of day, like `"06:00-16:00"`. A type that is left out is closed."""
    entry_class: int | None = Field(None, ge=0, le=99)
    """The bank's entry class. Without it, EFTs have 88 and debit orders 44."""


class Verification(Section):
    hours: Hours
    """When enquiries may go on each type of day, written as for payments."""
    answer_within: Duration = Field("4h", validate_default=True)
    """After this, an enquiry that the bank has accepted and not answered needs attention."""
    internal_code: Annotated[str, _bank_text(6)] = "AHVINT"
    """The department code of enquiries about Absa's own accounts."""
    external_code: Annotated[str, _bank_text(6)] = "AHVEXT"
    """The department code of enquiries about other banks' accounts."""
    internal_branches: list[Annotated[str, matching(r"\d{6}", "six digits")]] = Field(["632005"])
    """The branch codes that mean Absa. With `[]`, every enquiry goes in the external form."""
    ld_code: Annotated[str, _bank_text(7)] | None = None
    """Of external enquiries. Without it, `LD` and the client code."""
    contact_records: bool = False
    """Writes external enquiries in the later form, with an empty contact record after each."""


class Profile(Section):
    client_code: Annotated[str, matching(r"\d{5}", "five digits")]
    """Five digits from the bank. The ledger remembers it, and refuses a change."""
    client_name: Annotated[str, _bank_text(30)]
    """Your name at the bank, up to 30 characters."""
    short_name: Annotated[str, _bank_text(10)]
    """Up to 10 characters. It opens every reference that a payee sees."""
    mode: Annotated[Mode, AnyCase]
    """The ledger remembers it, and refuses a change. A bank file of the other mode is refused."""
    transport: Annotated[
        FolderTransport | SftpTransport, Field(discriminator="kind"), BeforeValidator(_transport_kind)
    ]
    """How files reach the bank."""
    accounts: dict[Name, Account] = Field(default_factory=dict)
    """Your own accounts, each under a name of your choice. They are read when a file is built."""
    services: dict[Annotated[Kind, AnyCase], Service]
    """EFTs, debit orders or both, unless the profile is for verification alone."""
    verification: Verification | None = Field(None, alias="services.verification")
    """Asks the bank who holds an account. It needs no user code and no account."""
    reply_within: Duration = Field("60m", validate_default=True)
    """After this, a missing REPLY needs attention."""

    @model_validator(mode="before")
    @classmethod
    def _set_verification_apart(cls, given: object) -> object:
        """So that whatever goes through `services` meets only those that move money."""
        if not (isinstance(given, dict) and isinstance(given.get("services"), dict)):
            return given
        services = dict(given["services"])
        found = [services.pop(name) for name in list(services) if str(name).lower() == VERIFICATION]
        return given | {"services": services} | ({"services.verification": found[0] or {}} if found else {})

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not (self.services or self.verification):
            raise ValueError("services is empty. Give eft, debit_order or verification")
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
