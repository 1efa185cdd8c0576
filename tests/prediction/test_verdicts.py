"""One judge: DFT comes first, artefacts get no verdict, and every route agrees."""

import numpy as np
import pandas as pd
import pytest
from ase.build import bulk

import hullcast
from hullcast.thermo.stability import FAVOURABLE
from support.environment import shared
from support.structures import codes, structure_of


@pytest.mark.parametrize(
    ("formula", "verdict", "distance"),
    [
        ("Li10GeP2S12", "nearly_stable", 0.019),
        ("Fe3O4", "stable", 0),
        ("Li6PS5Cl", "unstable", 0.082),
    ],
)
def test_a_computed_formula_gets_dfts_verdict(fetched, formula, verdict, distance):
    answer = fetched.predict_ehull(formula)
    assert (answer.verdict, answer.energy_source) == (verdict, "computed")
    assert answer.hull_distance == pytest.approx(distance, abs=1e-3)
    assert fetched.predict_ehull(formula, model="composition").energy_source == "predicted"


def test_no_verdict_contradicts_the_list(fetched, phases):
    lowest = phases.sort_values("energy_above_hull").drop_duplicates("formula")
    lowest = lowest[~lowest.formula.str.contains("He|Ne|Ar|Kr")].sample(2000, random_state=0)
    answers = fetched.predict_ehull_batch(lowest.formula, progress=False)
    doubted = [answer for answer in answers if answer.energy_source == "predicted"]
    assert all("suspect_reference" in codes(answer) for answer in doubted)
    assert {answer.energy_source for answer in answers} >= {"reference", "computed"}
    distances = [answer.energy_above_hull for answer in answers]
    assert np.isclose(distances, lowest.energy_above_hull, atol=1e-3).mean() > 0.995
    # The list's distances near a suspect row count from that row, so they may be contradicted.
    pairs = zip(answers, lowest.energy_above_hull, strict=True)
    sound = [(a.verdict, listed) for a, listed in pairs if "suspect_reference" not in codes(a)]
    assert len(sound) > 1950
    for verdict, listed in sound:
        assert verdict in (("stable", "nearly_stable") if listed <= 0.025 else ("unstable",))
        assert (verdict == "stable") == (listed <= 1e-6)


def test_a_reaction_uses_the_computed_energy(fetched):
    reactant, _ = fetched.react("Li6PS5Cl", "Li").reactants
    assert reactant.hull_distance == pytest.approx(0.082, abs=1e-3)
    # That one is moved down to the hull, so only a stable one's own energy shows in a reaction.
    found = fetched.react("Fe3O4", "Li")
    assert found.reactants[0].energy_source == "computed"
    assert found.reactions[0].equation == "Fe3O4 + 8 Li -> 4 Li2O + 3 Fe"
    before, after = (fetched.predict_ehull(f).formation_energy_per_atom for f in ("Fe3O4", "Li2O"))
    assert found.reaction_energy == pytest.approx((12 * after - 7 * before) / 15, abs=1e-5)


@pytest.mark.parametrize(
    ("formula", "space_group"),
    [("Fe2O3", 167), ("Fe3O4", 227), ("NiO", 225), ("CoO", 216), ("LiCoO2", 166)],
)
def test_a_stable_magnetic_oxides_cell_is_not_called_unstable(fetched, formula, space_group):
    found = fetched.predict_structures(formula, space_group=space_group, limit=1).structures
    answer = fetched.predict_ehull(cif=found[0].cif)
    assert answer.verdict == found[0].verdict in ("likely_stable", "uncertain")
    if formula == "LiCoO2":
        assert fetched.stability_window(answer, "Li").window


def test_intervals_cover_magnetic_oxides(public_predictor):
    rows = pd.read_parquet(shared("data/mp-structures.parquet"))
    rows = rows[(rows.split == "test") & (rows.energy_above_hull == 0)]
    is_oxide = rows.atomic_numbers.map(lambda z: 8 in z and bool({25, 26, 27, 28} & {*z}))
    rows = rows[is_oxide & (rows.atomic_numbers.map(len) <= 40)]
    answers = public_predictor.predict_formation_energy_batch(map(structure_of, rows.itertuples()))
    low, high = np.array([answer.formation_energy_interval for answer in answers]).T
    assert len(rows) >= 30
    assert rows.formation_energy_per_atom.between(low, high).mean() >= 0.85


def test_a_dropped_row_is_no_discovery(public_predictor):
    found = public_predictor.screen("Mg-Cr-O", max_subscript=4, in_references=False, structures=0)
    assert "MgCr2O4" not in [candidate.formula for candidate in found.candidates]


@pytest.mark.parametrize("formula", ["NaSbS9", "TiS12", "Na2Se9", "AlI7", "LiCl4", "Ni7O", "Mn7O"])
def test_uncharged_atoms_earn_no_verdict_by_any_route(public_predictor, formula):
    found = public_predictor.predict_structures(formula, limit=1, effort="library")
    again = public_predictor.predict_ehull(cif=found.structures[0].cif)
    assert (again.verdict, again.probability_stable) == ("withheld", None)
    assert "trapped_molecules" in codes(again)
    assert found.structures[0].verdict == "withheld"
    assert (public_predictor.predict_ehull(formula).probability_stable or 0) < 0.35
    assert public_predictor.relax(found.structures[0].poscar).verdict == "withheld"
    assert found.verdict not in FAVOURABLE


@pytest.mark.parametrize("formula", ["NaN3", "CsI3", "BaN3Cl"])
def test_real_azides_and_polyiodides_are_answered_by_dft(public_predictor, formula):
    assert public_predictor.predict_ehull(formula).verdict == "stable"


def test_structures_that_are_sent_back_keep_their_verdicts(public_predictor):
    found = [
        s for f in ("CaTiO3", "KScS2") for s in public_predictor.predict_structures(f).structures
    ]
    candidates = public_predictor.screen("Rb-Y-Se", structures=4).candidates
    found += [candidate.structure for candidate in candidates if candidate.structure]
    together = public_predictor.relax_batch([structure.poscar for structure in found])
    for structure, in_batch in zip(found, together, strict=True):
        for again in (in_batch, public_predictor.predict_ehull(cif=structure.cif)):
            assert again.verdict == structure.verdict
            assert again.hull_distance == pytest.approx(structure.hull_distance, abs=0.002)


def test_a_screens_rows_never_mix_a_cells_energy_with_a_formulas_chance(fetched):
    rows = fetched.screen("La-Ni-O").candidates
    assert {row.basis for row in rows if row.searched} == {"structure", "formula"}
    for row in rows:
        assert row.hull_distance < 0.3 or (row.probability_stable or 0) < 0.05
        source = row.structure or fetched.predict_ehull(row.formula)
        assert row.basis == source.basis
        assert row.hull_distance == pytest.approx(source.hull_distance, abs=1e-5)
        if row.searched and not row.structure:  # a search that finds nothing lowers the chance
            assert row.probability_stable < source.probability_stable
        else:
            assert row.probability_stable == pytest.approx(source.probability_stable, abs=1e-4)


def test_a_screen_finds_no_false_salt(public_predictor):
    for formula in ("NaBr", "CsI"):
        best = public_predictor.predict_structures(formula, limit=1).structures[0]
        assert abs(best.hull_distance) < 0.012
    caesium = public_predictor.relax(bulk("Cs"))
    assert abs(caesium.formation_energy_per_atom) < 0.05
    # Mixed alkali bromides lie above the hull of the plain salts.
    candidates = public_predictor.screen("K-Na-Br", structures=3).candidates
    assert "KNaBr2" in [row.formula for row in candidates if row.structure]
    assert all(row.hull_distance > 0 for row in candidates if row.structure)


def test_the_learned_hull_says_on_or_below():
    (notice,) = hullcast.Predictor().predict_ehull("KScS2").warnings
    assert "on or below" in notice.message


def test_known_phases_leave_room_for_searched_candidates(public_predictor):
    found = public_predictor.screen("Li-Mn-O", include_subsystems=True, limit=6, structures=3)
    assert sum(candidate.searched for candidate in found.candidates) >= 3


def test_a_stable_phase_says_how_far_below_its_competitors_it_lies():
    predictor = hullcast.Predictor(references={"MgO": -3.05, "Al2O3": -3.43, "MgAl2O4": -3.37})
    margin = predictor.predict_ehull("MgAl2O4").stability_margin
    assert margin == pytest.approx(3.37 - (2 * 3.05 + 5 * 3.43) / 7, abs=1e-5)


def test_a_structure_may_hold_ytterbium(public_predictor):
    answer = public_predictor.relax(bulk("YbO", "rocksalt", a=4.8))
    known = answer.reference.formation_energy_per_atom
    assert answer.formation_energy_per_atom == pytest.approx(known, abs=0.04)
