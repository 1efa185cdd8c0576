"""Caches of answers. A cache may lose or refuse anything; it may never hold up a request."""

import threading
from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from cachetools import LRUCache

_MEMORY_BYTES = 32 * 1024**2


class Cache(Protocol):
    @property
    def backend(self) -> Literal["memory", "redis"]: ...

    def get_many(self, keys: Sequence[str]) -> list[bytes | None]: ...

    def set_many(self, entries: Mapping[str, bytes]) -> None: ...

    def is_up(self) -> bool: ...

    def make_room(self) -> None:
        """Drops some answers, for a broker that shares the cache's memory and has found it full."""

    def close(self) -> None: ...


class MemoryCache:
    backend: Literal["memory"] = "memory"

    def __init__(self, capacity_bytes: int = _MEMORY_BYTES) -> None:
        self._entries: LRUCache[str, bytes] = LRUCache(capacity_bytes, getsizeof=len)
        self._lock = threading.Lock()

    def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._lock:
            return [self._entries.get(key) for key in keys]

    def set_many(self, entries: Mapping[str, bytes]) -> None:
        with self._lock:
            self._entries.update(entries)

    def is_up(self) -> bool:
        return True

    def make_room(self) -> None:
        pass

    def close(self) -> None:
        with self._lock:
            self._entries.clear()
