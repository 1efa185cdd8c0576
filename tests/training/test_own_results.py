"""From a user's CSV and CIFs to a served model."""

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from pymatgen.core import Structure

from hullcast.core.errors import InputError, SetupError
from hullcast.runtime import open_app
from support.environment import shared
from support.structures import POSCAR, ROCK_SALT, cif, p1_cif
from support.training import LIBRARY_WARNINGS, hullcast_train, made_of

# isort: split
from hullcast_training.data import PHASES_FILE, REFERENCES_FILE, STRUCTURES_FILE, read_source

pytestmark = LIBRARY_WARNINGS


@pytest.fixture
def imported(tmp_path):
    (tmp_path / "known.csv").write_text("formula,energy\nNaCl,-2.10\nCsCl,-2.24\n")
    (tmp_path / "salt.cif").write_text(ROCK_SALT)
    (tmp_path / "run1").mkdir()
    (tmp_path / "run1/CONTCAR").write_text(POSCAR)
    mixed = ["Na1 0.5 0 0 0", "K1 0.5 0 0 0", "Cl1 1 0.5 0.5 0.5"]
    (tmp_path / "mixed.cif").write_text(cif("3.6", mixed, columns="label occupancy"))

    def run(table, *options, name="data"):
        (tmp_path / "results.csv").write_bytes(table.encode())
        options = options or ("--references", tmp_path / "known.csv")
        hullcast_train("import", tmp_path / "results.csv", "--data", tmp_path / name, *options)
        return pd.read_parquet(tmp_path / name / PHASES_FILE).set_index(["formula", "space_group"])

    return run


@pytest.mark.parametrize(
    "table",
    [
        "cif,formation_energy_per_atom\nsalt.cif,-2.12\nrun1/CONTCAR,-2.20\n",
        "\ufeffFile name;Formula;Formation energy (eV/atom)\r\nsalt;Na4Cl4;−2,12\r\n"
        "run1\\CONTCAR;CsCl;-2,20\r\n;;\r\n",
        "formula,space_group,cif,energy\nNaCl,,salt.cif,-2.12\nCsCl,Pm-3m,,-2.20\n",
    ],
)
def test_hull_energies_come_from_the_references_and_the_table(imported, tmp_path, table):
    phases = imported(table)
    assert phases.energy_above_hull.to_dict() == pytest.approx(
        {("NaCl", 225): 0, ("CsCl", 221): 0.04}
    )
    stable = pd.read_csv(tmp_path / "data" / REFERENCES_FILE, index_col="formula")
    assert stable.formation_energy_per_atom["NaCl"] == -2.12


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",missing.cif,-2.1", "no readable file 'missing.cif'"),
        ("KCl,salt.cif,-2.1", "holds NaCl, not 'KCl'"),
        (",mixed.cif,-2.1", "partly occupied"),
        ("NaCl,,-2.1", "a formula and a space_group"),
        (",salt.cif,", "no value"),
        (",salt.cif,-27.1", "total energy"),
        (",known.csv,-2.1", "No atom coordinates"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(imported, tmp_path, row, message):
    with pytest.raises(InputError, match=f"1 of 2 rows.*\nRow 3: .*{message}"):
        imported(f"formula,cif,energy\nNaCl,salt.cif,-2.1\n{row}\n")
    assert not (tmp_path / "data").exists()


def test_a_folder_of_cifs_that_no_row_names_is_refused(imported, tmp_path):
    options = ("--cifs", tmp_path, "--references", tmp_path / "known.csv")
    with pytest.raises(InputError, match="Head the column of files"):
        imported("id,formula,space_group,energy\nsalt,NaCl,225,-2.1\n", *options)


def test_another_energy_scale_is_refused(imported):
    with pytest.raises(InputError, match="another energy scale"):
        imported("cif,energy\nsalt.cif,-3.4\n")


def test_a_base_keeps_its_rows_and_splits_and_meets_the_new_hull(imported, tmp_path):
    imported("formula,space_group,energy\nNaCl,221,-2.1\nCsCl,221,-2.24\n", name="base")
    base = pd.read_parquet(tmp_path / "base" / PHASES_FILE)
    base.assign(split="test").to_parquet(tmp_path / "base" / PHASES_FILE)
    joined = imported("cif,energy\nsalt.cif,-2.15\n", "--base", tmp_path / "base")
    expected = {("NaCl", 225): 0, ("NaCl", 221): 0.05, ("CsCl", 221): 0}
    assert joined.energy_above_hull.to_dict() == pytest.approx(expected)
    assert set(joined.split) == {"test"}
    assert "Joined to" in read_source(tmp_path / "data")


def test_too_few_rows_are_refused_before_training(imported, tmp_path):
    imported("cif,energy\nsalt.cif,-2.1\n")
    with pytest.raises(InputError, match="it needs 30"):
        hullcast_train("fit", "structure", "--data", tmp_path / "data", "--models", tmp_path / "m")


def test_a_model_trained_on_own_results_is_served(tmp_path, public_file, monkeypatch, models):
    rows = pd.read_parquet(shared(f"data/{STRUCTURES_FILE}")).query("split == 'train'")
    rows = made_of(rows[rows.atomic_numbers.map(len) <= 12], "Na|K|Li|Mg|Ca|Al|Fe|Ni|Si|Cl|O|S")
    for row in rows.itertuples():
        cell = Structure(
            row.lattice.reshape(3, 3), row.atomic_numbers, row.frac_coords.reshape(-1, 3)
        )
        (tmp_path / f"{row.Index}.cif").write_text(p1_cif(cell))
    rows.formation_energy_per_atom.rename_axis("cif").to_csv(tmp_path / "lab.csv")

    data = ("--data", tmp_path / "data")
    own = (*data, "--models", tmp_path / "models")
    hullcast_train("import", tmp_path / "lab.csv", *data, "--references", public_file)
    hullcast_train("fit", "cnn-magpie", *own, "--epochs", 2, "--checkpoints", tmp_path / "saved")
    monkeypatch.setenv("HULLCAST_MODELS_DIR", str(tmp_path / "models"))
    with pytest.raises(SetupError, match="not calibrated"):
        open_app()
    hullcast_train("calibrate", *own)
    hullcast_train("evaluate", *own)

    with TestClient(open_app()) as client:
        cards = {card["name"]: card for card in client.get("/models").json()["models"]}
        assert "lab.csv" in cards["cnn-magpie"]["data"]["source"]
        assert cards["cnn-magpie"]["version"] != models["cnn-magpie"].card.version
        assert cards["structure"]["version"] == models["structure"].card.version

        def ask(formula):
            return client.post("/predict/ehull", json={"formula": formula, "model": "cnn-magpie"})

        assert ask("MgO").json()["model"]["version"] == cards["cnn-magpie"]["version"]
        assert ask("TiO2").json()["code"] == "unsupported_element"
