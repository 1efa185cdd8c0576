"""Model cards: what a model takes, what it learnt from, and how good it is."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from hullcast.core.symmetry import SymmetryLevel

CARD_FILE = "card.json"
NETWORK_FILE = "model.onnx"

Basis = Literal["formula", "symmetry", "structure"]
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
    """Fitted on the validation split. A key names the basis and, after a slash, the hull method."""

    log_half_widths: dict[str, Weights] = {}
    stable_logits: dict[str, Weights] = {}


class Card(_Part):
    """Everything about one model but its weights."""

    name: str
    description: str
    predicts: Literal["formation_energy", "hull_distance"]
    requires: Requirement = Field(description="The least that must be known of a material")
    descriptors: tuple[str, ...] = Field(description="The network's inputs")
    supported_elements: tuple[str, ...]
    data: TrainingData
    training_command: str
    sha256: str = Field(description="Checksum of the ONNX file")
    calibration: Calibration = Calibration()
    test_figures: dict[str, dict[str, float]] = Field(
        default={}, description="By task, on the test split. Errors are in eV/atom"
    )

    @property
    def version(self) -> str:
        return self.sha256[:12]

    def write_to(self, folder: Path) -> None:
        (folder / CARD_FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
