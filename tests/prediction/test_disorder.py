"""Structures with partly occupied sites."""

import numpy as np
import pytest

import hullcast
from hullcast.core.neighbours import pairs_within
from support.structures import cif, read_cif


def solid_solution(potassium):
    sites = [f"Na {1 - potassium} 0 0 0", f"K {potassium} 0 0 0", "Cl 1 .5 .5 .5"]
    return cif("5.9", sites, columns="label occupancy", symbol="F m -3 m")


def test_a_solid_solution_lies_a_little_above_its_ends():
    mixed = hullcast.predict_ehull(cif=solid_solution(0.5))
    ends = [hullcast.predict_ehull(cif=solid_solution(share)) for share in (0, 1)]
    assert (mixed.basis, mixed.space_group, mixed.relaxation) == ("disordered", 225, None)
    assert "random orderings" in mixed.warnings[0].message
    mixing = mixed.formation_energy_per_atom - np.mean([e.formation_energy_per_atom for e in ends])
    assert 0.005 < mixing < 0.06


def test_random_lithium_cobalt_oxide_is_not_the_layered_one():
    sites = ["Li .5 0 0 0", "Co .5 0 0 0", "O 1 .5 .5 .5"]
    text = cif("4.0", sites, columns="label occupancy", symbol="F m -3 m")
    random, layered = hullcast.predict_ehull(cif=text), hullcast.predict_ehull("LiCoO2")
    assert random.formation_energy_per_atom > layered.formation_energy_per_atom + 0.05
    assert random.probability_stable < 0.3


@pytest.mark.parametrize(
    ("potassium", "options"),
    [(0.006, {}), (0.5, {"relax": False}), (0.5, {"model": "composition"})],
)
def test_without_orderings_there_is_no_verdict(potassium, options):
    answer = hullcast.predict_ehull(cif=solid_solution(potassium), **options)
    assert answer.basis == "formula"
    assert "only the composition" in answer.warnings[0].message
    assert answer.verdict == "withheld"


def test_orderings_differ_hold_the_composition_and_fill_one_of_a_split_site():
    sites = ["Cs 1 0 0 0", "Cl .25 .55 .5 .5", "Br .25 .55 .5 .5"]
    material = read_cif(cif("4.2", sites, columns="label occupancy", symbol="P -1")).material
    assert len({cell.frac_coords.tobytes() for cell in material.orderings}) == 4
    for cell in material.orderings:
        assert cell.composition == material.composition
        assert cell.volume / len(cell.numbers) == pytest.approx(4.2**3 / 2)
        assert not len(pairs_within(cell, 2.5).site)
