"""Accuracy floors on the test split, over HTTP."""

import numpy as np
import pandas as pd
import pytest
from pymatgen.core import Composition, Structure

from support.environment import shared
from support.structures import p1_cif


def supported_test_rows(table):
    return table[(table.split == "test") & ~table.formula.str.contains("He|Ne|Ar|Kr")]


@pytest.fixture(scope="module")
def rows(phases):
    return supported_test_rows(phases)


def ask(client, route, materials):
    results = client.post(f"/predict/{route}/batch", json={"materials": materials}).json()[
        "results"
    ]
    answers = pd.DataFrame(results)
    assert "error" not in answers, answers.error.dropna().tolist()
    return answers


def with_groups(rows, *columns, **fields):
    return [row | fields for row in rows[["formula", "space_group", *columns]].to_dict("records")]


def mae(answers, rows, column="formation_energy_per_atom"):
    return np.abs(answers[column].to_numpy() - rows[column].to_numpy()).mean()


def coverage(answers, rows):
    low, high = np.array(answers.formation_energy_interval.tolist()).T
    return rows.formation_energy_per_atom.between(low, high).mean()


def check_coverage(answers, rows):
    low, high = np.array(answers.formation_energy_interval.tolist()).T
    is_covered = rows.formation_energy_per_atom.between(low, high)
    assert 0.87 <= is_covered.mean() <= 0.93
    elements = rows.formula.map(lambda formula: Composition(formula).elements)
    for family in (
        lambda members: any(e.symbol == "O" for e in members),
        lambda members: all(e.is_metal for e in members),
        lambda members: any(e.is_halogen for e in members),
        lambda members: len(members) >= 5,
    ):
        assert is_covered[elements.map(family)].mean() >= 0.83


def test_formula_and_space_group(client, rows):
    answers = ask(client, "ehull", with_groups(rows))
    assert mae(answers, rows) <= 0.052
    assert mae(answers, rows, "energy_above_hull") <= 0.048
    check_coverage(answers, rows)
    is_stable = rows.energy_above_hull.to_numpy() <= 0.025
    for low in (0, 0.25, 0.5, 0.75):
        in_bin = answers.probability_stable.between(low, low + 0.25).to_numpy()
        # The chances allow for a screen's proposals, so on computed compounds they may run low.
        shortfall = is_stable[in_bin].mean() - answers.probability_stable[in_bin].mean()
        assert -0.03 <= shortfall <= 0.12


def test_formula_alone(client, rows):
    lowest = rows.sort_values("formation_energy_per_atom").drop_duplicates("formula")
    answers = ask(client, "formation-energy", lowest.formula.tolist())
    assert mae(answers, lowest) <= 0.082
    check_coverage(answers, lowest)


def test_the_papers_dense_networks(client, rows, models):
    rows = rows[rows.space_group.isin(models["dnn-space-group"].card.data.space_group_rows)]
    predicted = ask(client, "ehull", with_groups(rows, model="dnn-ehull"))
    given = ask(client, "ehull", with_groups(rows, "formation_energy_per_atom", model="dnn-ehull"))
    assert {model["name"] for model in predicted.model} == {"dnn-space-group"}
    assert mae(predicted, rows) <= 0.085
    assert mae(predicted, rows, "energy_above_hull") <= 0.068
    assert mae(given, rows, "energy_above_hull") <= 0.031


@pytest.fixture(scope="module")
def cells():
    return supported_test_rows(pd.read_parquet(shared("data/mp-structures.parquet")))


def cifs_of(rows):
    return [
        p1_cif(
            Structure(row.lattice.reshape(3, 3), row.atomic_numbers, row.frac_coords.reshape(-1, 3))
        )
        for row in rows.itertuples()
    ]


# One bromide is off by 0.29, which makes 0.005 of that family's error.
@pytest.mark.parametrize(("family", "most_mae"), [("Br", 0.013), ("I", 0.012), ("Co O", 0.012)])
def test_the_potential_is_on_the_hulls_scale(client, cells, family, most_mae):
    rows = cells[cells.energy_above_hull <= 0.02]
    rows = rows[[set(family.split()) <= Composition(f).chemical_system_set for f in rows.formula]]
    answers = ask(client, "formation-energy", [{"cif": text} for text in cifs_of(rows)])
    assert mae(answers, rows) <= most_mae


def test_structures(client, cells):
    rows, cifs = cells, cifs_of(cells)
    answers = ask(client, "ehull", [{"cif": text, "model": "structure"} for text in cifs])
    assert mae(answers, rows) <= 0.025
    assert mae(answers, rows, "energy_above_hull") <= 0.030
    check_coverage(answers, rows)
    hybrid = ask(client, "formation-energy", [{"cif": text, "model": "hybrid"} for text in cifs])
    assert mae(hybrid, rows) <= 0.090

    # Relaxing them all would take minutes.
    relaxed, sample = ask(client, "ehull", [{"cif": text} for text in cifs[::6]]), rows[::6]
    assert mae(relaxed, sample) <= 0.023  # this sample is a little harder than the whole
    as_given = ask(
        client, "formation-energy", [{"cif": text, "relax": False} for text in cifs[::6]]
    )
    assert mae(as_given, sample) <= 0.015
    assert coverage(relaxed, sample) >= 0.86


@pytest.mark.parametrize("model", ["potential", "nequix-oam"])
def test_new_compounds_from_unrelaxed_cells(public_predictor, model):
    rows = pd.read_parquet(shared("data/wbm.parquet")).query("split == 'test'").reset_index()
    starts = [
        Structure(
            r.start_lattice.reshape(3, 3),
            r.start_atomic_numbers,
            r.start_frac_coords.reshape(-1, 3),
        )
        for r in rows.itertuples()
    ]
    answers = pd.DataFrame(map(dict, public_predictor.predict_ehull_batch(starts, model=model)))
    is_random = rows["sample"] == "random"
    assert mae(answers, rows) <= 0.020
    assert mae(answers[is_random], rows[is_random]) <= 0.027
    assert 0.87 <= coverage(answers, rows) <= 0.93

    exact = public_predictor.predict_ehull_batch(rows[["formula", "formation_energy_per_atom"]])
    truth = exact.to_dataframe().hull_distance
    is_on_hull, is_called_so = truth <= 0, answers.hull_distance <= 0
    assert 2 * sum(is_on_hull & is_called_so) / (sum(is_on_hull) + sum(is_called_so)) >= 0.82
    is_confident = answers.probability_stable > 0.9
    assert is_confident.sum() >= 50
    assert (truth[is_confident] <= 0.025).mean() >= 0.9


def test_dft_energies_give_back_the_dft_hull_distances(public_client, rows):
    answers = ask(public_client, "ehull", with_groups(rows, "formation_energy_per_atom"))
    assert set(answers.hull_method) == {"convex-hull"}
    differs = np.abs(answers.energy_above_hull.to_numpy() - rows.energy_above_hull) > 1e-4
    is_flagged = answers.warnings.map(lambda ws: "suspect_reference" in [w["code"] for w in ws])
    assert is_flagged[differs.to_numpy()].all()
    assert is_flagged.mean() < 0.01
