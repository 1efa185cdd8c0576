"""What DFT has found already: the list of computed phases, and the public table's suspect rows."""

import gzip
import hashlib
import json
import shutil

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import hullcast
from hullcast.server.application import create_app
from hullcast.storage.imports import fetch_computed, import_references, remove_references
from hullcast.thermo import computed_phases, public_phases
from support.servers import file_server

# Made up, in the published form.
LIST = {
    "Li2O2": [[0.3, ["P4/mmm", 123]], [0.0, ["P6_3/mmc", 194]]],
    "MnNiO2": [[0.04, ["R-3m", 166]]],
    "NiO": [[0.0, ["Fm-3m", 225]], [0.9, ["Pm-3m", 221]], [None, ["P1", 1]]],
    "Mn(NiO2)2": [[0.02, ["Imma", 74]]],
    "YbO": [[0.0, ["Fm-3m", 225]]],
}


@pytest.fixture
def list_file(tmp_path):
    path = tmp_path / "mp_struct_info.json.gz"
    path.write_bytes(gzip.compress(json.dumps(LIST).encode()))
    return path


def ask(client, route="ehull", **body):
    return client.post(f"/predict/{route}", json=body).json()


def codes(answer):
    return {warning["code"] for warning in answer["warnings"]}


def test_computed_is_null_then_the_lowest_first_then_null(client, backend, list_file):
    assert ask(client, formula="LiO")["computed"] is None
    assert import_references(backend, list_file).stored.phases == 8
    phases = ask(client, formula="LiO")["computed"]
    assert [(p["space_group"], p["energy_above_hull"]) for p in phases] == [(194, 0.0), (123, 0.3)]
    assert ask(client, formula="Li2O")["computed"] == ask(client, formula="LiO12")["computed"] == []
    remove_references(backend, "computed-phases")
    assert ask(client, formula="LiO")["computed"] is None


def test_the_list_is_stored_in_either_database(make_backend, database_url, list_file):
    import_references(make_backend(url=database_url), list_file)
    assert len(make_backend(url=database_url).references.load().computed) == 8


def test_fetch_takes_only_the_pinned_file(backend, list_file, monkeypatch):
    with file_server(list_file.parent) as url:
        with pytest.raises(hullcast.SetupError, match="checksum"):
            fetch_computed(backend, f"{url}/{list_file.name}")
        monkeypatch.setattr(
            computed_phases, "SHA256", hashlib.sha256(list_file.read_bytes()).hexdigest()
        )
        assert fetch_computed(backend, f"{url}/{list_file.name}").stored.phases == 8


@pytest.mark.parametrize("text", ['{"NiO": [[0.0, 225]]}', '{"Xx": []}', "{}", '{"NiO": [['])
def test_a_bad_list_leaves_the_old_one(backend, list_file, tmp_path, text):
    import_references(backend, list_file)
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(hullcast.InputError):
        import_references(backend, tmp_path / "bad.json")
    assert [stored.phases for stored in backend.references.lists()] == [8]


@pytest.mark.parametrize("route", ["formation-energy", "ehull"])
def test_dfts_value_stands_beside_the_prediction(client, backend, oxides_file, list_file, route):
    import_references(backend, oxides_file, name="materials-project")
    import_references(backend, list_file)
    lowest = ask(client, route, formula="NiO")
    known = lowest["reference"]["formation_energy_per_atom"]
    assert lowest["dft_formation_energy_per_atom"] == known
    high = ask(client, route, formula="NiO", space_group=221)
    assert high["dft_formation_energy_per_atom"] == pytest.approx(known + 0.9, abs=1e-4)
    if route == "ehull":
        assert (high["energy_source"], high["hull_distance"]) == ("computed", pytest.approx(0.9))
        high = ask(client, route, formula="NiO", space_group=221, model="composition")
    low, top = high["formation_energy_interval"]
    assert ("differs_from_dft" in codes(high)) == (not low <= known + 0.9 <= top)

    assert (
        ask(client, route, formula="NiO", space_group=62)["dft_formation_energy_per_atom"] is None
    )


def test_an_interval_that_excludes_dft_says_so():
    answer = hullcast.Predictor(references={"TiO2": -3.9}).predict_formation_energy("TiO2")
    assert [warning.code for warning in answer.warnings] == ["differs_from_dft"]


def test_a_screen_can_keep_to_what_was_never_computed(oxides_client, backend, list_file):
    body = {"system": "Mn-Ni-O", "max_subscript": 4, "structures": 0, "limit": 100}
    for route, asked in (("/screen", body), ("/jobs/screen", {"elements": ["Mn", "O"]})):
        refusal = oxides_client.post(route, json=asked | {"computed": False}).json()
        assert refusal["code"] == "missing_references"
    import_references(backend, list_file)
    old, new = (
        oxides_client.post("/screen", json=body | {"computed": is_computed}).json()
        for is_computed in (True, False)
    )
    assert {c["formula"] for c in old["candidates"]} == {"MnNiO3", "MnNiO2", "MnNi2O4"}
    assert new["matched"] == new["evaluated"] - 3


def test_suspect_rows_stay_out_of_a_stored_sets_hull_and_answers_say_so(public_client):
    answer = ask(public_client, formula="LaMnO3")
    assert {"La5Mn5O16", "Mn"}.isdisjoint(p["formula"] for p in answer["decomposition"])
    assert "suspect_reference" in codes(answer)
    assert ask(public_client, formula="La5Mn5O16")["energy_source"] == "predicted"
    assert "suspect_reference" not in codes(ask(public_client, formula="La9MnO"))
    reaction = public_client.post("/reaction", json={"reactants": ["La2O3", "Mn2O3"]}).json()
    assert "suspect_reference" in codes(reaction)
    assert len(public_client.app.state.service.backend.references.load().suspects) == 9


def test_a_users_own_result_for_a_suspect_compound_counts(public_file):
    energy = pd.read_csv(public_file, index_col="formula_pretty").formation_energy_per_atom[
        "Ce2Te5"
    ]
    own = hullcast.Predictor(references={"Ce2Te5": energy + 0.01}, same_scale=True)
    assert own.predict_ehull("Ce2Te5").energy_source == "reference"


def test_a_first_fetch_goes_on_where_it_stopped_while_the_service_runs(
    run, make_backend, oxides_file, list_file, tmp_path, monkeypatch
):
    for module, file in ((public_phases, oxides_file), (computed_phases, list_file)):
        monkeypatch.setattr(module, "SHA256", hashlib.sha256(file.read_bytes()).hexdigest())
    shutil.copy(oxides_file, tmp_path)
    backend = make_backend(url=f"sqlite:///{tmp_path}/.hullcast.db")
    with TestClient(create_app(backend)) as client, file_server(tmp_path) as url:
        fetch = "references", "fetch", "--if-empty", "--url", f"{url}/{oxides_file.name}"
        with pytest.raises(hullcast.SetupError):
            run(*fetch, "--computed-url", f"{url}/missing")
        assert ask(client, formula="NiO")["computed"] is None
        run(*fetch, "--computed-url", f"{url}/{list_file.name}")
        assert ask(client, formula="MnNiO2")["energy_source"] == "computed"
