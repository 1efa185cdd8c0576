"""Soft modes of the new compounds, and the highest phonon frequencies of some elements.

python benchmarks/phonons.py DATA
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.build import bulk
from phonopy import Phonopy
from phonopy.structure.atoms import PhonopyAtoms
from potentials import as_atoms

import hullcast
from hullcast_training.data import read_references
from hullcast_training.new_compounds import read_new_compounds

# In THz, from neutron and Raman scattering near room temperature.
MEASURED = {"C": 39.9, "Si": 15.5, "Ge": 9.1, "Al": 9.7, "Cu": 7.3, "Ni": 8.9, "Mo": 8.0, "Ag": 5.0}


def highest_frequency(atoms: Atoms, model: str) -> float:
    """In THz, over the points that a supercell of four by four by four holds."""
    cell = hullcast.relax(atoms, model=model).to_ase()
    unit = PhonopyAtoms(numbers=cell.numbers, cell=cell.cell[:], positions=cell.positions)
    phonons, calculator = Phonopy(unit, np.diag([4, 4, 4]), "P"), hullcast.calculator(model)
    phonons.generate_displacements()
    phonons.forces = [
        calculator.get_forces(Atoms(c.numbers, c.positions, cell=c.cell, pbc=True))
        for c in phonons.supercells_with_displacements
    ]
    phonons.produce_force_constants()
    phonons.run_mesh([4, 4, 4], is_gamma_center=True)
    return phonons.mesh.frequencies.max()


def main(data: Path) -> None:
    os.environ["HULLCAST_DATA_DIR"] = str(data)
    for model in ("potential", "nequix-oam"):
        ratios = {
            s: round(float(highest_frequency(bulk(s), model)) / f, 2) for s, f in MEASURED.items()
        }
        print(f"{model} over measured: mean {np.mean(list(ratios.values())):.3f}, {ratios}")
    rows = read_new_compounds(data, "test", read_references(data)).starts
    gains, seconds, predictor = [], [], hullcast.Predictor()
    for row in np.random.default_rng(0).choice(len(rows), 150, replace=False):
        start = time.process_time()
        result = predictor.relax(as_atoms(rows.materials[row].crystal), follow_soft_modes=True)
        seconds.append(time.process_time() - start)
        gains.append(result.relaxation.soft_mode_gain)
    share = np.mean(np.array(gains) > 0.025)
    print(f"{share:.0%} of 150 fall by over 0.025 eV/atom, in a median {np.median(seconds):.2f} s.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
