"""Each model on the GPU and on the CPU: materials a second, and the largest difference.

python benchmarks/gpu.py DATA

Needs an NVIDIA GPU and the `cuda` extra, and pandas and pyarrow. Featurizing is included.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from tabulate import tabulate
from timing import medians, seconds

from hullcast.core.errors import SetupError
from hullcast.models.registry import Registry
from hullcast_training.data import read_structures


def compare(data: Path, gpu: Registry, cpu: Registry) -> str:
    materials = read_structures(data, "validation").materials
    rows = []
    for name in (model.card.name for model in cpu if model.card.predicts == "formation_energy"):
        for size in (1, 2000):
            runs = [partial(models[name].run, materials[:size]) for models in (gpu, cpu)]
            on_gpu, on_cpu = (run()["formation_energy"] for run in runs)
            times = medians(*(partial(seconds, run) for run in runs))
            rates = (f"{size / time:,.0f}" for time in times)
            rows.append([name, size, *rates, f"{np.abs(on_gpu - on_cpu).max():.1e}"])
    headings = ["Model", "Batch", "GPU, a second", "CPU, a second", "Largest difference, eV/atom"]
    return tabulate(rows, headings, "github", disable_numparse=True)


if __name__ == "__main__":
    try:
        print(compare(Path(sys.argv[1]), Registry(device="cuda"), Registry(device="cpu")))
    except SetupError as error:
        sys.exit(str(error))
