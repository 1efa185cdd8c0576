import pytest
from smact.screening import smact_validity

from hullcast.core.charge import can_be_neutral
from hullcast.discovery.compositions import Candidates
from hullcast.io.formulas.reader import read_formula
from hullcast.io.systems import read_system


@pytest.mark.parametrize("system", ["Li-Fe-O", "Mg-Al-O", "Ni-Al", "Cu-P-S", "Na-N-H", "K-Xe-F"])
def test_agrees_with_smact(system):
    for composition in Candidates(read_system(system), 3, include_subsystems=True):
        expected = smact_validity(composition.formula, mixed_valence=True)
        assert can_be_neutral(composition) == expected, composition.formula


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("Fe3O4", True), ("Mn17Ni3O25", True), ("Ni3Al", True), ("NaCl2", False)],
)
def test_mixed_valence_and_alloys(formula, expected):
    assert can_be_neutral(read_formula(formula)[0]) is expected
