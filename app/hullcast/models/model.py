"""What every model in a folder has: a card, and a network that is loaded when it is first used."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from hullcast.core.errors import SetupError
from hullcast.core.material import Material
from hullcast.models.cards import NETWORK_FILE, Basis, Card
from hullcast.models.estimates import Estimates
from hullcast.models.sessions import Session

if TYPE_CHECKING:
    from hullcast.models.registry import Registry


class Model:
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

    @cached_property
    def session(self) -> Session:
        if hashlib.sha256(self.network.read_bytes()).hexdigest() != self.card.sha256:
            raise SetupError(f"{self.network} is not the file that its card describes.")
        return self.registry.open_session(self.network)


class EnergyModel(Protocol):
    """Gives formation energies. It may be one network, or several that work together."""

    @property
    def card(self) -> Card:
        """Of the model that the answers name, and whose calibration applies."""

    @property
    def fingerprint(self) -> str:
        """Changes whenever the answers could."""

    @property
    def registry(self) -> "Registry": ...

    def basis_of(self, material: Material) -> Basis:
        """The finest thing about the material that the model uses."""

    def estimate(self, materials: Sequence[Material]) -> Estimates:
        """For materials that share a basis."""
