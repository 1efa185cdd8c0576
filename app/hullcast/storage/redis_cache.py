"""A cache in Redis, which the service can do without."""

import logging
import threading
from collections.abc import Mapping, Sequence
from typing import Literal, cast

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from hullcast.core.errors import SetupError

logger = logging.getLogger(__name__)

_LIFETIME_SECONDS = 7 * 24 * 3600
_TIMEOUT_SECONDS = 0.3
_PROBE_SECONDS = 1.0


class RedisCache:
    """After one failure, requests go without Redis while a thread waits for it to come back."""

    backend: Literal["redis"] = "redis"

    def __init__(self, url: str) -> None:
        try:
            self._client = redis.Redis.from_url(
                url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise SetupError("HULLCAST_REDIS_URL must look like redis://host:6379/0.") from None
        self._outage = threading.Lock()  # held for as long as Redis is down
        self._closed = threading.Event()

    def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        if keys and not self._outage.locked():
            try:
                return cast("list[bytes | None]", self._client.mget(keys))
            except redis.RedisError as error:
                self._begin_outage(error)
        return [None] * len(keys)

    def set_many(self, entries: Mapping[str, bytes]) -> None:
        if entries and not self._outage.locked():
            pipeline = self._client.pipeline(transaction=False)
            for key, value in entries.items():
                pipeline.set(key, value, ex=_LIFETIME_SECONDS)
            try:
                pipeline.execute()
            except redis.RedisError as error:
                self._begin_outage(error)

    def is_up(self) -> bool:
        self.get_many(["hullcast:health"])
        return not self._outage.locked()

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def _begin_outage(self, error: redis.RedisError) -> None:
        if self._outage.acquire(blocking=False):
            logger.warning("Redis is down (%s). Answering without a cache.", type(error).__name__)
            threading.Thread(target=self._await_recovery, daemon=True).start()

    def _await_recovery(self) -> None:
        while not self._closed.wait(_PROBE_SECONDS):
            try:
                self._client.ping()
            except redis.RedisError:
                continue
            logger.info("Redis is back. Caching again.")
            self._outage.release()
            return
