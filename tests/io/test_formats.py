"""Other programs' files, folders of them, and tables that hold structures."""

import csv
import gzip
import io
import json
import pickle
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import openpyxl
import pandas as pd
import pytest
from pymatgen.core import Composition, Structure

import hullcast
from support.environment import ROOT
from support.structures import POSCAR, ROCK_SALT, codes, rock_salt

FOLDER = ROOT / "tests/data/formats"
EXPECTED = pd.read_csv(FOLDER / "expected.csv").groupby("file")


def upload(client, name, content, route="/predict/ehull/files"):
    return client.post(route, files={"files": (name, content)})


@pytest.mark.parametrize("name", EXPECTED.groups)
def test_each_file_gives_its_structures(client, name):
    rows = EXPECTED.get_group(name)
    results = upload(client, name, (FOLDER / name).read_bytes()).json()["results"]
    if rows.outcome.iloc[0] == "structure-or-refuse" and "error" in results[0]:
        assert results[0]["error"]["code"] == "invalid_structure"
        return
    expected = [Composition(text).reduced_formula for text in rows.composition]
    found = [Composition(result["formula"]).reduced_formula for result in results]
    assert found == expected * (2 if name == "XDATCAR" else 1)
    assert {result["basis"] for result in results} == {"structure"}


def test_a_folder_answers_for_each_file_or_names_it(run):
    printed = run("predict", FOLDER, "--json")
    answer = json.loads(printed.stdout)
    read = {result["source"]["file"] for result in answer["results"]}
    assert read | {*answer["passed_over"]} == set(map(str, FOLDER.iterdir()))
    assert [name.rpartition("/")[2] for name in answer["passed_over"]] == [
        "cifs.tar.gz",
        "poscars.tar.gz",
    ]
    assert "cifs.tar.gz" in printed.stderr


def test_json_is_found_wherever_its_lattice_lies(tmp_path):
    document = {"notes": "x" * 100_000, "structure": rock_salt().as_dict()}
    (tmp_path / "late.json").write_text(json.dumps(document))
    (tmp_path / "settings.json").write_text('{"steps": 3}')
    results = hullcast.predict_ehull_batch(tmp_path)
    assert [result.formula for result in results] == ["NaCl"]
    assert results.passed_over == [str(tmp_path / "settings.json")]


def test_a_trajectory_at_fixed_volume_gives_every_frame(client):
    head, coords = POSCAR.split("Direct\n")
    frames = "".join(f"Direct configuration= {n}\n{coords}" for n in (1, 2, 3))
    results = upload(client, "XDATCAR", head + frames).json()["results"]
    assert [result["source"]["frame"] for result in results] == [1, 2, 3]


def test_velocities_between_joined_poscars_are_no_structure(client):
    first = POSCAR + "\n" + "0.1E-01 0.0E+00 0.0E+00\n" * 2
    results = upload(client, "POSCAR", first + POSCAR.replace("Cs Cl", "Cs Br")).json()["results"]
    assert [result["formula"] for result in results] == ["CsCl", "CsBr"]


@pytest.mark.parametrize("heading", ["relaxed_structure", "structure", "x"])
@pytest.mark.parametrize(
    "form", [lambda s: s.as_dict(), lambda s: s.to(fmt="poscar"), Structure.to_json]
)
@pytest.mark.parametrize("has_formula", [True, False])
def test_a_structure_is_known_by_its_content(client, heading, form, has_formula):
    table = pd.DataFrame(
        {"formula" if has_formula else "id": ["NaCl"], heading: [form(rock_salt())]}
    )
    assert hullcast.predict_ehull_batch(table)[0].basis == "structure"
    (result,) = upload(client, "t.csv", table.to_csv(index=False)).json()["results"]
    assert result["basis"] == "structure"


@pytest.mark.parametrize("heading", ["cif", "relaxed_structure"])
def test_a_first_column_whose_cifs_start_with_a_comment_loses_no_row(client, heading):
    table = pd.DataFrame({heading: [f"# generated\n{ROCK_SALT}", ROCK_SALT], "id": [1, 2]})
    results = upload(client, "cells.csv", table.to_csv(index=False)).json()["results"]
    assert [result["basis"] for result in results] == ["structure"] * 2


def test_what_may_be_a_structure_is_never_dropped_without_a_word(client):
    for heading, cell in (("structure", "spinel"), ("file", "a.cif"), ("frac_coords", "[0, 0, 0]")):
        table = pd.DataFrame({"formula": ["NaCl"], heading: [cell]})
        (result,) = upload(client, "t.csv", table.to_csv(index=False)).json()["results"]
        assert result["warnings"][0]["code"] == "input_ignored"
    table = pd.DataFrame({"formula": ["NaCl"], "structure": ["spinel"]})
    assert "input_ignored" in codes(hullcast.predict_ehull_batch(table)[0])
    table = pd.DataFrame({"formula": ["NaCl"], "before": [POSCAR], "after": [ROCK_SALT]})
    (result,) = upload(client, "t.csv", table.to_csv(index=False)).json()["results"]
    assert "each hold a structure" in result["error"]["detail"]


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/data/round-trip").iterdir()), ids=lambda p: p.name
)
def test_our_own_table_reads_back(client, path):
    written = upload(client, "t.csv", path.read_bytes(), "/predict/ehull/files?format=csv").text
    first, second = (
        [(r["basis"], r["hull_distance"], r["energy_source"]) for r in reply.json()["results"]]
        for reply in (upload(client, "t.csv", text) for text in (path.read_bytes(), written))
    )
    assert first == second


def test_a_structure_in_our_table_stays_text_and_reads_back(client):
    poscar = POSCAR.replace("caesium chloride", "=1+1;@a").replace("0.5 0.5 0.5", "-0.5 0.5 0.5")
    table = pd.DataFrame({"poscar": [poscar]}).to_csv(index=False)
    written = upload(client, "t.csv", table, "/predict/ehull/files?format=csv").text
    (row,) = csv.DictReader(io.StringIO(written))
    pieces = row["poscar"].replace(";", "\n").splitlines()
    assert not any(piece.lstrip().startswith(("=", "-", "@")) for piece in pieces)
    (again,) = upload(client, "t.csv", written, "/predict/ehull/files?columns=true").json()[
        "results"
    ]
    assert (again["basis"], again["columns"]["poscar"]) == ("structure", poscar.rstrip())


def test_a_table_from_the_earlier_page_holds_no_exact_energies(client, run, tmp_path):
    table = (
        'Formula,Chance,"Formation energy, eV/atom",Source of energy\nMnNiO2,0.5,-1.5,predicted\n'
    )
    assert upload(client, "t.csv", table).json()["results"][0]["energy_source"] == "predicted"
    (tmp_path / "t.csv").write_text(table)
    with pytest.raises(hullcast.InputError, match="one of hullcast's predictions"):
        run("references", "import", "t.csv")


def test_an_upload_is_never_unpickled_and_opens_no_other_file(client, tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "unpickled"), "w")

    (tmp_path / "secret.cif").write_text(ROCK_SALT)
    link = tarfile.TarInfo("a.cif")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "secret.cif")
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(link)
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        database.execute("CREATE VIEW systems AS SELECT 1")
    files = {name: (tmp_path / name).read_bytes() for name in ("a.tar", "a.db")}
    for name, content in (files | {"a.traj": b"PickleTrajectory" + pickle.dumps(Marker())}).items():
        assert "error" in upload(client, name, content).json()["results"][0]
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("espresso.pwi", "ibrav            = 0", "ibrav = 2", "ibrav"),
        ("lammps.data", "Masses", "", "Masses"),
    ],
)
def test_what_a_reader_would_misread_is_refused(client, name, old, new, cause):
    (result,) = upload(client, name, (FOLDER / name).read_text().replace(old, new)).json()[
        "results"
    ]
    assert cause in result["error"]["detail"]


def workbook(rows):
    book, plain, content = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            text = old.read(name).replace(b"<sheetData></sheetData>", b"<sheetData/>")
            new.writestr(name, text.replace(b"<sheetData/>", b"<sheetData>%b</sheetData>" % rows))
    return content.getvalue()


CELL = b'<c t="inlineStr"><is><t>%b</t></is></c>'


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("wide.xlsx", lambda: workbook(b"<row>%b</row>" % (b"<c/>" * 1_500_000))),
        ("long.xlsx", lambda: workbook(b"<row>%b</row>" % (CELL % b"NaCl") * 800_000)),
        ("wide.csv.gz", lambda: gzip.compress(b"formula,a\nNaCl" + b"," * 40_000_000, 1)),
        ("full.csv.gz", lambda: gzip.compress(b"formula" + (b",a" * 1999 + b"\nNaCl") * 9000, 1)),
        ("long.parquet", lambda: pd.DataFrame({"formula": ["NaCl"] * 500_000}).to_parquet()),
    ],
)
def test_a_small_file_that_unpacks_to_a_vast_table_is_refused(client, monkeypatch, name, make):
    content = make()
    monkeypatch.delattr(openpyxl, "load_workbook")  # it would take minutes
    answer = upload(client, name, content).json()
    assert (answer.get("results") or [{"error": answer}])[0]["error"]["code"] == "too_large"


@pytest.mark.parametrize("name", ["left-handed.vasp", "interleaved.extxyz"])
def test_every_poscar_is_right_handed_with_a_block_for_each_element(name):
    result = hullcast.relax(FOLDER / name)
    assert result.to_ase().cell.handedness == 1
    assert len(result.poscar.splitlines()[5].split()) == 2


def test_a_given_cell_keeps_its_order_of_elements():
    assert hullcast.relax(POSCAR.replace("Cs Cl", "Cl Cs")).poscar.splitlines()[5] == "Cl Cs"


def test_fixed_atoms_are_not_freed_without_a_word():
    from ase.constraints import FixAtoms

    atoms = rock_salt().to_ase_atoms()
    assert "constraints_ignored" not in codes(hullcast.relax(atoms))
    atoms.set_constraint(FixAtoms([0]))
    for cell in (atoms, FOLDER / "fixed-atoms.vasp"):
        assert "constraints_ignored" in codes(hullcast.relax(cell))


@pytest.mark.parametrize(
    ("typed", "meant"), [("Li metal", "Li"), ("water", "H2O"), ("graphite", "C")]
)
def test_a_name_gets_its_formula_suggested(typed, meant):
    with pytest.raises(hullcast.InputError, match=rf"is a name.*Did you mean {meant}\?"):
        hullcast.predict_ehull(typed)


def test_two_formulas_side_by_side_get_a_warning():
    assert "possible_typo" in codes(hullcast.predict_ehull("LiFePO4 NaFePO4"))
    assert "possible_typo" not in codes(hullcast.predict_ehull("Li Fe P O4"))


def test_an_unsupported_element_names_its_formula():
    with pytest.raises(hullcast.InputError, match="KrF2") as refusal:
        hullcast.predict_ehull("KrF2")
    assert "/models" not in refusal.value.detail
