"""Proofs of payment."""

import datetime as dt
import hashlib
import re
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from absa_bridge.actors import Actor, Right
from absa_bridge.bridge import Bridge
from absa_bridge.errors import InvalidInput, Refused
from absa_bridge.ledger.payment_queries import Filter, find_payment, list_payments
from absa_bridge.payments.named_requests import requests_named
from absa_bridge.reports.pdf_writer import write_pdf
from absa_bridge.reports.proof import Advisor
from absa_bridge.reports.whole_file import unwritable, whole_file

MOST_PAGES = 5000


class ProofsWritten(NamedTuple):
    proofs: int
    left_out: int
    """Payments that the bank has not accepted, or that came back."""


def write_proof(bridge: Bridge, actor: Actor, id: str, path: Path) -> None:
    actor.require(Right.READ)
    if not _is_pdf(path):
        raise InvalidInput("A proof's name must end in .pdf.", code="report_format")
    with bridge.ledger.read() as conn:
        payment = find_payment(conn, id, actor.profiles)
        advisor = Advisor(conn, bridge.settings)
        advisor.require(payment)
        with whole_file(path, "proof") as draft:
            write_pdf(advisor.advices([payment]), draft, bridge.clock())


def write_proofs(
    bridge: Bridge,
    actor: Actor,
    request: str,
    path: Path,
    received: dt.date | None = None,
    *,
    number: int | None = None,
) -> ProofsWritten:
    """A `path` that ends in .pdf gets a page for each payment. Any other is a folder, for a file each."""
    actor.require(Right.READ)
    now = bridge.clock()
    with bridge.ledger.read() as conn:
        keys = [one.pk for one in requests_named(conn, request, actor.profiles, received, number=number)]
        advisor = Advisor(conn, bridge.settings)
        advices = advisor.advices(list_payments(conn, Filter(request_keys=keys)))
        first = list(islice(advices, MOST_PAGES + 1))
        if not first:
            text = f"No payment of {request} has a proof: the bank has not accepted them, or they came back."
            raise Refused(text, code="not_accepted")
        if _is_pdf(path):
            if len(first) > MOST_PAGES:
                text = f"One file holds {MOST_PAGES:,} proofs. Name a folder, to get a file for each."
                raise Refused(text, code="too_many_proofs")
            with whole_file(path, "proof") as draft:
                write_pdf(first, draft, now)
            return ProofsWritten(len(first), advisor.left_out)
        _make_empty_folder(path)
        count = 0
        for advice in chain(first, advices):
            with whole_file(_free_name(path, advice.id), "proof") as draft:
                write_pdf([advice], draft, now)
            count += 1
    return ProofsWritten(count, advisor.left_out)


def _is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def _make_empty_folder(path: Path) -> None:
    """An earlier run's folder may hold the proof of a payment that has come back since."""
    try:
        path.mkdir(mode=0o700, exist_ok=True)
        if any(path.iterdir()):
            raise Refused(f"{path} has files in it. Name a new or empty folder.", code="folder_not_empty")
    except OSError as error:
        raise unwritable(path, "proof", error) from error


def _free_name(folder: Path, id: str) -> Path:
    """Two ids can come to one name: `A/1` and `A_1`, or `a1` and `A1` on some disks."""
    name = re.sub(r"[^\w-]", "_", id, flags=re.ASCII)
    path = folder / f"{name}.pdf"
    return folder / f"{name}.{hashlib.sha256(id.encode()).hexdigest()[:12]}.pdf" if path.exists() else path
