"""Files and cells from results that the caller holds."""

import csv
import io
import json
import zipfile

import pytest
from pymatgen.core import Structure

from support.structures import POSCAR, p1_cif, rock_salt


def test_a_table_keeps_the_users_columns_and_failed_rows(client):
    files = {"files": ("t.csv", "id,formula\n=7,MnNiO2\n8,Xx\n")}
    results = client.post("/predict/ehull/files?columns=true", files=files).json()["results"]
    written = client.post("/download", json={"results": results}).text
    assert written == client.post("/predict/ehull/files?format=csv", files=files).text
    assert [row["id"] for row in csv.DictReader(io.StringIO(written))] == ["'=7", "8"]


def test_structures_download_as_they_stand_with_their_ranks(client):
    found = client.post("/predict/structures", json={"formula": "ZnS", "limit": 2}).json()
    results = found["structures"][::-1]
    reply = client.post("/download?format=zip", json={"name": "../x", "results": results})
    archive = zipfile.ZipFile(io.BytesIO(reply.content))
    assert archive.read("1-ZnS/POSCAR").decode() == results[0]["poscar"]
    assert {"x.csv", "2-ZnS/INCAR"} < set(archive.namelist())


@pytest.mark.parametrize("has_fields", [True, False])
def test_nothing_to_download_is_an_error(client, has_fields):
    result = client.post("/predict/ehull", json={"formula": "MgO"}).json() if has_fields else {}
    assert client.post("/download?format=zip", json={"results": [result]}).status_code == 422


def test_a_primitive_cell_becomes_the_conventional_one(client):
    body = {"cif": p1_cif(rock_salt().get_primitive_structure())}
    cell = client.post("/conventional-cell", json=body).json()
    assert (cell["atoms"], cell["lengths"], cell["angles"]) == (8, [5.59] * 3, [90] * 3)


@pytest.mark.parametrize(
    "poscar",
    [
        POSCAR.replace("1.0\n", "1.0D0 ! the scale\n"),
        POSCAR.replace("Cs Cl", "Cs_sv/6a2f Cl").replace("\n", "\r\n"),
        POSCAR.replace("caesium chloride", "\n\n").replace("1.0\n", "1 1 1\n"),
        POSCAR * 2,
    ],
)
def test_any_poscar_that_is_read_elsewhere_downloads_for_vasp(client, poscar):
    result = client.post("/relax/files", files={"files": ("POSCAR", POSCAR)}).json()["results"][0]
    reply = client.post("/download?format=zip", json={"results": [result | {"poscar": poscar}]})
    archive = zipfile.ZipFile(io.BytesIO(reply.content))
    cell = Structure.from_str(archive.read("1-CsCl/POSCAR").decode(), fmt="poscar")
    assert (cell.formula, cell.lattice.abc) == ("Cs1 Cl1", (4.2, 4.2, 4.2))
    assert archive.read("1-CsCl/POTCAR.spec").split() == [b"Cs_sv", b"Cl"]


def test_an_element_without_a_potcar_is_refused(client):
    result = client.post("/relax/files", files={"files": ("POSCAR", POSCAR)}).json()["results"][0]
    body = {"results": [result | {"poscar": POSCAR.replace("Cs Cl", "Og Cl")}]}
    assert "no POTCAR for Og" in client.post("/download?format=zip", json=body).json()["detail"]


@pytest.mark.parametrize("output", ["csv", "zip"])
@pytest.mark.parametrize(
    "change",
    [{"formula": "\ud800"}, {"cif": "\ud800"}, {"columns": {"\udfff": ["\ud800"]}}],
    ids=["formula", "cif", "columns"],
)
def test_text_that_is_no_unicode_is_refused(client, change, output):
    result = client.post("/relax/files", files={"files": ("POSCAR", POSCAR)}).json()["results"][0]
    body, headers = json.dumps({"results": [result | change]}), {"content-type": "application/json"}
    assert (
        client.post(f"/download?format={output}", content=body, headers=headers).status_code == 422
    )
