"""All the checks, over one snapshot of the ledger."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Connection, select

from absa_bridge.audit.bank_records import check_bank_records
from absa_bridge.audit.hash_chain import Trail
from absa_bridge.audit.numbers import check_numbers
from absa_bridge.audit.seals import check_seals
from absa_bridge.audit.sent_files import check_inputs
from absa_bridge.audit.status_replay import check_statuses
from absa_bridge.bridge import Bridge
from absa_bridge.exchange.restored import forgotten
from absa_bridge.ledger.archive import Damaged
from absa_bridge.ledger.payment_queries import status_counts
from absa_bridge.ledger.tables import files

MAX_PROBLEMS = 200


@dataclass
class AuditResult:
    problems: list[str]
    head: str
    checked: dict[str, int]
    """How many there are of each: `event`, `file` and `payment`."""


def verify(
    bridge: Bridge, older_head: str | None = None, on_progress: Callable[[float], None] = lambda share: None
) -> AuditResult:
    """`older_head` is from an earlier report. A chain that was rebuilt since no longer has it."""
    with bridge.ledger.read() as conn:
        trail = Trail(conn, older_head)
        damaged: set[str] = set()
        checks = (
            trail.check(),
            _check_archive(bridge, conn, trail, damaged),
            check_statuses(conn),
            check_inputs(conn, bridge.archive, damaged),
            check_bank_records(conn, bridge.archive, damaged),
            check_numbers(conn),
            check_seals(conn, bridge.ledger.key_file),
        )
        problems = list(islice(_in_turn(checks, on_progress), MAX_PROBLEMS))
        payments = sum(status_counts(conn).values())
    # In a new snapshot, because a run may have archived a file since the first began.
    with bridge.ledger.read() as conn:
        if why := forgotten(bridge, conn, thorough=True):
            problems.append(why)
    checked = {"event": trail.events, "file": len(trail.archived), "payment": payments}
    return AuditResult(problems, trail.head, checked)


def _in_turn(checks: Sequence[Iterator[str]], on_progress: Callable[[float], None]) -> Iterator[str]:
    for done, check in enumerate(checks, 1):
        yield from check
        on_progress(done / len(checks))


def _check_archive(bridge: Bridge, conn: Connection, trail: Trail, damaged: set[str]) -> Iterator[str]:
    in_ledger = {row.path: row.sha256 for row in conn.execute(select(files.c.path, files.c.sha256))}
    for path in sorted(in_ledger.keys() | trail.archived.keys()):
        if in_ledger.get(path) != trail.archived.get(path):
            yield f"The ledger and the audit trail disagree about the archive's {path}."
    for path, sha256 in (in_ledger | trail.archived | trail.manifests).items():
        try:
            bridge.archive.checked(path, sha256)
        except Damaged as error:
            damaged.add(path)
            yield str(error)
