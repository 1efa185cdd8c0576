"""How often a structure search finds the true structure of a stable compound.

python benchmarks/structures.py DATA [--split validation] [--nequix]

The truth is DFT's cell, and pymatgen's `StructureMatcher` decides with its default tolerances.
"""

import argparse
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from pymatgen.analysis.structure_matcher import StructureMatcher
from pymatgen.core import Structure
from tabulate import tabulate
from tqdm import tqdm

from hullcast.discovery.structures import predict_structures
from hullcast.io.requests import StructuresRequest
from hullcast.models.registry import Registry
from hullcast.thermo.references import NO_REFERENCES
from hullcast_training.data import Rows, read_structures

SIZES = (0, 20, 40, 80)


def score(models: Registry, rows: Rows) -> list[str]:
    places, errors, seconds = [], [], []
    for material, energy in zip(tqdm(rows, disable=None), rows.formation_energy, strict=True):
        request, cell = StructuresRequest(formula=material.composition.formula), material.crystal
        start = time.process_time()
        found = predict_structures(models, NO_REFERENCES, request).structures
        seconds.append(time.process_time() - start)
        truth = Structure(cell.lattice, cell.numbers.tolist(), cell.frac_coords)
        matches = (StructureMatcher().fit(truth, one.to_pymatgen()) for one in found)
        places.append(next((place for place, match in enumerate(matches) if match), np.inf))
        errors.append(abs(found[0].formation_energy_per_atom - energy) if found else np.inf)
    shares = (np.array(places) == 0, np.isfinite(places), np.array(errors) <= 0.025)
    medians = f"{np.median(errors):.3f}", f"{np.median(seconds):.2f}"
    return [str(len(rows)), *(f"{share.mean():.0%}" for share in shares), *medians]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--compounds", type=int, nargs=3, default=[400, 100, 60], help="by size")
    parser.add_argument("--nequix", action="store_true", help="with its weights, from DATA")
    options = parser.parse_args()

    models = Registry(data_dir=options.data if options.nequix else None)
    rows = read_structures(options.data, options.split)
    rows = rows.take(np.random.default_rng(0).permutation(len(rows)))
    atoms = np.array([len(material.crystal.numbers) for material in rows])
    is_usable = np.array([models.types.card.supports(m.composition.numbers) for m in rows])
    is_usable &= rows.energy_above_hull == 0
    table = []
    for (low, high), count in zip(pairwise(SIZES), options.compounds, strict=True):
        if len(chosen := np.flatnonzero(is_usable & (atoms > low) & (atoms <= high))[:count]):
            table.append([f"{low + 1} to {high}", *score(models, rows.take(chosen))])
    headings = ["Atoms", "Compounds", "First", "Among five", "Within 0.025", "Median error", "s"]
    print(tabulate(table, headings, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
