from fractions import Fraction

import pymatgen.core
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymatgen.analysis.phase_diagram import PDEntry, PhaseDiagram

from hullcast.core.composition import Composition
from hullcast.thermo.hull import Hull, Phase

ELEMENTS = [3, 8, 15, 26, 70, 92]


def in_pymatgen(composition):
    return pymatgen.core.Composition(composition.fractions_by_symbol)


@st.composite
def systems(draw):
    elements = st.sampled_from(ELEMENTS[: draw(st.integers(1, len(ELEMENTS)))])
    whole = st.dictionaries(elements, st.integers(1, 6), min_size=1).map(Composition.of)
    decimals = st.integers(1, 3000).map(lambda n: Fraction(n, 1000))
    fractional = st.dictionaries(elements, decimals, min_size=1).map(Composition.of)
    # Coarse energies put many phases exactly on tie lines, which is the hard case.
    energies = st.integers(-30, 5).map(lambda n: n / 10) | st.integers(-3000, 500).map(
        lambda n: n / 1000
    )
    phases = draw(st.lists(st.tuples(whole, energies).map(lambda pair: Phase(*pair)), max_size=25))
    phases = [phase for phase in phases if len(phase.composition.numbers) > 1]
    return phases, draw(st.lists(whole | fractional, min_size=1, max_size=6))


@settings(max_examples=200)
@given(systems())
def test_agrees_with_pymatgen(system):
    phases, targets = system
    entries = [PDEntry(in_pymatgen(p.composition), p.formation_energy) for p in phases]
    entries += [PDEntry(in_pymatgen(Composition.of({z: 1})), 0) for z in ELEMENTS]
    diagram = PhaseDiagram(entries)
    for target, point in zip(targets, Hull(phases).at(targets), strict=True):
        expected = diagram.get_hull_energy_per_atom(in_pymatgen(target))
        assert point.energy == pytest.approx(expected, abs=1e-6)
        mixed = sum(
            (in_pymatgen(p.composition) * s for p, s in point.products), pymatgen.core.Composition()
        )
        assert mixed.as_dict() == pytest.approx(target.fractions_by_symbol, abs=1e-6)
        assert sum(p.formation_energy * s for p, s in point.products) == pytest.approx(
            expected, abs=1e-6
        )


def test_twenty_elements():
    oxides = [Phase(Composition.of({z: 1, 8: 1}), -z / 20) for z in range(21, 40)]
    target = Composition.of({**dict.fromkeys(range(21, 40), 1), 8: 19})
    (point,) = Hull(oxides).at([target])
    assert point.energy == pytest.approx(-1.5)
    assert {phase for phase, _ in point.products} == set(oxides)


def test_hiding_a_compounds_own_entry():
    monoxide, dioxide = Composition.of({25: 1, 8: 1}), Composition.of({25: 1, 8: 2})
    table = Hull([Phase(monoxide, -2.0), Phase(dioxide, -1.8)])
    assert table.at([dioxide])[0].energy == pytest.approx(-1.8)
    assert table.at([dioxide], hide_own=True)[0].energy == pytest.approx(-2.0 * 2 / 3)
