"""Whole files of every format. The expected values of `data/everyday` are model-labelled."""

import csv
import gzip
import io
import json
import zipfile

import ase.io
import openpyxl
import pytest
from ase.build import bulk
from pymatgen.core import Composition
from pymatgen.core.entries import ComputedStructureEntry

import hullcast
from hullcast.core.errors import InputError
from hullcast.io.formulas.reader import read_formula
from support.environment import ROOT
from support.structures import POSCAR, ROCK_SALT, rock_salt, rutile

EVERYDAY = ROOT / "tests/data/everyday"
EXPECTED = list(csv.DictReader((EVERYDAY / "expected.csv").read_text().splitlines()))
ROUTE = "/predict/ehull/files?relax=false"


def upload(client, name, content):
    reply = client.post(ROUTE, files={"files": (name, content)})
    assert reply.status_code == 200, reply.text
    return reply.json()["results"]


def outcomes(results):
    return [result.get("formula") or result["error"]["detail"] for result in results]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def table(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: row["file"])
def test_everyday_files(client, row):
    (result,) = upload(client, row["file"], (EVERYDAY / row["file"]).read_bytes())
    expected = Composition(row["composition"]).fractional_composition.as_dict()
    assert result["composition"] == pytest.approx(expected)
    assert (result["basis"] == "structure") == (row["outcome"] != "formula-only")
    is_sparse = "sparse_cell" in {warning["code"] for warning in result["warnings"]}
    assert is_sparse == (row["outcome"] == "vacuum")


def test_a_rows_structure_counts_before_its_formula(client):
    rows = [
        ("id", "formula", "spacegroup.number", "cif"),
        (1, "NaCl", 1, ROCK_SALT + "#" * 200_000),
    ]
    rows += [
        (2, "CsCl", "", POSCAR),
        (3, "MgO", "", ""),
        (4, "MgO", "", "data_x\n_cell_length_a 4"),
    ]
    results = upload(client, "made.csv", table(*rows, (5, "MgO", "", "mgo.cif")))
    assert [result.get("basis") for result in results] == ["structure"] * 2 + [
        "formula",
        None,
        None,
    ]
    assert results[0]["space_group"] == 225
    assert "names the file 'mgo.cif'" in outcomes(results)[4]


def test_a_local_table_may_name_its_files(tmp_path):
    (tmp_path / "salt.cif").write_text(ROCK_SALT)
    (tmp_path / "runs.csv").write_text("cif\nsalt.cif\n")
    assert hullcast.predict_ehull(tmp_path / "runs.csv").space_group == 225


def test_relaxed_cells_in_csv_read_back(client):
    relaxed = client.post("/relax/batch?format=csv", json={"materials": [{"cif": ROCK_SALT}]})
    assert [r["space_group"] for r in upload(client, "again.csv", relaxed.text)] == [225]


def test_each_frame_of_extended_xyz_is_a_result(client):
    text, molecule = io.StringIO(), ase.Atoms("H2", [[0, 0, 0], [0, 0, 0.7]])
    ase.io.write(text, [bulk("Cu"), molecule, bulk("Si")], format="extxyz")
    results = upload(client, "frames.xyz", text.getvalue())
    assert [result["source"]["frame"] for result in results] == [1, 2, 3]
    assert outcomes(results)[::2] == ["Cu", "Si"]
    assert "no cell" in outcomes(results)[1]
    assert "cut short" in outcomes(upload(client, "a.xyz", text.getvalue()[:-60]))[-1]


def test_pymatgens_json_in_lists_and_entries_runs_no_code(client):
    armed = rock_salt().as_dict()
    armed["sites"][0]["properties"] = {"x": {"@module": "no_such_module", "@class": "X"}}
    document = {"data": [armed, ComputedStructureEntry(rutile(), -50).as_dict()]}
    results = upload(client, "found.json", json.dumps(document))
    assert outcomes(results) == ["NaCl", "TiO2"]
    assert [result["source"]["block"] for result in results] == ["data/0", "data/1/structure"]


def vasprun(*edges):
    def structure(a, name=""):
        basis = f"<v>{a} 0 0</v><v>0 {a} 0</v><v>0 0 {a}</v>"
        return (
            f'<structure{name}><crystal><varray name="basis">{basis}</varray></crystal>'
            '<varray name="positions"><v>0 0 0</v><v>0.5 0.5 0.5</v></varray></structure>'
        )

    energy = '<energy><i name="e_fr_energy">-6.5</i><i name="e_0_energy">-6.5</i></energy>'
    return (
        '<?xml version="1.0" encoding="ISO-8859-1"?><modeling><kpoints>'
        '<varray name="kpointlist"><v>0 0 0</v></varray><varray name="weights"><v>1</v></varray>'
        '</kpoints><atominfo><atoms>2</atoms><array name="atoms"><set>'
        "<rc><c>Cs</c><c>1</c></rc><rc><c>Cl</c><c>2</c></rc></set></array></atominfo>"
        + structure(edges[0], ' name="initialpos"')
        + "".join(
            f"<calculation><scstep>{energy}</scstep>{structure(a)}{energy}</calculation>"
            for a in edges
        )
        + "</modeling>"
    )


def test_a_vasprun_gives_its_last_structure(client):
    (last,) = upload(client, "vasprun.xml.gz", gzip.compress(vasprun(4.6, 4.2).encode()))
    (same,) = upload(client, "POSCAR", POSCAR)
    assert last["formation_energy_per_atom"] == pytest.approx(same["formation_energy_per_atom"])


def test_a_zip_gives_its_structures_and_passes_over_the_rest(client):
    files = {
        "a/salt.cif": ROCK_SALT,
        "a/CONTCAR.gz": gzip.compress(POSCAR.encode()),
        "__MACOSX/a/._salt.cif": b"\0",
        "README.md": "Hello",
        "settings.json": '{"encut": 520}',
    }
    results = upload(client, "all.zip", zipped(files))
    assert outcomes(results) == ["NaCl", "CsCl"]
    assert results[0]["source"]["file"] == "all.zip/a/salt.cif"
    assert "cut short" in outcomes(upload(client, "all.zip", zipped(files)[:-30]))[0]


def test_the_archives_of_a_request_share_its_limit(client):
    part = "files", ("a.json.gz", gzip.compress(b" " * 20 * 1024**2, 1))
    assert client.post(ROUTE, files=[part] * 2).status_code == 200
    assert client.post(ROUTE, files=[part] * 3).status_code == 413


def test_a_workbooks_tables_are_read_and_its_notes_are_not(client, run, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["These are my notes"])
    sheet = book.create_sheet("Runs")
    for row in (["Formula", "Space group", "E_form"], [], ["MgO", 225, -3.05], ["NaN", None, 0.3]):
        sheet.append(row)
    book.save(path := tmp_path / "runs.xlsx")
    first, second = upload(client, "runs.xlsx", path.read_bytes())
    assert first["source"] == {"file": "runs.xlsx", "block": "Runs", "row": 3}
    assert (first["space_group"], first["formation_energy_per_atom"]) == (225, -3.05)
    assert second["formula"] == "NaN"
    assert "Imported 2 phases" in run("references", "import", path).stdout


def test_an_upload_that_is_cut_off_is_refused(client):
    request = client.build_request("POST", ROUTE, files=[("files", ("a.cif", ROCK_SALT))] * 2)
    headers = {"content-type": request.headers["content-type"]}
    reply = client.post(ROUTE, content=request.read()[:-60], headers=headers)
    assert (reply.status_code, "cut off" in reply.json()["detail"]) == (422, True)


def test_an_empty_file_slot_spoils_nothing(client):
    reply = client.post(ROUTE, data={"files": ""}, files=[("files", ("a.cif", ROCK_SALT))])
    assert outcomes(reply.json()["results"]) == ["NaCl"]
    assert "Choose one or more files" in client.post(ROUTE, data={"files": ""}).json()["detail"]


@pytest.mark.parametrize("formula", ["Cu0.99995Cr5e-05", "Cr5E-05Cu0.99995", "Cr0.5e-4Cu0.99995"])
def test_amounts_with_exponents(formula):
    assert read_formula(formula)[0].counts == (1, 19_999)


@pytest.mark.parametrize("formula", ["((Fe1000)1000)1000O", "((Fe0.00001)0.00001)O", "Fe1e-999O"])
def test_no_notation_gets_past_the_limits_on_amounts(formula):
    with pytest.raises(InputError, match="amount"):
        read_formula(formula)
