"""The parts that every service works with."""

from dataclasses import dataclass

from hullcast.inference.registry import Registry
from hullcast.storage.cache import Cache
from hullcast.storage.references import ReferenceStore


@dataclass(frozen=True)
class Engine:
    models: Registry
    cache: Cache
    references: ReferenceStore

    def close(self) -> None:
        self.cache.close()
        self.references.close()
