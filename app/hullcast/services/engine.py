"""The parts that every service works with."""

from hullcast.models.registry import Registry
from hullcast.storage.cache import Cache
from hullcast.storage.database import Database
from hullcast.storage.jobs import JobStore
from hullcast.storage.references import ReferenceStore


class Engine:
    def __init__(self, models: Registry, cache: Cache, database: Database) -> None:
        self.models = models
        self.cache = cache
        self.references = ReferenceStore(database)
        self.jobs = JobStore(database)
        self._database = database

    def close(self) -> None:
        self.cache.close()
        self._database.close()
