"""The models in a folder."""

from importlib.resources import files
from pathlib import Path

from hullcast.core.composition import Composition
from hullcast.core.errors import SetupError
from hullcast.core.material import Material
from hullcast.features.descriptors import Tensors, featurize
from hullcast.models.cards import CARD_FILE, Card, read_card
from hullcast.models.inference import Inference, RunCounter
from hullcast.models.model import Model, ModelSet
from hullcast.models.networks import (
    CompositionNetwork,
    EnergyNetwork,
    HullNetwork,
    StructureNetwork,
)
from hullcast.models.potentials import NequixPotential, PotentialModel
from hullcast.models.sessions import CPU, CUDA, Device
from hullcast.models.type_ranker import TypeRanker

SHIPPED_MODELS = Path(str(files("hullcast_models")))
COMPOSITION_MODEL = "composition"
STRUCTURE_MODEL = "structure"
POTENTIAL_MODEL = "potential"
NEQUIX_MODEL = "nequix-oam"
TYPES_MODEL = "structure-types"
# The paper's hull network takes a formation energy, which this model predicts for it.
ENERGY_MODEL_OF_HULL_NETWORK = "dnn-space-group"
_ATOMS_AT_ONCE = {CPU: 2_000, CUDA: 40_000}


class Registry(ModelSet):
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
        super().__init__()
        self._inference = Inference(device, data_dir, count_runs, self._trial_run)
        if folder.resolve() != SHIPPED_MODELS.resolve():
            self._add(SHIPPED_MODELS, shipped := ModelSet())
            self.by_name |= shipped.by_name
        self.own = self._add(folder, self)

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

    @property
    def composition(self) -> CompositionNetwork:
        return self.get(COMPOSITION_MODEL, CompositionNetwork)

    @property
    def potential(self) -> PotentialModel:
        return self.get(POTENTIAL_MODEL, PotentialModel)

    @property
    def types(self) -> TypeRanker:
        return self.get(TYPES_MODEL, TypeRanker)

    @property
    def provider(self) -> str:
        """The execution provider that was chosen at start-up."""
        return self._inference.provider

    @property
    def atoms_at_once(self) -> int:
        """How many atoms should relax together. They all stay in memory, with their bonds."""
        return _ATOMS_AT_ONCE[self.provider]

    @property
    def running_provider(self) -> str:
        """The CPU as soon as any model has had to fall back to it."""
        return CPU if self._inference.has_fallen_back else self.provider

    def _trial_run(self) -> tuple[Path, Tensors]:
        model, salt = self.composition, Material(Composition.of({11: 1, 17: 1}))
        return model.network, featurize(model.card.descriptors, [salt])

    def _add(self, folder: Path, peers: ModelSet) -> list[Model]:
        """Opens the folder's models, and adds them to their `peers`."""
        if not (paths := sorted(folder.glob(f"*/{CARD_FILE}"))):
            raise SetupError(f"{folder} holds no models. Each is a subfolder with a {CARD_FILE}.")
        models = [
            _kind_of(card)(card, folder / card.name, self._inference, peers)
            for card in map(read_card, paths)
            if card
        ]
        peers.by_name |= {model.card.name: model for model in models}
        return models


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
