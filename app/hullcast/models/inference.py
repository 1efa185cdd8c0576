"""Where networks run: the device, its sessions, and the count of their runs."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hullcast.core.errors import SetupError
from hullcast.features.descriptors import Tensors
from hullcast.models.sessions import Device, Session, choose_provider, open_session

logger = logging.getLogger(__name__)

# Is told a model's name, how many runs its network has just made, and on how many materials.
RunCounter = Callable[[str, int, int], None]


@dataclass
class Inference:
    device: Device
    data_dir: Path | None  # the folder of fetched weights
    count_runs: RunCounter
    # Gives a network's file and some inputs, with which to try the GPU.
    trial_run: Callable[[], tuple[Path, Tensors]]
    has_fallen_back: bool = False

    @cached_property
    def provider(self) -> str:
        """The execution provider that really runs the models."""
        return choose_provider(self.device, *self.trial_run())

    def open_session(self, network: Path, provider: str) -> Session:
        """A GPU that worked at start-up may be full, or gone, when a model is first used."""
        session = open_session(network, provider)
        if provider not in session.get_providers():
            if self.device == "cuda":
                raise SetupError(f"HULLCAST_DEVICE is cuda, but CUDA can't run {network}.")
            logger.warning("CUDA can't run %s, so the CPU does.", network.parent.name)
            self.has_fallen_back = True
        return session
