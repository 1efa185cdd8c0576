"""This checkout's speed beside that of another, such as the last release's.

python benchmarks/release.py DATA OTHER_CHECKOUT [NAME...]

Each side runs in a process of its own, in turns, through the public calls and with the embedded
models. All but one row are held to a single core. The figures are medians of three rounds.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from tabulate import tabulate

ROUNDS = 3


def measure(data: Path, name: str) -> float:
    """In milliseconds for each piece of work."""
    start = time.perf_counter()
    import hullcast

    if name == "start-up":
        hullcast.Predictor().predict_ehull("LiFePO4")
        return 1e3 * (time.perf_counter() - start)
    import onnxruntime
    import pandas as pd
    from ase.build import bulk
    from pymatgen.core import Structure

    def cifs(table: str, count: int) -> list[dict[str, str]]:
        rows = pd.read_parquet(data / f"{table}.parquet").sample(count, random_state=0).itertuples()
        cells = (
            Structure(
                r.start_lattice.reshape(3, 3),
                r.start_atomic_numbers,
                r.start_frac_coords.reshape(-1, 3),
            )
            for r in rows
        )
        return [{"cif": cell.to(fmt="cif")} for cell in cells]

    predictor = hullcast.Predictor(references=data / "MP_stable_formula_20220807.csv")
    formulas = pd.read_parquet(data / "mp-phases.parquet").formula.drop_duplicates()
    formulas = (
        formulas[~formulas.str.contains("He|Ne|Ar|Kr")].sample(10_000, random_state=0).tolist()
    )
    large = bulk("MgO", "rocksalt", a=4.3, cubic=True) * 4
    large.rattle(0.04, seed=0)

    def one_by_one(materials: list) -> None:
        for material in materials:
            predictor.predict_ehull(material)

    batch = predictor.predict_ehull_batch
    materials, work = {
        "one formula": lambda: (formulas[:500], one_by_one),
        "a batch of formulas": lambda: (formulas, batch),
        "one CIF": lambda: (cifs("wbm", 200), one_by_one),
        "that batch, outside ONNX Runtime": lambda: (cifs("wbm", 1500), batch),
        "a batch of WBM starts": lambda: (cifs("wbm", 1500), batch),
        "that batch on all cores": lambda: (cifs("wbm", 1500), batch),
        "a batch of generated cells": lambda: (cifs("generated", 300), batch),
        "512 rattled atoms": lambda: ([large], one_by_one),
        "the Mn-Ni-O screen": lambda: (["Mn-Ni-O"], lambda systems: predictor.screen(*systems)),
    }[name]()
    predictor.predict_ehull_batch([*cifs("generated", 3), "Na2CoSiO4"])
    predictor.screen("Mg-Zn-O", max_subscript=2, structures=1)

    inside, run = [0.0], onnxruntime.InferenceSession.run

    def timed_run(*arguments: object) -> object:
        before, outputs = time.perf_counter(), run(*arguments)
        inside.append(time.perf_counter() - before)
        return outputs

    if "outside" in name:
        onnxruntime.InferenceSession.run = timed_run
    start = time.perf_counter()
    work(materials)
    return 1e3 * (time.perf_counter() - start - sum(inside)) / len(materials)


NAMES = (
    *("start-up", "one formula", "a batch of formulas", "one CIF", "a batch of WBM starts"),
    *("that batch, outside ONNX Runtime", "that batch on all cores", "a batch of generated cells"),
    *("512 rattled atoms", "the Mn-Ni-O screen"),
)


def in_checkout(checkout: Path, data: str, name: str) -> float:
    paths = os.pathsep.join(str(checkout / part) for part in ("app", "models"))
    cores = os.sched_getaffinity(0)
    output = subprocess.run(
        [sys.executable, __file__, "--measure", data, name],
        env=os.environ | {"PYTHONPATH": paths, "HULLCAST_DATA_DIR": str(checkout / "no data")},
        preexec_fn=lambda: os.sched_setaffinity(0, cores if "all cores" in name else {min(cores)}),
        check=True,
        stdout=subprocess.PIPE,
    )
    return json.loads(output.stdout)


def main(data: str, other: str, *wanted: str) -> None:
    rows, checkouts = [], (Path(__file__).parents[1], Path(other))
    for name in (name for name in NAMES if not wanted or any(part in name for part in wanted)):
        rounds = [[in_checkout(one, data, name) for one in checkouts] for _ in range(ROUNDS)]
        ours, theirs = map(median, zip(*rounds, strict=True))
        rows.append([name, f"{ours:,.2f}", f"{theirs:,.2f}", f"{theirs / ours:.2f}×"])
    print(
        tabulate(
            rows, ["Work", "ms for each", "The other's", "Speed"], "github", disable_numparse=True
        )
    )


if __name__ == "__main__":
    if sys.argv[1] == "--measure":
        print(measure(Path(sys.argv[2]), sys.argv[3]))
    else:
        main(*sys.argv[1:])
