"""The predictor behind the plain functions, such as `hullcast.predict_ehull`."""

from collections.abc import Sequence
from functools import cached_property

from hullcast.io.items import Item
from hullcast.models.registry import Registry
from hullcast.prediction.results import Failure, PredictionT
from hullcast.prediction.tasks import Task
from hullcast.predictor import Predictor
from hullcast.runtime import open_backend
from hullcast.storage.backend import Backend
from hullcast.thermo.references import References


class DefaultPredictor(Predictor):
    """Uses the models, the stored references and the cache that the settings name."""

    def __init__(self) -> None:
        """The settings are read at the first call, not at import."""

    def __reduce__(self) -> str:
        """Lets multiprocessing send the plain functions: each process has its own `DEFAULT`."""
        return "DEFAULT"

    @property
    def models(self) -> Registry:  # type: ignore[override]
        return self.backend.models

    @property
    def cores(self) -> int | None:  # type: ignore[override]
        return self.backend.cores

    def hull_references(self) -> References:
        return self.backend.hull_references()

    def predict(
        self, task: type[Task[PredictionT]], items: Sequence[Item]
    ) -> list[PredictionT | Failure]:
        return self.backend.predict(task, items)

    @cached_property
    def backend(self) -> Backend:
        return open_backend()


DEFAULT = DefaultPredictor()
