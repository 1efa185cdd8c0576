"""The training tables, as materials and labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pymatgen.core
from numpy.typing import NDArray

from hullcast.chemistry.composition import Composition
from hullcast.chemistry.material import Crystal, Material
from hullcast.chemistry.symmetry import SYMMETRY_OF_SPACE_GROUP, SymmetryLevel
from hullcast.thermo.phases import Phase
from hullcast.thermo.public_phases import is_corrupt

Split = Literal["train", "validation", "test"]

PHASES_FILE = "mp-phases.parquet"
STRUCTURES_FILE = "mp-structures.parquet"
REFERENCES_FILE = "MP_stable_formula_20220807.csv"

SOURCE = (
    "The Materials Project, release 2023.11.1 (CC BY 4.0; Jain et al., APL Materials 1, 011002, "
    "2013), split by composition. Formation energies are reconstructed from energies above the "
    "hull and the August 2022 hull, and differ from published ones by 2.3 meV/atom on average."
)
ENERGY_SCALE = "eV/atom at 0 K, GGA/GGA+U with MP2020 corrections"


@dataclass(frozen=True)
class Rows:
    """Materials with their DFT labels, in eV/atom."""

    materials: Sequence[Material]
    formation_energy: NDArray[np.float64]
    energy_above_hull: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.materials)

    def __iter__(self) -> Iterator[Material]:
        return iter(self.materials)

    @property
    def hull_energy(self) -> NDArray[np.float64]:
        return self.formation_energy - self.energy_above_hull

    def take(self, rows: Sequence[int] | NDArray[np.integer]) -> "Rows":
        materials = [self.materials[row] for row in rows]
        return Rows(materials, self.formation_energy[rows], self.energy_above_hull[rows])

    def lowest(self, level: SymmetryLevel | None) -> "Rows":
        """The lowest-energy row for each composition and class at `level`, with no finer facts."""
        first_seen: dict[Material, int] = {}
        for row in np.argsort(self.formation_energy, kind="stable").tolist():
            material = self.materials[row]
            coarse = Material(material.composition, material.symmetry.coarsened_to(level))
            first_seen.setdefault(coarse, row)
        rows = list(first_seen.values())
        return Rows(list(first_seen), self.formation_energy[rows], self.energy_above_hull[rows])

    def ground_state_groups(self) -> dict[Composition, int]:
        """The space group of each composition's lowest polymorph."""
        highest_first = self.take(np.argsort(-self.formation_energy, kind="stable"))
        return {
            material.composition: material.symmetry.class_at("space_group")
            for material in highest_first
        }


def read_rows(folder: Path, split: Split, *, structures: bool) -> Rows:
    return read_structures(folder, split) if structures else read_phases(folder, split)


def read_reference_phases(folder: Path) -> list[Phase]:
    # NaN is sodium nitride.
    table = pd.read_csv(folder / REFERENCES_FILE, keep_default_na=False)
    compositions = map(_composition, table.formula_pretty)
    phases = map(Phase, compositions, table.formation_energy_per_atom.tolist())
    return [phase for phase in phases if not is_corrupt(phase)]


def read_phases(folder: Path, split: Split) -> Rows:
    """One row for each formula and space group."""
    table = pd.read_parquet(folder / PHASES_FILE, filters=[("split", "==", split)])
    return _rows(table, [None] * len(table))


def read_structures(folder: Path, split: Split) -> Rows:
    """Phases with their relaxed cells."""
    table = pd.read_parquet(folder / STRUCTURES_FILE, filters=[("split", "==", split)])
    cells = zip(table.lattice, table.atomic_numbers, table.frac_coords, strict=True)
    crystals = [
        Crystal(
            lattice.astype(np.float64).reshape(3, 3),
            numbers.astype(np.int64),
            coords.astype(np.float64).reshape(-1, 3),
        )
        for lattice, numbers, coords in cells
    ]
    return _rows(table, crystals)


def _rows(table: pd.DataFrame, crystals: Sequence[Crystal | None]) -> Rows:
    materials = [
        Material(_composition(formula), SYMMETRY_OF_SPACE_GROUP[space_group], crystal)
        for formula, space_group, crystal in zip(
            table.formula, table.space_group, crystals, strict=True
        )
    ]
    return Rows(
        materials,
        table.formation_energy_per_atom.to_numpy(np.float64),
        table.energy_above_hull.to_numpy(np.float64),
    )


@cache
def _composition(formula: str) -> Composition:
    amounts = pymatgen.core.Composition(formula)
    return Composition.of({element.Z: round(amount) for element, amount in amounts.items()})
