"""A cache in Redis, which the service can do without."""

import logging
import threading
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Literal, cast

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from hullcast.core.errors import SetupError

logger = logging.getLogger(__name__)

_LIFETIME_SECONDS = 7 * 24 * 3600
_TIMEOUT_SECONDS = 0.3
_PROBE_SECONDS = 1.0
# A release's number and a SHA-256, which no other program's key and no queue looks like.
_ANSWER_KEYS = "hullcast:*:" + "[0-9a-f]" * 64
_KEYS_AT_ONCE = 500
_FULLEST_AFTER_CLEARING = 0.7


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
        self._clearing = threading.Lock()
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
            except redis.OutOfMemoryError:
                self.make_room()
            except redis.RedisError as error:
                self._begin_outage(error)

    def is_up(self) -> bool:
        self.get_many(["hullcast:health"])
        return not self._outage.locked()

    def make_room(self) -> None:
        """Redis evicts nothing by default, and then refuses a broker's messages too."""
        if self._clearing.acquire(blocking=False):
            threading.Thread(target=self._drop_answers, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def _drop_answers(self) -> None:
        try:
            keys = self._client.scan_iter(_ANSWER_KEYS, count=_KEYS_AT_ONCE)
            while self._is_nearly_full() and (some := list(islice(keys, _KEYS_AT_ONCE))):
                self._client.delete(*some)
        except redis.RedisError as error:
            self._begin_outage(error)
        finally:
            self._clearing.release()

    def _is_nearly_full(self) -> bool:
        memory = cast("dict[str, int]", self._client.info("memory"))
        return 0 < _FULLEST_AFTER_CLEARING * memory["maxmemory"] < memory["used_memory"]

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
