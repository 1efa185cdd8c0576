"""The stability function, on plain numbers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hullcast.thermo.stability import ChanceFits, Energies, Hulls, hull_distances

ODDS = ChanceFits({"margin": 2.0}, {"margin": 1.5}, {"margin": 3.0})


def verdict(energy, references, learned, *, half_width=0.0, entry=False, database=False, odds=ODDS):
    def one(value):
        return np.array([value])

    energies = Energies(one(energy), one(half_width), one(1.2 * half_width))
    verdicts = hull_distances(
        energies, Hulls(one(references), one(learned), one(entry), database), odds
    )
    return verdicts._make(column if isinstance(column, dict) else column[0] for column in verdicts)


@pytest.mark.parametrize(("energy", "chance"), [(-2.1, 1), (-1.98, 1), (-1.97, 0)])
def test_an_exact_energy_on_an_exact_hull_is_certain(energy, chance):
    result = verdict(energy, -2.0, -2.03)
    assert result.values == pytest.approx(energy + 2)
    assert (result.chances, result.uses_references) == (chance, True)


@pytest.mark.parametrize("half_width", [0, 0.05])
@pytest.mark.parametrize("entry", [False, True])
@pytest.mark.parametrize("energy", [-1.84, -1.4, -1.39, -1.2])
def test_in_a_gap_everything_comes_from_the_learned_hull(energy, entry, half_width):
    result = verdict(energy, -1.4, -2.04, entry=entry, half_width=half_width)
    alone = verdict(energy, np.nan, -2.04, half_width=half_width)
    assert result[:4] == alone[:4]
    assert result.values == pytest.approx(energy + 2.04)
    assert not result.uses_references
    assert result.chances < 0.1


def test_a_whole_database_outweighs_the_learned_hull_where_it_can():
    known = verdict(-1.4, -1.4, -2.04, entry=True, database=True)
    assert (known.values, known.chances) == (0, 1)
    unstable = verdict(-1.0, -1.4, -2.04, database=True)
    assert (unstable.uses_references, unstable.chances) == (True, 0)
    for energy in (-1.39, -1.8):
        in_a_hole = verdict(energy, -1.4, -2.04, database=True)
        assert not in_a_hole.uses_references
        assert in_a_hole.chances < 0.1


@given(st.floats(-3, 3), st.floats(0.15, 5), st.floats(-20, 20))
def test_a_wide_interval_is_never_confident_whatever_the_calibration(energy, half_width, constant):
    odds = ChanceFits(*[{"constant": constant, "margin": 2.0}] * 3)
    for references in (0.0, np.nan):
        assert verdict(energy, references, 0.0, half_width=half_width, odds=odds).chances < 0.9


@given(st.floats(-1, 1), st.floats(0, 1), st.just(0.0) | st.floats(1e-6, 1))
def test_a_higher_energy_never_has_a_better_chance(energy, rise, half_width):
    low, high = (verdict(e, 0.0, 0.0, half_width=half_width) for e in (energy, energy + rise))
    assert 0 <= high.chances <= low.chances + 1e-12 <= 1 + 1e-12
