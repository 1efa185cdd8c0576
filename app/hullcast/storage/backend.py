"""The parts that a running hullcast works with: its models, its cache and its database."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version

from pydantic import ValidationError

from hullcast.io.items import Item
from hullcast.metrics import CACHE_LOOKUPS
from hullcast.models.registry import Registry
from hullcast.operations.context import Context
from hullcast.prediction.batches import predict
from hullcast.prediction.results import Failure, PredictionT
from hullcast.prediction.tasks import Task
from hullcast.storage.cache import Cache
from hullcast.storage.current_references import CurrentReferences
from hullcast.storage.database import Database
from hullcast.storage.jobs import JobStore
from hullcast.storage.references import ReferenceStore
from hullcast.storage.triage_rows import TriageRows
from hullcast.thermo.references import References

_KEY_PREFIX = f"hullcast:{version('hullcast')}:"


class Backend(Context):
    """A service answers from the learned hull, with a warning, if it has never read its database.

    Any other caller gets the error, since nobody may be there to read a warning.
    """

    def __init__(self, models: Registry, cache: Cache, database: Database) -> None:
        self.models = models
        self.cache = cache
        self.references = ReferenceStore(database, models)
        self.current_references = CurrentReferences(self.references)
        self.jobs = JobStore(database)
        self.triage_rows = TriageRows(database)
        self._database = database

    def hull_references(self) -> References:
        if self.is_service or self.references.loaded is not None:
            return self.current_references.get()
        return self.references.load()

    def predict(
        self, task: type[Task[PredictionT]], items: Sequence[Item]
    ) -> list[PredictionT | Failure]:
        """With the stored references, and through the cache."""
        references = self.hull_references() if task.needs_hull else self.current_references.get()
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
