import numpy as np
import pymatgen.core
import pytest
from matminer.featurizers.composition import ElementProperty

from hullcast.core.composition import Composition
from hullcast.core.elements import SYMBOLS
from hullcast.core.material import Crystal
from hullcast.core.symmetry import SYMMETRY_OF_SPACE_GROUP, UNKNOWN_SYMMETRY
from hullcast.features.composition import element_fractions, symmetry_classes
from hullcast.features.graph import NEIGHBOURS, crystal_graph
from hullcast.features.magpie import magpie
from hullcast.features.orbital_field import ORBITALS, orbital_field_matrices, orbital_vectors
from hullcast.io.formulas.reader import read_formula


def test_element_fractions():
    table = element_fractions([Composition.of({26: 2, 8: 3}), Composition.of({1: 4})])
    assert table[0, [7, 25]] == pytest.approx([0.6, 0.4])
    assert table[1, 0] == 1
    assert np.count_nonzero(table) == 3


@pytest.mark.parametrize(
    ("level", "count"), [("crystal_system", 7), ("point_group", 32), ("space_group", 230)]
)
def test_symmetry_classes_count_from_one(level, count):
    classes = symmetry_classes([UNKNOWN_SYMMETRY, *SYMMETRY_OF_SPACE_GROUP.values()], level)
    assert classes[0] == 0
    assert set(classes[1:]) == set(range(1, count + 1))


@pytest.mark.filterwarnings("ignore:::matminer", "ignore:::pymatgen")
def test_magpie_equals_matminer():
    formulas = [f"{SYMBOLS[z]}2O3" for z in range(1, 95)]
    formulas += ["Fe", "NaCl", "Li0.5CoO2", "CrMnFeCoNi", "YBa2Cu3O6.9"]
    theirs = ElementProperty.from_preset("magpie")
    expected = [theirs.featurize(pymatgen.core.Composition(formula)) for formula in formulas]
    ours = magpie([read_formula(formula)[0] for formula in formulas])
    np.testing.assert_allclose(ours, expected, rtol=1e-12, atol=1e-10)


@pytest.mark.parametrize(
    ("z", "orbitals"),
    [(1, "s1"), (11, "s1"), (26, "s2 d6"), (46, "d10"), (53, "s2 p5 d10"), (92, "s2 d1 f3")],
)
def test_orbital_vectors(z, orbitals):
    assert [ORBITALS[i] for i in np.flatnonzero(orbital_vectors()[z])] == orbitals.split()


def test_every_element_has_an_orbital():
    assert orbital_vectors()[1:].any(axis=1).all()


def test_orbital_field_matrix_of_a_cell_worked_by_hand():
    """Na (s1) and Fe (s2 d6) as in CsCl, a = 4 Å.

    Within 5 Å each atom has 8 unlike neighbours at 2√3 Å and 6 like ones at 4 Å.
    The mean over the two sites halves each sum.
    """
    crystal = Crystal(4 * np.eye(3), np.array([11, 26]), np.array([[0, 0, 0], [0.5] * 3]))
    unlike, like = 8 / (2 * 3**0.5) / 2, 6 / 4 / 2
    s1, s2, d6 = 0, 1, 13
    expected = np.zeros((32, 32))
    expected[s1, s1] = expected[np.ix_([s2, d6], [s2, d6])] = like
    expected[s1, [s2, d6]] = expected[[s2, d6], s1] = unlike
    np.testing.assert_allclose(orbital_field_matrices([crystal])[0], expected, rtol=1e-6)


@pytest.mark.parametrize("edges", [(3, 4, 5), (3, 3, 40), (30, 30, 30)])
def test_the_graph_holds_the_nearest_neighbours(edges):
    coords = np.random.default_rng(0).random((3, 3))
    lattice = pymatgen.core.Lattice.from_parameters(*edges, 80, 95, 105)
    graph = crystal_graph(Crystal(lattice.matrix, np.array([8, 12, 14]), coords))
    everything = pymatgen.core.Structure(lattice, [8, 12, 14], coords).get_all_neighbors(50)
    for row, neighbours in enumerate(everything):
        expected = sorted(neighbour.nn_distance for neighbour in neighbours)[: NEIGHBOURS + 1]
        found = [*np.linalg.norm(graph.vectors[row], axis=1), graph.cutoffs[row]]
        assert found == pytest.approx(expected, rel=1e-5)
