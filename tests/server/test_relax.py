import csv
import io
import re

import pytest

from support.structures import POSCAR, ROCK_SALT, cif, read_cif

STRETCHED = ROCK_SALT.replace("5.59", "6.2")


def test_relax_gives_the_ehull_answer_with_the_cell(client):
    relaxed = client.post("/relax", json={"cif": STRETCHED}).json()
    cell = read_cif(relaxed.pop("cif")).material.crystal
    assert cell.volume ** (1 / 3) == pytest.approx(5.68, abs=0.08)
    assert relaxed.pop("poscar").splitlines()[5:7] == ["Na Cl", "4 4"]
    assert relaxed == client.post("/predict/ehull", json={"cif": STRETCHED}).json()
    energy = client.post("/predict/formation-energy", json={"cif": STRETCHED}).json()
    assert energy["relaxation"] == relaxed["relaxation"]
    assert energy["formation_energy_per_atom"] == relaxed["formation_energy_per_atom"]


@pytest.mark.parametrize(
    "fields", [{"relax": False}, {"model": "structure"}, {"model": "hybrid", "relax": True}]
)
def test_what_relaxes_nothing(client, fields):
    client.post("/predict/ehull", json={"cif": STRETCHED})
    answer = client.post("/predict/ehull", json={"cif": STRETCHED, **fields}).json()
    assert "relaxation" not in answer
    uploaded = client.post(
        "/predict/ehull/files", params=fields, files={"files": ("a.cif", STRETCHED)}
    )
    assert uploaded.json()["results"][0]["hull_distance"] == answer["hull_distance"]
    is_ignored = "input_ignored" in {warning["code"] for warning in answer["warnings"]}
    assert is_ignored == fields.get("relax", False)


@pytest.mark.parametrize(
    ("material", "cause"),
    [
        ({"formula": "NaCl"}, "needs a structure"),
        (
            {"cif": cif("4", ["Na 1 0 0 0", "K 0.001 .5 .5 .5"], columns="label occupancy")},
            "no small supercell",
        ),
        ({"cif": ROCK_SALT, "model": "structure"}, "no potential"),
        ({"cif": ROCK_SALT, "model": "dnn-ehull"}, "dnn-ehull is no potential"),
        ({"cif": ROCK_SALT, "relax": False}, "/predict/ehull"),
        ({"cif": cif("4", ["Kr 0 0 0"])}, "Kr"),
    ],
)
def test_what_cant_be_relaxed_spoils_no_other(client, material, cause):
    reply = client.post("/relax/batch", json={"materials": [material, {"cif": ROCK_SALT}]})
    failed, relaxed = reply.json()["results"]
    assert cause in failed["error"]["detail"]
    assert relaxed["relaxation"]["converged"]


def test_files_and_the_cache(client):
    def hits():
        counted = re.search(r'lookups_total\{result="hit"\} (.+)', client.get("/metrics").text)
        return float(counted[1]) if counted else 0

    files = [("files", ("a.cif", STRETCHED)), ("files", ("POSCAR", POSCAR))]
    before, first = hits(), client.post("/relax/files", files=files).json()
    assert [result["relaxation"]["space_group"] for result in first["results"]] == [225, 221]
    assert hits() == before
    assert client.post("/relax/files", files=files).json() == first
    assert hits() == before + 2


@pytest.mark.parametrize("route", ["/predict/formation-energy", "/predict/ehull"])
def test_csv_gives_back_a_tables_own_columns(client, route):
    table = "id;formula;=note;error;;id\n007;Li2O2;-1,5;a;;p\n008;Xx;=1+1;b;extra;q\n"
    reply = client.post(f"{route}/files?format=csv", files={"files": ("list.csv", table)})
    assert reply.headers["content-type"].startswith("text/csv")
    good, bad = csv.DictReader(io.StringIO(reply.text))
    own = ["id", "formula", "'=note", "input_error", "column_5", "id_6", "row"]
    assert [good[name] for name in own] == ["007", "Li2O2", "-1,5", "a", "", "p", "2"]
    assert [bad[name] for name in own] == ["008", "Xx", "'=1+1", "b", "extra", "q", "3"]
    assert (good["error"], float(good["formation_energy_per_atom"]) < -1) == ("", True)
    assert "Xx is not an element" in bad["error"]

    reply = client.post(f"{route}/batch?format=csv", json={"materials": ["MgO", "Xx"]})
    assert [bool(row["error"]) for row in csv.DictReader(io.StringIO(reply.text))] == [False, True]
