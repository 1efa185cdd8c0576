import numpy as np
import pytest
from pymatgen.core import Composition, Structure
from pymatgen.entries.compatibility import MaterialsProject2020Compatibility
from pymatgen.entries.computed_entries import ComputedStructureEntry

from hullcast.core.batch import CrystalBatch
from hullcast.core.space_group import symmetrized
from hullcast.io.formulas.reader import read_formula
from hullcast.thermo.mp2020 import formula_correction, mp2020_corrections
from hullcast_training.data import read_structures
from support.environment import shared

HUBBARD_U = {
    "V": 3.25,
    "Cr": 3.7,
    "Mn": 3.9,
    "Fe": 5.3,
    "Co": 3.32,
    "Ni": 6.2,
    "Mo": 4.38,
    "W": 6.2,
}


def pymatgens_correction(crystal):
    structure = Structure(crystal.lattice, crystal.numbers, crystal.frac_coords)
    elements = sorted(structure.composition, key=lambda element: element.X)
    has_u = elements[-1].symbol in ("O", "F")
    hubbards = {e.symbol: HUBBARD_U[e.symbol] for e in elements if has_u and e.symbol in HUBBARD_U}
    parameters = {"hubbards": hubbards, "run_type": "GGA+U" if hubbards else "GGA"}
    entry = ComputedStructureEntry(structure, 0.0, parameters=parameters)
    adjustments = MaterialsProject2020Compatibility(check_potcar=False).get_adjustments(entry)
    return sum(adjustment.value for adjustment in adjustments) / len(structure)


@pytest.mark.filterwarnings("ignore")
def test_the_corrections_are_pymatgens():
    crystals = [m.crystal for m in read_structures(shared("data"), "validation")]
    crystals = [crystal for crystal in crystals if len(crystal.numbers) <= 24][::10]
    ours = mp2020_corrections(CrystalBatch.of(map(symmetrized, crystals)))
    theirs = list(map(pymatgens_correction, crystals))
    assert np.count_nonzero(theirs) > 100
    is_same = np.isclose(ours, theirs, atol=1e-6)
    # pymatgen tells sulfides from sulfates by a Voronoi analysis, and hullcast by distances.
    assert is_same.mean() >= 0.99


@pytest.mark.parametrize(
    ("formula", "oxide_type", "total"),
    [
        ("Li2O", None, -0.687),
        ("Li2O2", None, 2 * -0.465),
        ("KO2", None, 2 * -0.161),
        ("KO3", None, 0),
        ("TiO3", "peroxide", 3 * -0.465),
        ("NaOH", "hydroxide", -0.687),
        ("ZnS", None, -0.503),
        ("La2O2S", None, 2 * -0.687 - 0.503),
        ("BaSO4", None, 4 * -0.687),
        ("O2", None, 0),
    ],
)
def test_a_formula_stands_in_for_a_missing_cell(formula, oxide_type, total):
    correction = formula_correction(read_formula(formula)[0], oxide_type)
    assert correction * Composition(formula).num_atoms == pytest.approx(total)
