"""The models in a folder."""

import logging
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from hullcast.core.composition import Composition
from hullcast.core.errors import InputError, SetupError, quote
from hullcast.core.material import Material
from hullcast.features.descriptors import featurize
from hullcast.models.cards import CARD_FILE, Card
from hullcast.models.model import Model
from hullcast.models.networks import (
    CompositionNetwork,
    EnergyNetwork,
    HullNetwork,
    StructureNetwork,
)
from hullcast.models.potentials import NequixPotential, PotentialModel
from hullcast.models.sessions import CPU, CUDA, Device, Session, choose_provider, open_session
from hullcast.models.type_ranker import TypeRanker

logger = logging.getLogger(__name__)

ModelT = TypeVar("ModelT", bound=Model)
# Is told a model's name, how many runs its network has just made, and on how many materials.
RunCounter = Callable[[str, int, int], None]

SHIPPED_MODELS = Path(str(files("hullcast_models")))
COMPOSITION_MODEL = "composition"
STRUCTURE_MODEL = "structure"
POTENTIAL_MODEL = "potential"
NEQUIX_MODEL = "nequix-oam"
TYPES_MODEL = "structure-types"
# The paper's hull network takes a formation energy, which this model predicts for it.
ENERGY_MODEL_OF_HULL_NETWORK = "dnn-space-group"
_ATOMS_AT_ONCE = {CPU: 2_000, CUDA: 40_000}


class Registry:
    """A folder's models. Shipped ones stand in for those that it lacks.

    `data_dir` is the folder of fetched weights. Without one, `nequix-oam` is not installed.
    """

    def __init__(
        self,
        folder: Path = SHIPPED_MODELS,
        device: Device = "auto",
        data_dir: Path | None = None,
        count_runs: RunCounter = lambda *_: None,
    ) -> None:
        self.data_dir, self.count_runs, self.device = data_dir, count_runs, device
        self.has_fallen_back = False
        cards = sorted(folder.glob(f"*/{CARD_FILE}"))
        if not cards:
            raise SetupError(f"{folder} holds no models. Each is a subfolder with a {CARD_FILE}.")
        opened = (self._open(card.parent) for card in cards)
        self.own = [model for model in opened if not _is_outdated_copy(model)]
        is_shipped = folder.resolve() == SHIPPED_MODELS.resolve()
        shipped = [] if is_shipped else Registry(SHIPPED_MODELS, device, data_dir, count_runs).own
        self._models = {model.card.name: model for model in (*shipped, *self.own)}

    def check_calibrated(self) -> None:
        """A model without a calibration has no intervals, and so may not answer."""
        for model in self.energy_models:
            if not model.card.calibration.log_half_widths:
                raise SetupError(
                    f"The model {model.network.parent} is not calibrated. "
                    "Run `hullcast-train calibrate`."
                )

    @property
    def energy_models(self) -> list[Model]:
        """The folder's own models that give energies, and so have errors to calibrate and score."""
        return [model for model in self.own if not isinstance(model, TypeRanker)]

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models.values())

    def __getitem__(self, name: str) -> Model:
        if name not in self._models:
            detail = f"There is no model {quote(name)}. Choose from {', '.join(self._models)}."
            raise InputError("unknown_model", detail)
        return self._models[name]

    def get(self, name: str, kind: type[ModelT]) -> ModelT:
        if not isinstance(model := self[name], kind):
            raise SetupError(f"{model.network.parent} holds another kind of model than {name}.")
        return model

    @property
    def composition(self) -> CompositionNetwork:
        return self.get(COMPOSITION_MODEL, CompositionNetwork)

    @property
    def potential(self) -> PotentialModel:
        return self.get(POTENTIAL_MODEL, PotentialModel)

    @property
    def types(self) -> TypeRanker:
        return self.get(TYPES_MODEL, TypeRanker)

    @cached_property
    def provider(self) -> str:
        """The execution provider that really runs the models."""
        model = self.composition
        sample = featurize(model.card.descriptors, [Material(Composition.of({11: 1, 17: 1}))])
        return choose_provider(self.device, model.network, sample)

    @property
    def atoms_at_once(self) -> int:
        """How many atoms should relax together. They all stay in memory, with their bonds."""
        return _ATOMS_AT_ONCE[self.provider]

    @property
    def running_provider(self) -> str:
        """The CPU as soon as any model has had to fall back to it."""
        has_fallen_back = any(model.registry.has_fallen_back for model in self)
        return CPU if has_fallen_back else self.provider

    def open_session(self, network: Path, provider: str) -> Session:
        """A GPU that worked at start-up may be full, or gone, when a model is first used."""
        session = open_session(network, provider)
        if provider not in session.get_providers():
            if self.device == "cuda":
                raise SetupError(f"HULLCAST_DEVICE is cuda, but CUDA can't run {network}.")
            logger.warning("CUDA can't run %s, so the CPU does.", network.parent.name)
            self.has_fallen_back = True
        return session

    def _open(self, folder: Path) -> Model:
        try:
            card = Card.model_validate_json((folder / CARD_FILE).read_bytes())
        except ValidationError:
            detail = f"{folder / CARD_FILE} is not a model card of this hullcast."
            raise SetupError(detail) from None
        if card.name != folder.name:
            raise SetupError(f"The folder {folder} must be named {card.name}.")
        return _kind_of(card)(card, folder, self)


def _is_outdated_copy(model: Model) -> bool:
    """Nequix is the same in every folder, and 0.2 calibrated it beside models that are gone."""
    widths = model.card.calibration.log_half_widths.get("relaxed", {})
    return isinstance(model, NequixPotential) and "log_structure_spread" in widths


def _kind_of(card: Card) -> type[Model]:
    if card.predicts == "energy_forces_stress":
        return NequixPotential if card.name == NEQUIX_MODEL else PotentialModel
    if card.predicts == "structure_types":
        return TypeRanker
    if card.predicts == "hull_distance":
        return HullNetwork
    if "element_lists" in card.descriptors:
        return CompositionNetwork
    return StructureNetwork if "graph" in card.descriptors else EnergyNetwork
