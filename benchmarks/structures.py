"""How often a structure search finds the true structure of a stable compound.

python benchmarks/structures.py DATA [--split validation] [--effort library]

The truth is DFT's cell, and pymatgen's `StructureMatcher` decides with its default tolerances. An
energy counts where it is at most 0.01 eV/atom above the potential's own for the true cell.
"""

import argparse
import time
from itertools import pairwise
from pathlib import Path
from typing import get_args

import numpy as np
from pymatgen.analysis.structure_matcher import StructureMatcher
from pymatgen.core import Structure
from tabulate import tabulate
from tqdm import tqdm

from hullcast import Predictor
from hullcast.io.requests import Effort
from hullcast_training.data import Rows, read_structures

SIZES = (0, 24, 40, 80)


def score(predictor: Predictor, rows: Rows, effort: Effort) -> list[str]:
    places, excesses, seconds = [], [], []
    for material in tqdm(rows, disable=None):
        start = time.process_time()
        found = predictor.predict_structures(material.composition.formula, effort=effort).structures
        seconds.append(time.process_time() - start)
        cell = material.crystal
        truth = Structure(cell.lattice, cell.numbers.tolist(), cell.frac_coords)
        matches = (StructureMatcher().fit(truth, one.to_pymatgen()) for one in found)
        places.append(next((place for place, match in enumerate(matches) if match), np.inf))
        lowest = min((one.formation_energy_per_atom for one in found), default=np.inf)
        excesses.append(
            lowest - predictor.predict_formation_energy(truth).formation_energy_per_atom
        )
    shares = (np.array(excesses) <= 0.01, np.array(places) == 0, np.isfinite(places))
    times = (f"{value:.2f}" for value in np.quantile(seconds, [0.5, 0.9]))
    return [str(len(rows)), *(f"{share.mean():.1%}" for share in shares), *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--compounds", type=int, nargs=3, default=[300, 60, 40], help="by size")
    parser.add_argument("--effort", choices=get_args(Effort), default="auto")
    options = parser.parse_args()

    predictor = Predictor()
    rows = read_structures(options.data, options.split)
    rows = rows.take(np.random.default_rng(0).permutation(len(rows)))
    atoms = np.array([len(material.crystal.numbers) for material in rows])
    card = predictor.models.types.card
    is_usable = np.array([card.supports(material.composition.numbers) for material in rows])
    is_usable &= rows.energy_above_hull == 0
    table = []
    for (low, high), count in zip(pairwise(SIZES), options.compounds, strict=True):
        if len(chosen := np.flatnonzero(is_usable & (atoms > low) & (atoms <= high))[:count]):
            figures = score(predictor, rows.take(chosen), options.effort)
            table.append([f"{low + 1} to {high}", *figures])
    headings = ["Atoms", "Compounds", "Energy", "First", "Among five", "Median s", "90% s"]
    print(tabulate(table, headings, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
