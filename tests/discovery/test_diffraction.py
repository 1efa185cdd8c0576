import csv
import io
import json

import pytest
from ase.build import bulk

import hullcast
from support.structures import ROCK_SALT, cif, p1_cif, rock_salt

NIST_SILICON = bulk("Si", a=5.43114)


def indices(pattern):
    return ["".join(map(str, peak.hkl[0])) for peak in pattern.peaks]


def codes(pattern):
    return [notice.code for notice in pattern.warnings]


@pytest.mark.parametrize("wavelength", ["CuKa1", "cu-Kα1", 1.5406, "1.5406 Å"])
def test_silicon_has_its_measured_peaks_on_the_conventional_cell(wavelength):
    pattern = hullcast.diffraction(NIST_SILICON, relax=False, wavelength=wavelength)
    assert indices(pattern) == ["111", "220", "311", "400", "331", "422"]
    angles = [peak.two_theta for peak in pattern.peaks]
    assert angles == pytest.approx([28.441, 47.300, 56.120, 69.126, 76.372, 88.025], abs=0.005)
    assert (pattern.peaks[0].intensity, pattern.space_group, pattern.warnings) == (100, 227, [])


def test_a_hexagonal_cell_has_three_indices_too():
    pattern = hullcast.diffraction(bulk("Mg"), relax=False, max_two_theta=40)
    assert indices(pattern) == ["100", "002", "101"]


def test_a_rhombohedral_cell_has_the_indices_of_the_reference_cards():
    pattern = hullcast.diffraction(bulk("Bi"), relax=False, max_two_theta=40)
    assert indices(pattern) == ["003", "101", "012", "104", "110"]


def test_a_slight_distortion_splits_its_peaks():
    cell = bulk("Ni", "fcc", a=3.52, cubic=True)
    cell.set_cell([3.52, 3.52, 3.52, 90, 90, 90.3], scale_atoms=True)
    assert len(hullcast.diffraction(cell, relax=False, max_two_theta=50).peaks) == 2


def test_a_doubtful_structure_says_so():
    pattern = hullcast.diffraction("Cu0.5Ni0.5", space_group=225)
    assert {"above_hull", "partial_occupancy"} <= {*codes(pattern)}


def test_an_earlier_answer_stands_for_its_cell():
    (found,) = hullcast.predict_structures("MgO", limit=1).structures
    assert indices(hullcast.diffraction(found, relax=False))[:2] == ["111", "200"]


def test_a_rough_cell_is_relaxed_as_relax_does_it_and_says_so():
    pattern = hullcast.diffraction(rock_salt(6.2))
    assert pattern.structure == hullcast.relax(rock_salt(6.2))
    assert pattern.lengths == pytest.approx([5.64] * 3, rel=0.015)
    assert "dft_cell" in codes(pattern)


def test_a_formula_stands_for_the_structure_that_a_search_finds():
    pattern = hullcast.diffraction("MgO")
    assert (pattern.structure.structure_type, indices(pattern)[:2]) == ("rock salt", ["111", "200"])


def test_a_solid_solution_shows_no_peaks_of_an_ordering():
    sites = ["Mg1 0 0 0 0.5", "Ni1 0 0 0 0.5", "O1 0.5 0.5 0.5 1"]
    text = cif("4.2", sites, symbol="F m -3 m").replace("z\n", "z\n_atom_site_occupancy\n")
    pattern = hullcast.diffraction(text)
    assert indices(pattern) == ["111", "200", "220", "311", "222"]
    assert (pattern.structure, codes(pattern)) == (None, ["partial_occupancy"])
    pure = [
        hullcast.diffraction(text.replace(old, new), relax=False).peaks[0].intensity
        for old, new in (("Ni1", "Mg2"), ("Mg1", "Ni2"))
    ]
    assert pure[0] < pattern.peaks[0].intensity < pure[1]


def test_every_route_gives_the_same_pattern(client, run, tmp_path):
    (path := tmp_path / "salt.cif").write_text(ROCK_SALT)
    called = hullcast.diffraction(path, wavelength="MoKa")
    files = {"files": ("salt.cif", ROCK_SALT)}
    answers = [
        client.post("/diffraction", json={"cif": ROCK_SALT, "wavelength": "MoKa"}).json(),
        client.post("/diffraction/files?wavelength=MoKa", files=files).json(),
        json.loads(run("diffraction", path, "--wavelength", "MoKa", "--json").stdout),
    ]
    assert all(answer["peaks"] == called.model_dump()["peaks"] for answer in answers)
    table = client.post("/diffraction/files?format=csv&relax=false", files=files).text
    assert [row["hkl"] for row in csv.DictReader(io.StringIO(table))][:2] == ["(1 1 1)", "(2 0 0)"]
    assert "(2 0 0)" in run("diffraction", path, "--plot", "salt.png").stdout
    assert (tmp_path / "salt.png").read_bytes()[1:4] == b"PNG"


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"wavelength": "copper"}, 422, "CuKa1"),
        ({"wavelength": 154.06}, 422, "0.1 to 10 Å"),
        ({"wavelength": "nan"}, 422, "0.1 to 10 Å"),
        ({"max_two_theta": 5}, 422, "Raise max_two_theta"),
        ({"max_two_theta": 25}, 422, "Raise max_two_theta"),  # 100 and 110 are forbidden
        ({"formula": "NaCl"}, 422, "not both"),
        ({"cif": p1_cif(rock_salt(60)), "wavelength": "AgKa"}, 413, "reflections"),
    ],
)
def test_what_gives_no_pattern_is_refused_with_its_cause(client, fields, status, cause):
    reply = client.post("/diffraction", json={"cif": ROCK_SALT, "relax": False} | fields)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True)
