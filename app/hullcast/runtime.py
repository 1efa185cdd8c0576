"""Builds the running parts from the settings. What is slow to import is imported when needed."""

import gc
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from hullcast.core.errors import SetupError
from hullcast.metrics import count_model_runs
from hullcast.models.registry import Registry
from hullcast.settings import Settings, read_settings
from hullcast.storage.backend import Backend
from hullcast.storage.cache import Cache, MemoryCache
from hullcast.storage.database import Database

if TYPE_CHECKING:
    from fastapi import FastAPI

    from hullcast.jobs.broker import Broker

# The longest that a busy thread keeps the event loop waiting. Python's default is 5 ms.
_THREAD_SWITCH_SECONDS = 0.001


def open_models(settings: Settings, folder: Path | None = None) -> Registry:
    folder = (folder or settings.models_dir).expanduser()
    models = Registry(folder, settings.device, settings.data_dir, count_model_runs)
    models.check_calibrated()
    return models


def open_backend(settings: Settings | None = None) -> Backend:
    settings = settings or read_settings()
    backend = Backend(open_models(settings), _open_cache(settings), Database(settings.database_url))
    backend.cores = settings.cores
    return backend


def open_app() -> "FastAPI":
    """The application factory that each server process calls."""
    from hullcast.server.application import create_app

    settings = read_settings()
    app = create_app(
        _open_server_backend(settings),
        api_key=settings.api_key,
        allowed_hosts=settings.allowed_hosts.split(","),
        broker=_open_broker(settings),
    )
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    # Spares the collector the imports' objects, which would stall it for 0.1 s at a time.
    gc.freeze()
    return app


def run_worker() -> None:
    settings = read_settings()
    if (broker := _open_broker(settings)) is None:
        raise SetupError(
            "A worker needs HULLCAST_BROKER_URL, such as redis://localhost:6379/1. "
            "Without a broker, `hullcast serve` runs jobs itself."
        )
    with closing(_open_server_backend(settings)) as backend:
        broker.work(backend)


def _open_server_backend(settings: Settings) -> Backend:
    # Each process would start a BLAS thread for every core, and they would fight.
    threadpool_limits(1)
    backend = open_backend(settings)
    _ = backend.models.provider  # a missing GPU fails now, not at the first request
    return backend


def _open_cache(settings: Settings) -> Cache:
    if not settings.redis_url:
        return MemoryCache()
    from hullcast.storage.redis_cache import RedisCache

    return RedisCache(settings.redis_url)


def _open_broker(settings: Settings) -> "Broker | None":
    if not settings.broker_url:
        return None
    from hullcast.jobs.broker import Broker

    return Broker(settings.broker_url)
