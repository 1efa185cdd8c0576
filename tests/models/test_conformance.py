"""What every model but the potentials must do. Those are in test_potentials.py."""

import numpy as np
import pytest
from pymatgen.core import Lattice, Structure
from scipy.spatial.transform import Rotation

from hullcast import Predictor
from hullcast.core.material import Crystal, Material
from hullcast.models.networks import EnergyNetwork
from hullcast.models.registry import Registry
from support.structures import p1_cif, rock_salt, rutile

TOLERANCE = 1e-4  # eV/atom
MODELS = [
    model.card.name
    for model in Registry()
    if isinstance(model, EnergyNetwork) and model.card.requires == "structure"
]
CRYSTALS = {
    "rock salt": rock_salt(),
    "rutile": rutile(),
    "a shell at the orbital-field radius": rock_salt(a=5.0),
    "sparse caesium": Structure.from_spacegroup(229, Lattice.cubic(6.2), ["Cs"], [[0, 0, 0]]),
    "an atom in a vacuum": Structure(Lattice.cubic(25), ["Xe"], [[0, 0, 0]]),
    "no symmetry": Structure(
        Lattice.from_parameters(3.6, 4.1, 4.9, 82, 99, 104),
        ["Li", "Fe", "O", "O"],
        [[0.02, 0, 0], [0.48, 0.55, 0.5], [0.5, 0.1, 0.27], [0.03, 0.5, 0.76]],
    ),
}


def rewritings(structure):
    rng = np.random.default_rng(0)
    species, coords = structure.species, structure.frac_coords
    turned = Rotation.from_rotvec([0.3, -1.1, 0.7]).apply(structure.lattice.matrix.copy())
    return {
        "rotated": Structure(turned, species, coords),
        "mirrored": Structure(structure.lattice, species, -coords),
        "translated": Structure(structure.lattice, species, coords + 3 * rng.random(3)),
        "reordered": Structure.from_sites([structure[i] for i in rng.permutation(len(structure))]),
        "supercell": structure * [[2, 0, 0], [1, 3, 0], [0, 0, 1]],
        "primitive": structure.get_primitive_structure(),
    }


def material(structure):
    crystal = Crystal(
        structure.lattice.matrix, np.array(structure.atomic_numbers), structure.frac_coords
    )
    return Material(crystal.composition, crystal=crystal)


def test_three_models_take_structures():
    assert set(MODELS) == {"structure", "hybrid", "cnn-ofm"}


@pytest.mark.parametrize("name", CRYSTALS)
@pytest.mark.parametrize("model", MODELS)
def test_one_crystal_has_one_energy(models, model, name):
    (alone,) = models[model].estimate([material(CRYSTALS[name])]).energies
    structures = rewritings(CRYSTALS[name])
    expected = dict.fromkeys(structures, pytest.approx(alone, abs=TOLERANCE))

    batch = models[model].estimate([*map(material, [*structures.values(), rutile()])])
    assert dict(zip(structures, batch.energies, strict=False)) == expected

    requests = [{"cif": p1_cif(structure), "model": model} for structure in structures.values()]
    results = Predictor().predict_formation_energy_batch(requests)
    assert {
        k: r.formation_energy_per_atom for k, r in zip(structures, results, strict=True)
    } == expected


@pytest.mark.parametrize("model", MODELS)
def test_caesium_is_near_zero(models, model):
    estimates = models[model].estimate([material(CRYSTALS["sparse caesium"])])
    assert abs(estimates.energies[0]) < estimates.half_widths()[0] + 0.05
