"""What every model in a folder has: a card, and a network that is loaded when it is first used."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from hullcast.core.errors import SetupError
from hullcast.features.descriptors import Tensors
from hullcast.models.cards import NETWORK_FILE, Card
from hullcast.models.sessions import CPU, CUDA, RunSizes, Session, run_session

if TYPE_CHECKING:
    from hullcast.models.registry import Registry


class Model:
    run_sizes: ClassVar[RunSizes]

    def __init__(self, card: Card, folder: Path, registry: "Registry") -> None:
        self.card = card
        # The card holds the network's checksum and the calibration, so this covers both.
        self.fingerprint = hashlib.sha256(card.model_dump_json().encode()).hexdigest()
        self.network = folder / NETWORK_FILE
        # Where it finds the models that it was calibrated with.
        self.registry = registry

    @property
    def is_installed(self) -> bool:
        return True

    @property
    def run_size(self) -> int:
        """How much work one run should take on."""
        return self.run_sizes.gpu if self.registry.provider == CUDA else self.run_sizes.cpu

    @cached_property
    def session(self) -> Session:
        """On the GPU, where there is one."""
        return self._cpu_session if self.registry.provider == CPU else self._open(CUDA)

    def run_network(self, inputs: Tensors, size: int) -> Tensors:
        """On the device that is faster for a run of this size."""
        session = self.session if size >= self.run_sizes.gpu_pays_from else self._cpu_session
        self.registry.count_runs(self.card.name, 1, 0)
        return run_session(session, inputs, is_large=size > 3 * self.run_sizes.cpu)

    @cached_property
    def _cpu_session(self) -> Session:
        return self._open(CPU)

    def _open(self, provider: str) -> Session:
        if hashlib.sha256(self.network.read_bytes()).hexdigest() != self.card.sha256:
            raise SetupError(f"{self.network} is not the file that its card describes.")
        return self.registry.open_session(self.network, provider)
