"""What every potential must do."""

import copy
import json
import pickle

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.filters import FrechetCellFilter
from ase.optimize import BFGS
from scipy.spatial.transform import Rotation

import hullcast
from hullcast.core.batch import CrystalBatch
from hullcast.core.space_group import symmetrized, without_symmetry
from hullcast.io.structures.objects import crystal_of_atoms
from hullcast.models.calculator import PotentialCalculator
from support.environment import ROOT
from support.structures import rutile


def rattled(atoms):
    atoms.rattle(0.08, seed=1)
    shear = np.eye(3) + np.random.default_rng(1).normal(0, 0.02, (3, 3))
    atoms.set_cell(atoms.cell @ shear, scale_atoms=True)
    return atoms


CELLS = {
    "oxide": rattled(rutile().to_ase_atoms()),
    "alloy": rattled(bulk("NiAl", "cesiumchloride", a=2.9)),
    "one atom": rattled(bulk("Cu")),
}


def response(potential, atoms):
    """Energy for each atom, forces and stress."""
    atoms = atoms.copy()
    atoms.calc = PotentialCalculator(potential)
    energy = atoms.get_potential_energy() / len(atoms)
    return energy, atoms.get_forces(), atoms.get_stress(voigt=False)


def assert_alike(actual, expected):
    for ours, theirs, tolerance in zip(actual, expected, (2e-5, 5e-4, 5e-5), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance)


@pytest.mark.parametrize("name", CELLS)
def test_forces_and_stress_are_the_slopes_of_the_energy(potential, name):
    atoms = CELLS[name].copy()
    atoms.calc = PotentialCalculator(potential)
    assert np.abs(atoms.get_stress()).max() > 5e-3
    assert len(atoms) == 1 or np.abs(atoms.get_forces()).max() > 0.1
    forces, stress = (
        calculate_numerical_forces(atoms, 5e-3),
        calculate_numerical_stress(atoms, 2e-3),
    )
    np.testing.assert_allclose(atoms.get_forces(), forces, atol=0.01)
    np.testing.assert_allclose(atoms.get_stress(), stress, atol=5e-4)


@pytest.mark.parametrize("name", CELLS)
def test_rotation_site_order_and_supercell_change_nothing(potential, name):
    atoms = CELLS[name]
    energy, forces, stress = response(potential, atoms)

    turn = -Rotation.from_rotvec([0.3, -1.1, 0.7]).as_matrix()  # with an inversion
    turned = Atoms(atoms.numbers, atoms.positions @ turn + 7.3, cell=atoms.cell @ turn, pbc=True)
    assert_alike(response(potential, turned), (energy, forces @ turn, turn.T @ stress @ turn))
    order = np.roll(np.arange(len(atoms))[::-1], 2)
    assert_alike(response(potential, atoms[order]), (energy, forces[order], stress))
    assert_alike(response(potential, atoms * (2, 1, 3)), (energy, np.tile(forces, (6, 1)), stress))


def test_a_batch_changes_nothing(potential):
    crystals = [symmetrized(crystal_of_atoms(atoms)) for atoms in CELLS.values()]
    together = potential.respond(CrystalBatch.of(crystals))
    alone = [potential.respond(CrystalBatch.of([crystal])) for crystal in crystals]
    for name in ("energies", "forces", "virials"):
        joined = np.concatenate([getattr(response, name) for response in alone])
        np.testing.assert_allclose(getattr(together, name), joined, atol=3e-4)


def test_running_one_atom_of_each_orbit_changes_nothing(potential):
    wurtzite = bulk("ZnO", "wurtzite", a=3.1, c=5.5, u=0.35) * (2, 1, 1)
    crystal = symmetrized(crystal_of_atoms(wurtzite))
    assert len(crystal.orbits.centres) == 2
    reduced, whole = (
        potential.respond(CrystalBatch.of([cell])) for cell in (crystal, without_symmetry(crystal))
    )
    assert np.abs(whole.forces).max() > 0.1
    np.testing.assert_allclose(reduced.forces, whole.forces[crystal.orbits.centres], atol=5e-4)
    np.testing.assert_allclose(reduced.virials, whole.virials, atol=3e-4)
    np.testing.assert_allclose(reduced.energies, whole.energies, atol=3e-5)


@pytest.mark.parametrize(
    ("pair", "distances"),
    [
        ("O2", (0.8, 1.0)),
        ("NaCl", (1.2, 1.8)),
        ("Fe2", (1.1, 1.6)),
        ("CH", (0.6, 0.8)),
        ("CsPb", (1.6, 2.4)),
        ("C2", (0.7, 1.1)),
        ("N2", (0.7, 1.0)),
    ],
)
def test_close_atoms_repel(potential, pair, distances):
    energies = []
    for distance in np.linspace(*distances, 5):
        dimer = Atoms(pair, [(0, 0, 0), (distance, 0, 0)], cell=[9, 9, 9], pbc=True)
        energy, forces, _ = response(potential, dimer)
        assert forces[1, 0] > 0
        energies.append(energy)
    assert energies == sorted(energies, reverse=True)


def test_a_very_skewed_cell_changes_nothing(potential):
    atoms = CELLS["alloy"].copy()
    atoms.set_cell([[1, 0, 0], [90, 1, 0], [70, 80, 1]] @ atoms.cell)
    assert_alike(response(potential, atoms), response(potential, CELLS["alloy"]))


def test_the_calculator_can_be_copied_and_pickled():
    atoms = CELLS["alloy"].copy()
    atoms.calc = hullcast.calculator()
    energy = atoms.get_potential_energy()
    for twin in (copy.deepcopy(atoms), pickle.loads(pickle.dumps(atoms))):
        twin.calc.reset()
        assert twin.get_potential_energy() == energy


def test_nequix_gives_what_its_makers_package_gives(nequix_models):
    recorded = json.loads((ROOT / "tests/data/nequix_package.json").read_text())
    for (lattice, numbers, coords), theirs in zip(
        recorded["cells"], recorded["answers"], strict=True
    ):
        atoms = Atoms(numbers, cell=lattice, scaled_positions=coords, pbc=True)
        atoms.calc = PotentialCalculator(nequix_models["nequix-oam"])
        assert atoms.get_potential_energy() == pytest.approx(
            theirs["energy"], abs=1e-3 * len(atoms)
        )
        np.testing.assert_allclose(atoms.get_forces(), theirs["forces"], atol=0.02)
        np.testing.assert_allclose(atoms.get_stress(), theirs["stress"], atol=5e-4)


@pytest.mark.filterwarnings("ignore:logm result may be inaccurate")
def test_ases_optimizer_finds_the_same_minimum():
    atoms = bulk("MgO", "rocksalt", a=4.5)
    ours = hullcast.relax(atoms).to_ase()
    atoms.calc = hullcast.calculator()
    assert BFGS(FrechetCellFilter(atoms), logfile=None).run(fmax=0.01, steps=50)
    assert ours.get_volume() == pytest.approx(atoms.get_volume(), rel=0.01)


@pytest.mark.parametrize(
    ("atoms", "code"),
    [
        (bulk("Kr"), "unsupported_element"),
        (Atoms("O"), "invalid_structure"),
        (bulk("Fe") + bulk("Fe"), "invalid_structure"),
    ],
)
def test_the_calculator_refuses_what_it_doesnt_know(atoms, code):
    with pytest.raises(hullcast.InputError) as refusal:
        hullcast.calculator().get_potential_energy(atoms)
    assert refusal.value.code == code
