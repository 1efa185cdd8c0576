"""The parts that a running hullcast works with: its models, its cache and its database."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version

from pydantic import ValidationError

from hullcast.io.items import Item
from hullcast.metrics import CACHE_LOOKUPS
from hullcast.models.registry import Registry
from hullcast.prediction.batches import predict
from hullcast.prediction.results import Failure, PredictionT
from hullcast.prediction.tasks import Task
from hullcast.storage.cache import Cache
from hullcast.storage.database import Database
from hullcast.storage.jobs import JobStore
from hullcast.storage.references import ReferenceStore
from hullcast.thermo.references import NO_REFERENCES

_KEY_PREFIX = f"hullcast:{version('hullcast')}:"


class Backend:
    def __init__(self, models: Registry, cache: Cache, database: Database) -> None:
        self.models = models
        self.cache = cache
        self.references = ReferenceStore(database)
        self.jobs = JobStore(database)
        self._database = database

    def predict(
        self, task: type[Task[PredictionT]], items: Sequence[Item]
    ) -> list[PredictionT | Failure]:
        """With the stored references, and through the cache."""
        # A formation energy needs no hull, and so never waits for the database.
        references = self.references.current() if task.needs_references else NO_REFERENCES
        return predict(task(self.models, references), items, _CachedAnswers(self.cache))

    def close(self) -> None:
        self.cache.close()
        self._database.close()


class _CachedAnswers:
    """The `Memory` of predictions, as JSON in a cache."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def recall(self, kind: type[PredictionT], keys: Sequence[str]) -> dict[str, PredictionT]:
        answers = {}
        stored = self._cache.get_many([_KEY_PREFIX + key for key in keys])
        for key, text in zip(keys, stored, strict=True):
            with suppress(ValidationError):
                if text:
                    answers[key] = kind.model_validate_json(text)
        CACHE_LOOKUPS.labels("hit").inc(len(answers))
        CACHE_LOOKUPS.labels("miss").inc(len(keys) - len(answers))
        return answers

    def remember(self, answers: Mapping[str, PredictionT]) -> None:
        self._cache.set_many(
            {
                _KEY_PREFIX + key: answer.model_dump_json().encode()
                for key, answer in answers.items()
            }
        )
