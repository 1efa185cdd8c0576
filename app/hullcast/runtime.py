"""Builds the running parts from the settings."""

from typing import TYPE_CHECKING

from hullcast.inference.registry import Registry
from hullcast.services.engine import Engine
from hullcast.settings import Settings, read_settings
from hullcast.storage.cache import MemoryCache, RedisCache
from hullcast.storage.database import Database

if TYPE_CHECKING:
    from fastapi import FastAPI


def open_engine(settings: Settings | None = None) -> Engine:
    settings = settings or read_settings()
    models = Registry(settings.models_dir, settings.device)
    models.check_calibrated()
    return Engine(
        models=models,
        cache=RedisCache(settings.redis_url) if settings.redis_url else MemoryCache(),
        database=Database(settings.database_url),
    )


def open_app() -> "FastAPI":
    """The application factory that each server process calls."""
    from hullcast.api.application import create_app

    return create_app(open_engine())
