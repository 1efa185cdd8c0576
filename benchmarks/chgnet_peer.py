"""Runs CHGNet's relaxer for potentials.py, in an environment of its own with no hullcast.

PYTHON benchmarks/chgnet_peer.py CELLS.json

Prints each relaxed cell's energy in eV/atom, and the seconds that all of them took.
"""

import json
import sys
import time
from pathlib import Path

import torch
from chgnet.model import StructOptimizer
from pymatgen.core import Structure

torch.set_num_threads(1)
relaxer = StructOptimizer(use_device="cpu")
structures = [Structure(*cell) for cell in json.loads(Path(sys.argv[1]).read_text())]


def relaxed_energy(structure: Structure) -> float:
    # The same limit on forces as hullcast's, and the relaxer's own defaults otherwise.
    trajectory = relaxer.relax(structure, fmax=0.05, verbose=False)["trajectory"]
    return float(trajectory.energies[-1]) / len(structure)


relaxed_energy(structures[0])
start = time.process_time()
energies = list(map(relaxed_energy, structures))
print(json.dumps({"seconds": time.process_time() - start, "answers": energies}))
