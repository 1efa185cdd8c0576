"""What users do, on the GPU and on one core, and beside TorchSim on the same GPU.

python benchmarks/gpu.py DATA [--torchsim PYTHON] [--device cpu]

Needs an NVIDIA GPU and the `cuda` extra. `--device cpu` tries the script without one. The rows for
`nequix-oam` need its weights in DATA. PYTHON is that of an environment with TorchSim and SevenNet.
"""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from ase.build import bulk
from potentials import as_atoms, ask_peer
from tabulate import tabulate
from timing import medians, seconds

import hullcast
from hullcast_training.data import read_crystals, references_file

RUN_SECONDS: list[float] = []


def time_runs() -> None:
    run = onnxruntime.InferenceSession.run

    def timed(*arguments: object) -> object:
        outputs: list[object] = []
        RUN_SECONDS.append(seconds(lambda: outputs.append(run(*arguments))))
        return outputs[0]

    onnxruntime.InferenceSession.run = timed


def answers(materials: list | str, model: str | None, predictor: hullcast.Predictor) -> list:
    if isinstance(materials, str):
        return predictor.screen(materials).candidates
    return predictor.predict_ehull_batch(materials, model=model, cores=1, progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--torchsim", metavar="PYTHON")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    options = parser.parse_args()
    os.environ["HULLCAST_DATA_DIR"], predictors = str(options.data), []
    for os.environ["HULLCAST_DEVICE"] in (options.device, "cpu"):
        predictors.append(hullcast.Predictor(references=references_file(options.data)))

    formulas = pd.read_parquet(options.data / "mp-phases.parquet").formula.drop_duplicates()
    formulas = formulas[~formulas.str.contains("He|Ne|Ar|Kr")].tolist()[:10_240]
    crystals = read_crystals(pd.read_parquet(options.data / "wbm.parquet"), "start_")
    cells, large = list(map(as_atoms, crystals)), bulk("MgO", "rocksalt", a=4.3, cubic=True) * 4
    large.rattle(0.04, seed=0)
    works = [
        ("One formula", formulas[:1], None),
        ("10,240 formulas", formulas, None),
        ("One relaxation", cells[:1], None),
        ("303 relaxations", cells[:303], None),
        (f"{len(cells):,} relaxations", cells, None),
        ("512 atoms", [large], None),
        ("The Mn-Ni-O screen", "Mn-Ni-O", None),
    ]
    if predictors[0].models["nequix-oam"].is_installed:
        works += [(f"{name}, with Nequix", given, "nequix-oam") for name, given, _ in works[3:6:2]]

    time_runs()
    rows = []
    for name, materials, model in works:
        calls = [partial(answers, materials, model, predictor) for predictor in predictors]
        first, second = ([r.formation_energy_per_atom for r in call()] for call in calls)
        on_gpu, on_cpu = medians(*(partial(seconds, call) for call in calls))
        RUN_SECONDS.clear()
        whole = seconds(calls[0])
        times = (f"{1e3 * time:,.1f}" for time in (on_cpu, on_gpu))
        difference = np.abs(np.sort(first) - np.sort(second)).max()
        rows.append(
            [name, *times, len(RUN_SECONDS), f"{sum(RUN_SECONDS) / whole:.0%}", f"{difference:.0e}"]
        )
    headings = [
        "Work",
        "CPU, ms",
        f"{options.device}, ms",
        "Runs",
        "In ONNX Runtime",
        "Differs by, eV/atom",
    ]
    print(tabulate(rows, headings, "github", disable_numparse=True), flush=True)
    if options.torchsim:
        ours = seconds(partial(answers, cells[:303], None, predictors[0])) / 303
        peer = [options.torchsim, Path(__file__).with_name("torchsim_peer.py")]
        _, theirs = ask_peer(peer, crystals[:303])
        print(f"TorchSim relaxes {1 / theirs:.1f} cells a second, and hullcast {1 / ours:.0f}.")


if __name__ == "__main__":
    try:
        main()
    except hullcast.SetupError as error:
        sys.exit(str(error))
