"""What every model in a folder has: a card, and a network that is loaded when it is first used."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import ClassVar, TypeVar

from hullcast.core.errors import InputError, SetupError, quote
from hullcast.features.descriptors import Tensors
from hullcast.models.cards import NETWORK_FILE, Card
from hullcast.models.inference import Inference
from hullcast.models.sessions import CPU, CUDA, RunSizes, Session, run_session

ModelT = TypeVar("ModelT", bound="Model")


class Model:
    run_sizes: ClassVar[RunSizes]

    def __init__(self, card: Card, folder: Path, inference: Inference, peers: "ModelSet") -> None:
        self.card = card
        # The card holds the network's checksum and the calibration, so this covers both.
        self.fingerprint = hashlib.sha256(card.model_dump_json().encode()).hexdigest()
        self.network = folder / NETWORK_FILE
        self.inference = inference
        # The models that it was calibrated with, which for a shipped model are the shipped ones.
        self.peers = peers

    @property
    def is_installed(self) -> bool:
        return True

    @property
    def run_size(self) -> int:
        """How much work one run should take on."""
        return self.run_sizes.gpu if self.inference.provider == CUDA else self.run_sizes.cpu

    @cached_property
    def session(self) -> Session:
        """On the GPU, where there is one."""
        return self._cpu_session if self.inference.provider == CPU else self._open(CUDA)

    def run_network(self, inputs: Tensors, size: int) -> Tensors:
        """On the device that is faster for a run of this size."""
        session = self.session if size >= self.run_sizes.gpu_pays_from else self._cpu_session
        self.inference.count_runs(self.card.name, 1, 0)
        return run_session(session, inputs, is_large=size > 3 * self.run_sizes.cpu)

    @cached_property
    def _cpu_session(self) -> Session:
        return self._open(CPU)

    def _open(self, provider: str) -> Session:
        if hashlib.sha256(self.network.read_bytes()).hexdigest() != self.card.sha256:
            raise SetupError(f"{self.network} is not the file that its card describes.")
        return self.inference.open_session(self.network, provider)


class ModelSet:
    """Models by name."""

    def __init__(self) -> None:
        self.by_name: dict[str, Model] = {}

    def __iter__(self) -> Iterator[Model]:
        return iter(self.by_name.values())

    def __getitem__(self, name: str) -> Model:
        if name not in self.by_name:
            detail = f"There is no model {quote(name)}. Choose from {', '.join(self.by_name)}."
            raise InputError("unknown_model", detail)
        return self.by_name[name]

    def get(self, name: str, kind: type[ModelT]) -> ModelT:
        if not isinstance(model := self[name], kind):
            raise SetupError(f"{model.network.parent} holds another kind of model than {name}.")
        return model
