"""What an operation works with, whoever called it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from hullcast.core.errors import InputError
from hullcast.io.files import FileReader
from hullcast.io.items import Item, only_item, within_limits
from hullcast.io.objects import object_items
from hullcast.io.requests import MaterialRequest, fields_among
from hullcast.models.registry import Registry
from hullcast.prediction.batches import predict
from hullcast.prediction.cores import in_parts
from hullcast.prediction.results import Failure, PredictionT, raise_if_failed
from hullcast.prediction.tasks import Task
from hullcast.thermo.references import References


class Context(ABC):
    """The models and the reference phases, and how work is spread and limited."""

    models: Registry
    # How many cores a call takes unless it says otherwise. None means all.
    cores: int | None = None
    # A service holds each request to the limits. Any other caller may pass work of any size.
    is_service = False

    @abstractmethod
    def hull_references(self) -> References: ...

    def predict(
        self, task: type[Task[PredictionT]], items: Sequence[Item]
    ) -> list[PredictionT | Failure]:
        return predict(task(self.models, self.hull_references()), items)

    def answer(self, task: type[Task[PredictionT]], item: Item) -> PredictionT:
        """Raises `InputError` for an item that can't be used."""
        return raise_if_failed(*self.answers(task, [item]))

    def answers(
        self,
        task: type[Task[PredictionT]],
        items: Iterable[Item],
        *,
        total: int | None = None,
        progress: bool = False,
        cores: int | None = None,
    ) -> Iterator[PredictionT | Failure]:
        """In order, as they are found. Any `total` sizes the progress bar."""
        if self.is_service:
            return iter(self.predict(task, within_limits(items)))
        cores = self.cores if cores is None else cores
        results = in_parts(partial(self.predict, task), items, self.models.atoms_at_once, cores)
        if not progress:
            return results
        from tqdm.auto import tqdm  # in a notebook, importing it loads the widgets

        return iter(tqdm(results, total=total, unit=" materials", delay=1, leave=False))


def one_item(
    material: object,
    kind: type[MaterialRequest],
    arguments: Mapping[str, object],
    remedy: str = "Give one.",
) -> Item:
    """A call's one material, with those of its `arguments` that are fields of such a request.

    Where there is no material, the argument `formula` or `cif` stands for it.
    """
    fields = fields_among(kind, arguments)
    if material is None:
        material, fields = fields, {}
    elif "formula" in fields:
        raise InputError("invalid_request", "Give either a material or `formula`, not both.")
    return only_item(object_items(material, FileReader(kind, fields)), remedy)
