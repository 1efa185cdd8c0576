"""Model cards: what a model takes, what it learnt from, and how good it is."""

import json
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.core.errors import InputError, SetupError
from hullcast.core.symmetry import SymmetryLevel
from hullcast.features.frames import Cutoff

CARD_FILE = "card.json"
NETWORK_FILE = "model.onnx"
LIBRARY_FILE = "types.npz"

Basis = Literal["formula", "symmetry", "structure", "disordered"]
Requirement = Literal["formula", "structure"] | SymmetryLevel
# A linear function: the weight of each signal.
Weights = dict[str, float]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class TrainingData(_Part):
    source: str
    energy_scale: str
    rows: int
    element_rows: dict[str, int] = Field(description="Training rows that hold each element")
    space_group_rows: dict[int, int] = Field(description="Training rows in each space group")


class Calibration(_Part):
    """Linear fits to validation data, which give a 90% interval's half-width in eV/atom and the
    log-odds of being stable. A key is the basis or `relaxed`, then perhaps a hull method."""

    log_half_widths: dict[str, Weights] = {}
    stable_logits: dict[str, Weights] = {}
    alloy_shift_share: float = Field(
        default=1.0, description="The share of a potential's `dft_shifts` used for alloys"
    )
    element_offsets: dict[str, float] = Field(
        default={}, description="What each element's atom adds to a potential's energy, in eV"
    )


class Card(_Part):
    """Everything about one model but its weights."""

    name: str
    description: str
    predicts: Literal[
        "formation_energy", "hull_distance", "energy_forces_stress", "structure_types"
    ]
    requires: Requirement = Field(description="The least that must be known of a material")
    descriptors: tuple[str, ...] = Field(description="The network's inputs")
    cutoff: Cutoff | None = Field(default=None, description="How far a potential's bonds reach")
    supported_elements: tuple[str, ...]
    data: TrainingData
    training_command: str
    sha256: str = Field(description="Checksum of the ONNX file")
    library_sha256: str | None = Field(
        default=None,
        description="Checksum of the types' file",
        exclude_if=lambda value: value is None,
    )
    calibration: Calibration = Calibration()
    test_figures: dict[str, dict[str, float]] = Field(
        default={}, description="By task, on the test split. Errors are in eV/atom"
    )

    @property
    def version(self) -> str:
        return self.sha256[:12]

    def supports(self, numbers: Iterable[int]) -> bool:
        return _atomic_numbers(self.supported_elements).issuperset(numbers)

    def check_elements(self, numbers: Collection[int], subject: object = None) -> None:
        """The error names the `subject`, such as a composition."""
        if self.supports(numbers):
            return
        seen = self.data.element_rows
        reasons = [
            f"{'too little' if symbol in seen else 'no'} training data for {symbol}"
            for symbol in (SYMBOLS.get(z, "a dummy atom") for z in numbers)
            if symbol not in self.supported_elements
        ]
        where = f", which is in {subject}" if subject else ""
        detail = f"The model {self.name} has {' and '.join(reasons)}{where}."
        raise InputError("unsupported_element", detail)

    def write_to(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_card(path: Path) -> Card | None:
    """The card in this file. None where the shipped model should be used in its place."""
    try:
        fields = _upgraded(json.loads(path.read_bytes()))
        card = None if fields is None else Card.model_validate(fields)
    except (ValueError, LookupError, AttributeError, TypeError):
        raise SetupError(f"{path} is not a model card of this hullcast.") from None
    if card and card.name != path.parent.name:
        raise SetupError(f"The folder {path.parent} must be named {card.name}.")
    return card


def _upgraded(card: dict[str, Any]) -> dict[str, Any] | None:
    """Version 0.2 calibrated relaxed cells for a blend of two models' energies.

    A user's potential now answers alone, as it did for cells as given, and takes that calibration.
    Nequix is the same in every folder, so an outdated copy gives way to the shipped one.
    """
    calibration = card.get("calibration", {})
    if calibration.pop("blend", None):
        for fit in ("log_half_widths", "stable_logits"):
            alone = {k: w for k, w in calibration[fit].items() if k.startswith("structure")}
            calibration[fit] = alone | {k.replace("structure", "relaxed"): alone[k] for k in alone}
    widths = calibration.get("log_half_widths", {}).get("relaxed", {})
    return None if card["name"] == "nequix-oam" and "log_structure_spread" in widths else card


@cache
def _atomic_numbers(symbols: tuple[str, ...]) -> frozenset[int]:
    return frozenset(ATOMIC_NUMBERS[symbol] for symbol in symbols)
