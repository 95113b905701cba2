"""`/healthz` and `/metrics`. They need no key, so they hold no personal data."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from absa_bridge.actors import SYSTEM
from absa_bridge.api.auth import TheBridge
from absa_bridge.bridge import Bridge
from absa_bridge.ledger.attention_kinds import Severity
from absa_bridge.operations.status import check_ledger, overview

router = APIRouter(tags=["monitoring"])


@router.get("/healthz")
def health(bridge: TheBridge) -> dict[str, str]:
    """200 while the ledger can be read, and 503 otherwise."""
    check_ledger(bridge)
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
def metrics(bridge: TheBridge) -> Response:
    """For Prometheus. Read from the ledger, so every server gives the same."""
    return Response(generate_latest(_Gauges(bridge)), media_type=CONTENT_TYPE_LATEST)


class _Gauges(Collector):
    def __init__(self, bridge: Bridge) -> None:
        self.bridge = bridge

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = self.bridge.clock()
        state = overview(self.bridge, SYSTEM)
        ran, kinds = state.last_good_run, Counter(item.kind for item in state.attention)
        ages, halts = {}, {}
        for name, profile in state.profiles.items():
            ages[name] = (now - profile.in_flight.built_at).total_seconds() if profile.in_flight else 0
            halts[name] = int(profile.halted is not None)
        yield _by("status", "payments", "Payments in the ledger.", state.payments)
        yield _by("profile", "in_flight_age_seconds", "Since the file in flight was built, or 0.", ages)
        yield _by("profile", "halted", "1 while the profile is halted.", halts)
        yield _single("attention_items", "Items that need a person.", kinds.total())
        yield _by("kind", "attention_items_by_kind", "Items that need a person.", kinds)
        critical = sum(item.severity == Severity.CRITICAL for item in state.attention)
        yield _single("critical_attention_items", "Items that are critical.", critical)
        yield _single("last_run_timestamp_seconds", "The latest pass that worked, or 0.", _seconds(ran))
        successes = {job.name: _seconds(job.succeeded_at) for job in state.jobs}
        # Not `job`, which is the label that Prometheus gives to what it scrapes.
        yield _by("name", "job_last_success_timestamp_seconds", "When it last worked, or 0.", successes)


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0


def _single(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"absa_bridge_{name}", meaning, value)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"absa_bridge_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
