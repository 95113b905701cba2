"""The table of API keys."""

import datetime as dt
from typing import Annotated, NamedTuple

from absa_bridge.ledger.declarations import column, partial_index, table


class ApiKey(NamedTuple):
    sha256: Annotated[str, column(primary_key=True)]
    name: str
    role: str
    created_at: dt.datetime
    revoked_at: dt.datetime | None


api_keys = table(
    "api_keys", ApiKey, partial_index("ix_api_keys_live", "name", where="revoked_at IS NULL", unique=True)
)
