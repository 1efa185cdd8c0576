import csv
import io
import json
import os
import subprocess
import sys

import pytest

import hullcast
from support.servers import HULLCAST
from support.structures import POSCAR, ROCK_SALT, read_cif


def test_the_command_python_and_http_give_one_answer(run, client):
    over_http = client.post("/predict/ehull", json={"formula": "Fe2O3", "space_group": 167}).json()
    printed = run("predict", "Fe2O3", "--space-group", "R-3c", "--ehull", "--json").stdout
    assert json.loads(printed) == {"results": [over_http]}
    assert hullcast.predict_ehull("Fe2O3", space_group=167).model_dump(mode="json") == over_http

    over_http = client.post("/screen", json={"system": "Ti-O", "limit": 3, "structures": 1}).json()
    assert (
        json.loads(run("screen", "Ti-O", "--limit", 3, "--structures", 1, "--json").stdout)
        == over_http
    )
    assert hullcast.screen(["Ti", "O"], limit=3, structures=1).model_dump(mode="json") == over_http


def test_a_table_for_the_good_inputs_and_a_message_for_each_bad_one(run):
    result = run("predict", "NaN", "tio2", "missing.cif")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[2].startswith("NaN ")
    assert "Did you mean TiO2?" in result.stderr
    assert "missing.cif: The file can't be opened" in result.stderr


def test_a_folder_is_searched_unless_its_bare_name_is_a_formula(run, tmp_path):
    (tmp_path / "MgO/run").mkdir(parents=True)
    for name, text in {
        "a.cif": ROCK_SALT,
        "run/POSCAR": POSCAR,
        "notes.md": "",
        "._a.cif": "\0",
    }.items():
        (tmp_path / "MgO" / name).write_text(text)

    def formulas(argument):
        return [
            r["formula"] for r in json.loads(run("predict", argument, "--json").stdout)["results"]
        ]

    assert formulas("./MgO") == ["NaCl", "CsCl"]
    assert formulas("MgO") == ["MgO"]


def test_users_text_stays_text(run, tmp_path):
    (tmp_path / "=1+1.cif").write_text(ROCK_SALT.replace("data_test", "data_@SUM(1);-2\x1b[2J"))
    (row,) = csv.DictReader(io.StringIO(run("predict", "=1+1.cif", "--csv").stdout))
    assert (row["file"], row["block"]) == ("'=1+1.cif", "'@SUM(1);'-2")
    assert float(row["formation_energy_per_atom"]) < 0
    (tmp_path / "a\x1b[2J.cif").write_text(ROCK_SALT)
    assert "a?[2J.cif" in run("predict", "a\x1b[2J.cif").stdout
    assert "\x1b" not in run("predict", "a\x1b[2J.cif", "--csv").stdout


def test_relax_writes_a_file_for_each_cell_and_replaces_none(run, tmp_path):
    for name, text in {
        "a/POSCAR": POSCAR,
        "a/salt.cif": ROCK_SALT,
        "b/salt.cif": ROCK_SALT.replace("Na1", "K1"),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for _ in range(2):
        result = run("relax", "a", "b/salt.cif", "missing.cif", "--out", "new/cells")
        assert (result.exit_code, result.stdout.count("225, volume")) == (1, 2)
        written = {
            path.name: read_cif(path.read_text()) for path in (tmp_path / "new/cells").iterdir()
        }
        formulas = {name: cell.material.composition.formula for name, cell in written.items()}
        assert formulas == {"a-POSCAR.cif": "CsCl", "salt.cif": "NaCl", "salt-2.cif": "KCl"}

    run("relax", "a/salt.cif", "--out", "a")
    assert (tmp_path / "a/salt.cif").read_text() == ROCK_SALT
    run("relax", "b", "--out", "vasp", "--format", "poscar")
    (again,) = json.loads(run("relax", "vasp/salt.vasp", "--json").stdout)["results"]
    assert (again["formula"], again["relaxation"]["steps"]) == ("KCl", 0)
    assert "relaxation" not in run("predict", "b/salt.cif", "--no-relax", "--json").stdout


def test_the_data_folder_holds_the_default_database(run, oxides_file, tmp_path, monkeypatch):
    monkeypatch.delenv("HULLCAST_DATABASE_URL")
    monkeypatch.setenv("HULLCAST_DATA_DIR", str(tmp_path / "data"))
    run("references", "import", oxides_file)
    assert (tmp_path / "data/hullcast.db").is_file()


def test_references_and_a_diagram(run, oxides_file, tmp_path):
    assert "no reference sets" in run("references", "list").stdout
    assert (
        "Imported 8 phases as mine"
        in run("references", "import", oxides_file, "--name", "mine").stdout
    )
    assert run("references", "list").stdout.splitlines()[2].startswith("mine ")
    screened = run(
        "screen", "Mn-Ni-O", "--max-subscript", 3, "--structures", 0, "--diagram", "phases.png"
    )
    assert "itself, a known stable phase" in screened.stdout
    assert (tmp_path / "phases.png").read_bytes()[1:4] == b"PNG"
    run("references", "remove", "mine")
    assert "no reference sets" in run("references", "list").stdout


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("HULLCAST_DEVICE", "tpu"),
        ("HULLCAST_REDIS_URL", "6379"),
        ("HULLCAST_DATABASE_URL", "my.db"),
        ("HULLCAST_DATABASE_URL", "sqlite://"),
    ],
)
def test_a_bad_setting_stops_the_server_with_one_line(setting, value):
    env = os.environ | {setting: value}
    run = subprocess.run(
        [*HULLCAST, "serve", "--port", "0"], env=env, capture_output=True, text=True, timeout=60
    )
    assert run.returncode == 1
    assert [line.startswith(f"Error: {setting}") for line in run.stderr.splitlines()] == [True]


def test_the_library_loads_no_tensorflow_and_turns_telemetry_off():
    program = (
        "import os, sys, hullcast; hullcast.predict_ehull('MgO');"
        "print('tensorflow' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout.split(), run.stderr) == (["False", "1"], "")


def test_predict_sorts_names_files_in_warnings_and_gives_their_codes(run, tmp_path, oxides_file):
    run("references", "import", oxides_file)
    (tmp_path / "cube.vasp").write_text(POSCAR.replace("Cs Cl", "Mn O").replace("4.2", "2.8"))
    (tmp_path / "list.csv").write_text("formula\nMn7O\nXx\nNiO\nNaCI\n")
    table = run("predict", "list.csv", "--ehull", "--sort", "--csv").stdout
    rows = {row["formula"]: row for row in csv.DictReader(io.StringIO(table))}
    assert list(rows)[::3] == ["NiO", "Xx"]
    assert "possible_typo" in rows["NaCI"]["warning_codes"].split()
    printed = run("predict", "list.csv", "cube.vasp", "--ehull")
    assert "NaCI in list.csv, row 5: " in printed.stderr
    assert " the best known MnO " in printed.stdout.splitlines()[-1]


def test_a_prediction_that_comes_back_in_a_table_is_no_exact_energy(run, tmp_path):
    printed = run("predict", "MnNiO2", "Mn2NiO4", "--ehull", "--csv").stdout
    first, second = csv.DictReader(io.StringIO(printed))
    table = tmp_path / "results.csv"
    table.write_text(printed.replace(second["formation_energy_per_atom"], "-1.85"))

    again, computed = hullcast.predict_ehull_batch(table).to_dataframe().to_dict("records")
    assert (again["energy_source"], computed["energy_source"]) == ("predicted", "given")
    assert again["probability_stable"] == pytest.approx(float(first["probability_stable"]))
    assert computed["formation_energy_per_atom"] == -1.85
    with pytest.raises(hullcast.InputError, match="Row 2: Its energy is one of hullcast's"):
        run("references", "import", table)

    frame = hullcast.predict_ehull_batch(["MnNiO2"]).to_dataframe()
    assert hullcast.predict_ehull_batch(frame)[0].energy_source == "predicted"
    with pytest.raises(hullcast.InputError, match="one of hullcast's predictions"):
        hullcast.Predictor(references=frame)
