"""Runs TorchSim with SevenNet-0 and L-BFGS for gpu.py, in an environment with no hullcast.

PYTHON benchmarks/torchsim_peer.py CELLS.json

Prints each relaxed cell's energy in eV/atom, and the seconds that all of them took.
"""

import json
import sys
import time
from pathlib import Path

import torch
import torch_sim
from pymatgen.core import Structure
from sevenn.torchsim import SevenNetModel

model = SevenNetModel("7net-0", device=torch.device("cuda"))
structures = [Structure(*cell) for cell in json.loads(Path(sys.argv[1]).read_text())]


def relaxed_energies(cells: list[Structure]) -> list[float]:
    state = torch_sim.optimize(
        cells,
        model,
        optimizer=torch_sim.Optimizer.lbfgs,
        convergence_fn=torch_sim.generate_force_convergence_fn(0.05, include_cell_forces=True),
        max_steps=300,
        init_kwargs={"cell_filter": torch_sim.CellFilter.frechet},
    )
    return [energy / len(cell) for energy, cell in zip(state.energy.tolist(), cells, strict=True)]


relaxed_energies(structures[:2])
start = time.perf_counter()
energies = relaxed_energies(structures)
print(json.dumps({"seconds": time.perf_counter() - start, "answers": energies}))
