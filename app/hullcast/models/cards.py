"""Model cards: what a model takes, what it learnt from, and how good it is."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import InputError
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
    """Fitted on validation data. A key is the basis or `relaxed`, then perhaps a hull method."""

    log_half_widths: dict[str, Weights] = {}
    stable_logits: dict[str, Weights] = {}
    blend: Weights = Field(
        default={}, description="Log-odds of the weight of `structure` in a potential's answers"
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
        default=None, description="Of the structure types", exclude_if=lambda value: value is None
    )
    calibration: Calibration = Calibration()
    test_figures: dict[str, dict[str, float]] = Field(
        default={}, description="By task, on the test split. Errors are in eV/atom"
    )

    @property
    def version(self) -> str:
        return self.sha256[:12]

    def supports(self, numbers: Iterable[int]) -> bool:
        return all(SYMBOLS[z] in self.supported_elements for z in numbers)

    def check_elements(self, numbers: Iterable[int]) -> None:
        seen = self.data.element_rows
        reasons = [
            f"{'too little' if symbol in seen else 'no'} training data for {symbol}"
            for symbol in (SYMBOLS.get(z, "a dummy atom") for z in numbers)
            if symbol not in self.supported_elements
        ]
        if reasons:
            detail = f"There is {' and '.join(reasons)}. /models lists the supported elements."
            raise InputError("unsupported_element", detail)

    def write_to(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
