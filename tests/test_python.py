"""The Python calls, as a notebook uses them."""

import doctest
import importlib
import pickle
import pkgutil
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ase import Atoms
from pymatgen.core import Composition, Element, Molecule

import hullcast
from hullcast.models.registry import SHIPPED_MODELS
from hullcast.predictor.default import DEFAULT
from support.structures import ROCK_SALT, rock_salt, rutile

MODULES_WITH_EXAMPLES = [
    module.name
    for module in pkgutil.walk_packages(hullcast.__path__, "hullcast.")
    if ">>> "
    in Path(module.module_finder.find_spec(module.name).origin).read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_the_docstrings_examples_run(name, request, monkeypatch):
    if name == "hullcast.operations.synthesis":  # which needs the public files
        monkeypatch.setattr(
            DEFAULT, "__dict__", {"backend": request.getfixturevalue("fetched_backend")}
        )
    outcome = doctest.testmod(importlib.import_module(name))
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


@pytest.mark.parametrize(
    "call", [hullcast.predict_formation_energy, hullcast.predict_ehull, hullcast.relax]
)
def test_a_structure_may_come_in_any_form(call, tmp_path):
    (path := tmp_path / "salt.cif").write_text(ROCK_SALT)
    charged = rock_salt().add_oxidation_state_by_element({"Na": 1, "Cl": -1})
    expected = call(cif=ROCK_SALT)
    for form in (rock_salt(), charged, rock_salt().to_ase_atoms(), path, str(path), ROCK_SALT):
        result = call(form)
        assert (result.formula, result.space_group, result.basis) == ("NaCl", 225, "structure")
        assert result.formation_energy_per_atom == pytest.approx(
            expected.formation_energy_per_atom, abs=1e-4
        )


@pytest.mark.parametrize(
    ("composition", "formula"),
    [
        (Composition("La0.7Sr0.3MnO3"), "La0.7Sr0.3MnO3"),
        (Composition({"Fe2+": 1, "Fe3+": 2, "O2-": 4}), "Fe3O4"),
    ],
)
def test_a_composition_is_its_formula(composition, formula):
    assert hullcast.predict_ehull(composition) == hullcast.predict_ehull(formula=formula)


def test_a_system_may_come_as_elements_or_an_object():
    systems = ([Element.O, Element.Ti], Composition("TiO2"), rutile(), rutile().to_ase_atoms())
    assert {hullcast.screen(system, max_subscript=1).system for system in systems} == {"Ti-O"}


@pytest.mark.parametrize(
    ("material", "cause"),
    [
        (7, "of the type int"),
        (Molecule(["O"], [[0, 0, 0]]), "of the type Molecule"),
        (Atoms("O", cell=[3, 3, 3]), "not periodic"),
        (Atoms("O", pbc=True), "a cell with a volume"),
        (Atoms("X", cell=[3, 3, 3], pbc=True), "dummy atom"),
        (Atoms("O", [[np.nan, 0, 0]], cell=[3, 3, 3], pbc=True), "finite"),
        (Atoms(cell=[3, 3, 3], pbc=True), "no atoms"),
        ("missing.cif", "can't be opened"),
        (ROCK_SALT + ROCK_SALT.replace("data_test", "data_other"), "several materials"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_is_no_material_gets_a_message_that_says_why(material, cause):
    with pytest.raises(hullcast.InputError, match=cause):
        hullcast.predict_ehull(material)


def test_a_data_frame_keeps_its_index_and_columns_in_failed_rows_too():
    table = pd.DataFrame(
        {
            "id": [11, 12, 13, 14],
            "Formula": ["NaN", "Xx", "MgO", None],
            "space_group": [None, None, 225, None],
            "formation_energy_per_atom": [np.nan, np.nan, -3.0, np.nan],
            "model": list("wxyz"),
        },
        index=list("abcd"),
    )
    answers = hullcast.predict_ehull_batch(table).to_dataframe()
    pd.testing.assert_frame_equal(answers[["id", "Formula"]], table[["id", "Formula"]])
    assert answers.input_model.tolist() == list("wxyz")
    assert answers.error.notna().tolist() == [False, True, False, True]
    assert answers.loc["c", ["space_group", "energy_source"]].tolist() == [225, "given"]
    assert answers.loc["a", ["formula", "model"]].tolist() == ["NaN", "composition"]
    assert answers.hull_distance.dtype == float


def test_a_data_frames_structures_count_before_its_formulas(tmp_path):
    (tmp_path / "salt.cif").write_text(ROCK_SALT)
    for heading, cells in {
        "cell": [rock_salt(), rock_salt().to_ase_atoms()],
        "cif": [ROCK_SALT, str(tmp_path / "salt.cif")],
    }.items():
        table = pd.DataFrame(
            {"formula": ["NaCl"] * 3, heading: pd.Series([*cells, None], dtype=object)}
        )
        answers = hullcast.predict_formation_energy_batch(table).to_dataframe()
        assert answers.basis.tolist() == ["structure", "structure", "formula"]
        assert answers.relaxation_converged.tolist()[:2] == [True, True]


def test_a_data_frame_without_materials_is_refused():
    with pytest.raises(hullcast.InputError, match="column named formula"):
        hullcast.predict_ehull_batch(pd.DataFrame({"Fe": [1], "O": [2]}))


def test_a_sorted_list_of_results_gets_no_stale_index():
    results = hullcast.predict_ehull_batch(pd.DataFrame({"formula": ["NaCl", "MgO"]}, index=[5, 6]))
    results.sort(key=lambda result: result.formula)
    assert results.to_dataframe().index.tolist() == [0, 1]


def test_a_batch_may_be_longer_than_a_request():
    results = hullcast.predict_formation_energy_batch("MgO" for _ in range(10_001))
    assert len(results) == 10_001
    assert hullcast.predict_ehull_batch([]).to_dataframe().empty


def test_a_screen_and_a_single_result_make_tables():
    assert len(hullcast.screen("Ti-O", limit=3).to_dataframe().space_groups) == 3
    assert hullcast.predict_ehull("MgO").to_dataframe().formula.tolist() == ["MgO"]


def test_the_calls_and_their_results_can_go_to_other_processes():
    results = pickle.loads(pickle.dumps(hullcast.predict_ehull_batch))(["MgO", "Xx"])
    assert pickle.loads(pickle.dumps(results)).to_csv() == results.to_csv()


def test_a_predictor_needs_no_database(oxides_file, monkeypatch):
    monkeypatch.setenv("HULLCAST_DATABASE_URL", "not a database")
    table = pd.DataFrame({"formula": ["MgO"], "formation_energy_per_atom": [-3.05]})
    predictor = hullcast.Predictor(references=[oxides_file, table])
    sets = [predictor.predict_ehull(formula).reference.set for formula in ("MnO", "MgO")]
    assert sets == ["manganese_nickel_oxides", "own"]
    assert predictor.screen("Mg-O").candidates[0].in_references
    with pytest.raises(hullcast.InputError, match="total energy"):
        hullcast.Predictor(references={"MgO": -6.3})


def test_a_users_own_structure_model_stays_the_default_for_structures(tmp_path):
    shutil.copytree(SHIPPED_MODELS / "structure", tmp_path / "structure")
    predictor = hullcast.Predictor(tmp_path)
    result = predictor.relax(rock_salt(6.2))
    assert (result.model.name, result.relaxation.converged) == ("structure", True)
    on_relaxed_cell = predictor.predict_ehull(result.cif, relax=False)
    assert result.hull_distance == pytest.approx(on_relaxed_cell.hull_distance, abs=1e-4)
