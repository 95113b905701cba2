"""The optional libraries, and what to say when one is not installed."""

from importlib.util import find_spec

from absa_bridge.errors import InvalidInput

MODULES = {
    "rest": ("fastapi", "fastapi_offline", "prometheus_client", "python_multipart", "segno", "uvicorn"),
    "kafka": ("confluent_kafka",),
    "celery": ("celery",),
}


def require(extra: str, purpose: str) -> None:
    if not all(map(find_spec, MODULES[extra])):
        raise InvalidInput(
            f'{purpose} needs the extra "{extra}": pip install ".[{extra}]"', code="extra_missing"
        )
