"""Prometheus metrics. Their labels never hold anything that a user sent."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

# Where it is set at import, each process keeps its figures in files there.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

_REGISTRY = CollectorRegistry()

REQUESTS = Counter(
    "hullcast_requests", "Requests answered.", ["method", "route", "status"], registry=_REGISTRY
)
REQUEST_SECONDS = Histogram(
    "hullcast_request_duration_seconds",
    "Time to answer, waiting included.",
    ["route"],
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 30, 120),
    registry=_REGISTRY,
)
CACHE_LOOKUPS = Counter(
    "hullcast_cache_lookups", "Materials sought in the cache.", ["result"], registry=_REGISTRY
)
MODEL_RUNS = Counter("hullcast_model_runs", "Runs of a network.", ["model"], registry=_REGISTRY)
MODEL_MATERIALS = Counter(
    "hullcast_model_materials", "Materials in those runs.", ["model"], registry=_REGISTRY
)


def count_model_runs(model: str, runs: int, materials: int) -> None:
    MODEL_RUNS.labels(model).inc(runs)
    MODEL_MATERIALS.labels(model).inc(materials)


def exposition() -> bytes:
    """The sum over all of the server's processes."""
    if SHARED_FOLDER_VARIABLE not in os.environ:
        return generate_latest(_REGISTRY)
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
