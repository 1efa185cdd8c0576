"""Which energy and which hull count, where references are few or a model has no say."""

import pytest
from pymatgen.core import Lattice, Structure

from hullcast import InputError, Predictor


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.fixture(scope="module")
def peroxide_alone():
    return Predictor(references={"MgO2": -1.4})


def test_a_lone_reference_is_not_stable_for_lack_of_rivals(peroxide_alone):
    result = peroxide_alone.predict_ehull("MgO2")
    assert (result.energy_source, result.hull_method) == ("reference", "learned")
    assert result.hull_distance == pytest.approx(0.64, abs=0.03)
    assert result.probability_stable < 0.01
    assert "reference_gap" in codes(result)


def test_its_polymorph_is_no_discovery(peroxide_alone):
    result = peroxide_alone.predict_ehull("MgO2", space_group=205)
    assert result.hull_distance > 0
    assert "reference_gap" in codes(result)


def test_distance_and_probability_come_from_one_hull(peroxide_alone):
    with_gap, learned = (
        predictor.predict_ehull("Mg2O3", formation_energy_per_atom=-1.25)
        for predictor in (peroxide_alone, Predictor())
    )
    assert with_gap.hull_distance == learned.hull_distance > 1
    assert with_gap.probability_stable == learned.probability_stable


def test_an_element_is_stable_whichever_polymorph_is_listed():
    result = Predictor(references={"C": 0.13}).predict_ehull("C")
    assert (result.formation_energy_per_atom, result.hull_distance) == (0, 0)
    assert (result.probability_stable, result.reference.energy_above_hull) == (1, 0.13)


def test_a_disordered_structure_is_not_the_ordered_phase():
    sites = [{"Li": 0.5, "Co": 0.5}, "O"]
    disordered = Structure.from_spacegroup(225, Lattice.cubic(4.1), sites, [[0] * 3, [0.5] * 3])
    predictor = Predictor(references={"LiCoO2": -1.75})
    ordered, result = predictor.predict_ehull_batch(["LiCoO2", disordered])
    assert (ordered.energy_source, ordered.probability_stable) == ("reference", 1)
    assert (result.energy_source, result.basis) == ("predicted", "disordered")
    assert result.hull_distance_interval is not None
    assert result.probability_stable < 0.5


@pytest.mark.parametrize("references", [None, {"MgO": -3.05}])
def test_a_total_energy_given_by_mistake_gets_no_verdict(references):
    result = Predictor(references=references).predict_ehull("MgO", formation_energy_per_atom=-6.3)
    assert "energy_scale" in codes(result)
    assert (result.verdict, result.probability_stable) == ("withheld", None)


def test_what_needs_no_model_may_hold_any_element(public_predictor):
    known = public_predictor.predict_ehull("YbAl2")
    assert (known.energy_source, known.probability_stable, known.warnings) == ("reference", 1, [])
    given = public_predictor.predict_ehull("Yb2O3", formation_energy_per_atom=-2.5)
    hull = sum(phase.fraction * phase.formation_energy_per_atom for phase in given.decomposition)
    assert given.hull_distance == pytest.approx(-2.5 - hull)
    mistaken = public_predictor.predict_ehull("Yb2O3", formation_energy_per_atom=-7.0)
    assert (codes(mistaken), mistaken.probability_stable) == ({"energy_scale"}, None)
    for fields in ({"formula": "Yb7Al2"}, {"formula": "YbAl2", "space_group": 227}):
        with pytest.raises(InputError, match="no training data for Yb"):
            public_predictor.predict_ehull(**fields)
    with pytest.raises(InputError, match="no training data for Yb"):
        Predictor().predict_ehull("Yb2O3", formation_energy_per_atom=-2.5)


def test_a_few_references_that_no_model_can_check_give_no_verdict():
    answer = Predictor(references={"YbO2": -1.0}).predict_ehull("YbO2")
    assert (answer.verdict, "unknown_hull" in codes(answer)) == ("withheld", True)
