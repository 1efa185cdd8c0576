"""Runs the `nequix` package for potentials.py, in an environment of its own with no hullcast.

PYTHON benchmarks/nequix_peer.py WEIGHTS CELLS.json

Prints each cell's energy, forces and stress, and the seconds that a second pass took.
"""

import json
import sys
import time
from pathlib import Path

from ase import Atoms
from nequix.calculator import NequixCalculator

calculator = NequixCalculator(model_path=sys.argv[1], use_kernel=False)
cells = json.loads(Path(sys.argv[2]).read_text())


def respond(lattice: list, numbers: list, coords: list) -> dict[str, object]:
    atoms = Atoms(numbers, cell=lattice, scaled_positions=coords, pbc=True, calculator=calculator)
    return {
        "energy": float(atoms.get_potential_energy()),
        "forces": atoms.get_forces().tolist(),
        "stress": atoms.get_stress().tolist(),
    }


# The first pass compiles the network for every size of cell.
for cell in cells:
    respond(*cell)
start = time.process_time()
answers = [respond(*cell) for cell in cells]
print(json.dumps({"seconds": time.process_time() - start, "answers": answers}))
