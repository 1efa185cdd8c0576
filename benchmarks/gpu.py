"""Each model on the GPU and on the CPU: materials a second, and the largest difference.

python benchmarks/gpu.py DATA

Needs an NVIDIA GPU and the `cuda` extra, and pandas and pyarrow. Featurizing is included, and for
a potential the whole relaxation. `nequix-oam` runs where DATA holds its weights.
"""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tabulate import tabulate
from timing import medians, seconds

from hullcast.core.errors import SetupError
from hullcast.core.material import Material
from hullcast.models.model import Model
from hullcast.models.networks import HullNetwork
from hullcast.models.potentials import PotentialModel
from hullcast.models.registry import Registry
from hullcast.prediction.questions import with_potential
from hullcast_training.data import read_structures


def energies(model: Model, materials: Sequence[Material]) -> np.ndarray:
    if isinstance(model, PotentialModel):
        return with_potential(model, relax=True).estimate(materials).energies
    return model.estimate(materials).energies


def compare(data: Path, gpu: Registry, cpu: Registry) -> str:
    materials = read_structures(data, "validation").materials
    rows = []
    for model in cpu:
        name = model.card.name
        if isinstance(model, HullNetwork) or not model.is_installed:
            continue
        for size in (1, 200 if isinstance(model, PotentialModel) else 2000):
            runs = [partial(energies, models[name], materials[:size]) for models in (gpu, cpu)]
            on_gpu, on_cpu = (run() for run in runs)
            times = medians(*(partial(seconds, run) for run in runs))
            rates = (f"{size / time:,.0f}" for time in times)
            rows.append([name, size, *rates, f"{np.abs(on_gpu - on_cpu).max():.1e}"])
    headings = ["Model", "Batch", "GPU, a second", "CPU, a second", "Largest difference, eV/atom"]
    return tabulate(rows, headings, "github", disable_numparse=True)


if __name__ == "__main__":
    try:
        data = Path(sys.argv[1])
        print(compare(data, *(Registry(device=d, data_dir=data) for d in ("cuda", "cpu"))))
    except SetupError as error:
        sys.exit(str(error))
