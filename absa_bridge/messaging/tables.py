"""The tables of API keys, and of how far each receiver of events has got."""

import datetime as dt

from sqlmodel import Field

from absa_bridge.ledger.columns import Model, big, moment, partial_index, table_of


class ApiKey(Model, table=True):
    __tablename__ = "api_keys"
    __table_args__ = (partial_index("ix_api_keys_live", "name", where="revoked_at IS NULL", unique=True),)
    sha256: str = Field(primary_key=True)
    name: str
    role: str
    created_at: dt.datetime = moment()
    revoked_at: dt.datetime | None = moment(default=None)


class Cursor(Model, table=True):
    """The receiver has all that comes before `event` in the audit trail, and `place` messages of it.

    For a Kafka partition that we read, `event` is the next offset.
    """

    __tablename__ = "cursors"
    receiver: str = Field(primary_key=True)
    event: int = big()
    place: int
    failures: int
    failing_since: dt.datetime | None = moment(default=None)
    failed_at: dt.datetime | None = moment(default=None)
    # A rehearsal's clock stands still, and its pauses must end too.
    failed_at_real: dt.datetime | None = moment(default=None)


api_keys = table_of(ApiKey)
cursors = table_of(Cursor)
