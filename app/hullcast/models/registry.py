"""The models in a folder, each loaded when it is first used."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from hullcast.core.composition import Composition
from hullcast.core.errors import InputError, SetupError, quote
from hullcast.core.material import Material
from hullcast.features.descriptors import Tensors, featurize
from hullcast.metrics import MODEL_MATERIALS, MODEL_RUNS
from hullcast.models.cards import CARD_FILE, NETWORK_FILE, Card
from hullcast.models.sessions import CPU, CUDA, Device, Session, choose_provider, open_session

SHIPPED_MODELS = Path(str(files("hullcast_models")))
COMPOSITION_MODEL = "composition"
STRUCTURE_MODEL = "structure"

# Atoms or elements in one run. On a CPU, enough to hide its overhead and few enough to stay in
# cache. On a GPU, enough to hide the launch of each kernel.
RUN_SIZES = {CPU: 512, CUDA: 8192}


class Model:
    """A card and its network."""

    def __init__(self, folder: Path, registry: "Registry") -> None:
        text = (folder / CARD_FILE).read_bytes()
        try:
            self.card = Card.model_validate_json(text)
        except ValidationError:
            raise SetupError(
                f"{folder / CARD_FILE} is not a model card of this hullcast."
            ) from None
        # The card holds the network's checksum and the calibration, so this covers both.
        self.fingerprint = hashlib.sha256(text).hexdigest()
        self.network = folder / NETWORK_FILE
        # Where it finds the models that it was calibrated with.
        self.registry = registry

    @cached_property
    def session(self) -> Session:
        if hashlib.sha256(self.network.read_bytes()).hexdigest() != self.card.sha256:
            raise SetupError(f"{self.network} is not the file that its card describes.")
        return open_session(self.network, self.registry.provider)

    def run(self, materials: Sequence[Material], **extra_inputs: np.ndarray) -> Tensors:
        """The network's outputs by name, a row for each material."""
        names = [output.name for output in self.session.get_outputs()]
        runs = []
        for part in _runs(materials, RUN_SIZES[self.registry.provider]):
            inputs = featurize(self.card.descriptors, materials[part])
            inputs |= {name: values[part].astype("f") for name, values in extra_inputs.items()}
            runs.append(self.session.run(names, inputs))
        MODEL_RUNS.labels(self.card.name).inc(len(runs))
        MODEL_MATERIALS.labels(self.card.name).inc(len(materials))
        columns = zip(names, zip(*runs, strict=True), strict=True)
        return {name: np.concatenate(column) for name, column in columns}


class Registry:
    """A folder's models. Shipped ones stand in for those that it lacks."""

    def __init__(self, folder: Path = SHIPPED_MODELS, device: Device = "auto") -> None:
        cards = sorted(folder.glob(f"*/{CARD_FILE}"))
        if not cards:
            raise SetupError(f"{folder} holds no models. Each is a subfolder with a {CARD_FILE}.")
        self.own = [Model(card.parent, self) for card in cards]
        for model in self.own:
            if model.card.name != model.network.parent.name:
                raise SetupError(
                    f"The folder {model.network.parent} must be named {model.card.name}."
                )
        is_shipped = folder.resolve() == SHIPPED_MODELS.resolve()
        shipped = [] if is_shipped else Registry(device=device).own
        self._models = {model.card.name: model for model in (*shipped, *self.own)}
        self._device = device

    def check_calibrated(self) -> None:
        """A model without a calibration has no intervals, and so may not answer."""
        for model in self.own:
            if not model.card.calibration.log_half_widths:
                raise SetupError(
                    f"The model {model.network.parent} is not calibrated. "
                    "Run `hullcast-train calibrate`."
                )

    def __iter__(self) -> Iterator[Model]:
        return iter(self._models.values())

    def __getitem__(self, name: str) -> Model:
        if name not in self._models:
            detail = f"There is no model {quote(name)}. Choose from {', '.join(self._models)}."
            raise InputError("unknown_model", detail)
        return self._models[name]

    @cached_property
    def provider(self) -> str:
        """The execution provider that really runs the models."""
        model = self[COMPOSITION_MODEL]
        sample = featurize(model.card.descriptors, [Material(Composition.of({11: 1, 17: 1}))])
        return choose_provider(self._device, model.network, sample)


def _runs(materials: Sequence[Material], run_size: int) -> Iterator[slice]:
    start = size = 0
    for end, material in enumerate(materials, 1):
        size += len((material.crystal or material.composition).numbers)
        if size >= run_size or end == len(materials):
            yield slice(start, end)
            start, size = end, 0
