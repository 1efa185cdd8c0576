"""hullcast's potentials beside CHGNet's relaxer and beside the `nequix` package, on new compounds.

python benchmarks/potentials.py DATA [--chgnet PYTHON] [--nequix PYTHON]

DATA holds wbm.parquet and Nequix's weights. Times are of the processor, on one thread.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
from ase import Atoms
from tabulate import tabulate

import hullcast
from hullcast.core.batch import CrystalBatch
from hullcast.core.material import Crystal
from hullcast.core.space_group import symmetrized
from hullcast.features.descriptors import crystals_of
from hullcast.models import nequix_file
from hullcast.models.elemental_energies import ELEMENTAL_ENERGIES
from hullcast_training.data import read_references, references_file
from hullcast_training.new_compounds import read_new_compounds

SMALL_CELL_ATOMS = 12


def ask_peer(command: Sequence[object], crystals: Sequence[Crystal]) -> tuple[list, float]:
    """Its answers, and its seconds for each."""
    cells = [[a.tolist() for a in (c.lattice, c.numbers, c.frac_coords)] for c in crystals]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "cells.json")).write_text(json.dumps(cells))
        output = subprocess.run([*map(str, command), path], check=True, stdout=subprocess.PIPE)
    reply = json.loads(output.stdout.splitlines()[-1])
    return reply["answers"], reply["seconds"] / len(cells)


def as_atoms(crystal: Crystal) -> Atoms:
    coords = crystal.frac_coords
    return Atoms(crystal.numbers, cell=crystal.lattice, scaled_positions=coords, pbc=True)


def relaxations(
    predictor: hullcast.Predictor, python: str | None, starts: list[Crystal], truth: np.ndarray
) -> str:
    """hullcast's time is for the whole call: reading, symmetry, relaxing, the hull and the CIF."""
    structures = list(map(as_atoms, starts))

    def ours(model: str) -> tuple[list[float], float]:
        start = time.process_time()
        results = predictor.relax_batch(structures, model=model, progress=False, cores=1)
        seconds = (time.process_time() - start) / len(results)
        return [result.formation_energy_per_atom for result in results], seconds

    models = ("potential", "nequix-oam")
    # Before and after the peer, so that both sides meet the same machine.
    passes = {model: [ours(model) for _ in range(2)] for model in models}
    rows, their_seconds = [], np.nan
    if python:
        command = [python, Path(__file__).with_name("chgnet_peer.py")]
        totals, their_seconds = ask_peer(command, starts)
        # CHGNet learnt energies that hold the MP2020 corrections already.
        energies = np.subtract(totals, [ELEMENTAL_ENERGIES[c.numbers].mean() for c in starts])
        rows.append(("CHGNet, with its own relaxer", energies, their_seconds))
    for model in models:
        energies, seconds = zip(*passes[model], ours(model), strict=True)
        rows.append((f"`{model}`", np.array(energies[0]), median(seconds)))
    cells = [
        [
            name,
            f"{np.abs(energies - truth).mean():.4f}",
            f"{1e3 * s:,.1f}",
            f"{their_seconds / s:.0f}×",
        ]
        for name, energies, s in rows
    ]
    headings = [f"Relaxing {len(starts)} cells", "MAE", "ms for each", "Speed over CHGNet's"]
    return tabulate(cells, headings, "github", disable_numparse=True)


def agreement(predictor: hullcast.Predictor, python: str, data: Path, starts: list[Crystal]) -> str:
    """The package's ASE calculator beside ours, and beside the way that relaxations call Nequix."""
    rng = np.random.default_rng(0)
    small = [c for c in starts if len(c.numbers) <= SMALL_CELL_ATOMS][:100]
    crystals = [
        Crystal(c.lattice, c.numbers, c.frac_coords + rng.normal(0, 0.01, c.frac_coords.shape))
        for c in small
    ]
    command = [python, Path(__file__).with_name("nequix_peer.py"), data / nequix_file.NAME]
    theirs, their_seconds = ask_peer(command, crystals)
    calculator, structures = predictor.calculator("nequix-oam"), list(map(as_atoms, crystals))
    calculator.get_forces(structures[-1])
    start = time.process_time()
    ours = [(calculator.get_potential_energy(s), calculator.get_forces(s)) for s in structures]
    seconds = (time.process_time() - start) / len(ours)
    nequix, start = predictor.models["nequix-oam"], time.process_time()
    nequix.respond(CrystalBatch.of(map(symmetrized, small)))
    together = (time.process_time() - start) / len(small)
    pairs = list(zip(ours, theirs, strict=True))
    energy_gap = max(abs(energy - t["energy"]) / len(forces) for (energy, forces), t in pairs)
    force_gap = max(np.abs(forces - t["forces"]).max() for (_, forces), t in pairs)
    return (
        f"On {len(ours)} rattled cells, `nequix-oam` takes {1e3 * seconds:.1f} ms and the package "
        f"{1e3 * their_seconds:.0f} ms, or {their_seconds / seconds:.1f} times as long. "
        f"They differ by at most {1e3 * energy_gap:.2f} meV/atom and {force_gap:.4f} eV/Å. "
        f"Together and with their symmetry, the unrattled cells take {1e3 * together:.1f} ms each, "
        f"and the package {their_seconds / together:.1f} times as long."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--chgnet", metavar="PYTHON")
    parser.add_argument("--nequix", metavar="PYTHON")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    options = parser.parse_args()
    os.environ["HULLCAST_DATA_DIR"] = str(options.data)
    predictor = hullcast.Predictor(references=references_file(options.data))
    new = read_new_compounds(options.data, options.split, read_references(options.data))
    rows = new.starts.take(np.flatnonzero(new.is_random_sample))
    starts = crystals_of(rows.materials)
    if options.nequix:
        print(agreement(predictor, options.nequix, options.data, starts), flush=True)
    if options.chgnet or not options.nequix:
        print(relaxations(predictor, options.chgnet, starts, rows.formation_energy))


if __name__ == "__main__":
    main()
