"""The tables of API keys and users."""

import datetime as dt
from typing import Annotated, NamedTuple

from absa_bridge.ledger.declarations import Big, column, partial_index, table


class ApiKey(NamedTuple):
    sha256: Annotated[str, column(primary_key=True)]
    name: str
    role: str
    created_at: dt.datetime
    revoked_at: dt.datetime | None
    # A JSON list. Null is all of them.
    profiles: str | None = None


api_keys = table(
    "api_keys", ApiKey, partial_index("ix_api_keys_live", "name", where="revoked_at IS NULL", unique=True)
)


class UserRow(NamedTuple):
    name: Annotated[str, column(primary_key=True)]
    # The JSON of a `User`, which is sealed as it stands.
    record: str


users = table("users", UserRow)


class UserChangeRow(NamedTuple):
    name: Annotated[str, column(primary_key=True)]
    number: Big
    # The JSON of a `Proposal`, which is sealed as it stands.
    record: str


user_changes = table("user_changes", UserChangeRow)


class WrongPasswords(NamedTuple):
    name: Annotated[str, column(primary_key=True)]
    in_a_row: int
    last_at: dt.datetime


wrong_passwords = table("wrong_passwords", WrongPasswords)
