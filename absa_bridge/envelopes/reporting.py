"""What the report says of envelopes."""

from datetime import date

from sqlalchemy import Connection

from absa_bridge.reconciliation.sections import Section


def report_sections(conn: Connection, first_day: date, last_day: date) -> list[Section]:
    return []
