"""From a formula to its structures."""

import csv
import io
import zipfile
from itertools import combinations

import numpy as np
import pytest
from pymatgen.analysis.structure_matcher import StructureMatcher

import hullcast
from hullcast.core.space_group import space_group_of
from hullcast.discovery import structures
from hullcast.io.formulas.reader import read_formula
from hullcast.models.type_ranker import TypeRanker
from support.structures import read_cif, rutile


@pytest.mark.parametrize(
    ("formula", "name", "space_group"),
    [
        ("KBr", "rock salt", 225),
        ("NaCl", "rock salt", 225),
        ("Fe2O3", "corundum", 167),
        ("ZnAl2O4", "spinel", 227),
        ("Y3Al5O12", "garnet", 230),
        ("NaZr2(PO4)3", "NASICON", 167),
    ],
)
def test_textbook_structures_come_first(formula, name, space_group):
    best = hullcast.predict_structures(formula, limit=1).structures[0]
    assert (best.structure_type, best.space_group, best.formula) == (name, space_group, formula)


def test_structures_are_relaxed_distinct_and_lowest_first(client):
    found = hullcast.predict_structures("CaTiO3")
    energies = [structure.formation_energy_per_atom for structure in found.structures]
    assert len(energies) == 5 < found.tried
    # The odds of a type may put it ahead of a cell that lies a little lower.
    assert (np.maximum.accumulate(energies) - energies).max() <= 0.012
    cells = [structure.to_pymatgen() for structure in found.structures]
    assert not any(StructureMatcher().fit(*pair) for pair in combinations(cells, 2))
    assert [warning.code for warning in found.warnings] == ["known_types_only"]
    again = client.post("/relax", json={"cif": found.structures[0].cif}).json()
    assert again["formation_energy_per_atom"] == pytest.approx(energies[0], abs=0.002)
    assert abs(again["relaxation"]["volume_change"]) < 0.01


def test_a_space_group_narrows_the_search():
    found = hullcast.predict_structures("TiO2", space_group="P42/mnm").structures
    assert {structure.space_group for structure in found} == {136}
    assert StructureMatcher().fit(found[0].to_pymatgen(), rutile())
    assert (found[0].structure_type, len(found[0].to_ase())) == ("rutile", 6)
    assert "'P 42/m n m'" in found[0].cif
    assert read_cif(found[0].cif).space_group == 136


def test_nequix_gives_the_energies_when_it_is_named(public_predictor):
    (best,) = public_predictor.predict_structures(
        "Li6PS5Cl", limit=1, model="nequix-oam"
    ).structures
    assert best.model.name == "nequix-oam"
    assert best.structure_type.endswith("argyrodite")
    assert 0 < best.hull_distance < 0.1


@pytest.mark.parametrize(
    ("surplus", "ordinary"),
    [("GdCuCl12", "GdCl3"), ("LiCl4", "XeF2"), ("LiAl3Cl11", "LiAlCl4"), ("NaF2", "K2NiF6")],
)
def test_trapped_halogen_earns_no_verdict(public_predictor, surplus, ordinary):
    def best(formula):
        return public_predictor.predict_structures(formula, limit=1).structures[0]

    trapped, salt = best(surplus), best(ordinary)
    assert trapped.hull_distance < 0
    assert {"trapped_molecules", "fell_apart"} & {warning.code for warning in trapped.warnings}
    assert "trapped_molecules" not in [warning.code for warning in salt.warnings]
    assert (trapped.probability_stable, salt.probability_stable > 0.3) == (None, True)


def test_random_cells_find_a_type_that_the_library_lacks(public_predictor):
    known, found = (
        public_predictor.predict_structures("CsV3Sb5", effort=e) for e in ("library", "auto")
    )
    best = found.structures[0]
    assert (best.space_group, len(best.to_ase()), found.verdict) == (191, 9, "likely_stable")
    assert best.hull_distance < known.structures[0].hull_distance - 0.1


def test_a_formula_that_fits_no_type_gets_seeded_random_cells(monkeypatch):
    monkeypatch.setitem(structures._RANDOM_ORBITS, "auto", 300)
    monkeypatch.setattr(TypeRanker, "rank", lambda *_: [[]])
    first, second = (hullcast.predict_structures("LiAlSi", limit=2) for _ in range(2))
    assert (len(first.structures), first) == (2, second)


def test_a_formula_too_long_for_any_cell_gets_a_warning(client):
    answer = client.post("/predict/structures", json={"formula": "Li97Fe13O101"}).json()
    assert (answer["structures"], answer["tried"]) == ([], 0)
    assert [warning["code"] for warning in answer["warnings"]] == ["no_structure_found"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"formula": "KrF2"}, "unsupported_element"),
        ({"formula": "MgO", "model": "composition"}, "unsuitable_model"),
        ({"formula": "MgO", "model": "nequix-oam"}, "model_not_installed"),
        ({"formula": "MgO", "space_group": "Q"}, "invalid_symmetry"),
    ],
)
def test_refusals(client, body, code):
    assert client.post("/predict/structures", json=body).json()["code"] == code


def test_the_zip_and_the_folder_hold_the_same_cells(client, run, tmp_path):
    reply = client.post("/predict/structures?format=zip", json={"formula": "ZnS", "limit": 2})
    assert reply.headers["content-disposition"] == 'attachment; filename="ZnS.zip"'
    archive = zipfile.ZipFile(io.BytesIO(reply.content))
    for _ in range(2):
        run("structures", "ZnS", "--limit", 2, "--out", "out")
    rows = list(csv.DictReader((tmp_path / "out/ZnS.csv").read_text().splitlines()))
    assert [row["folder"] for row in rows] == ["ZnS", "ZnS-2"]
    for row in rows:
        for name in (f"{row['folder']}/POSCAR", f"{row['folder']}/{row['folder']}.cif"):
            assert (tmp_path / "out" / name).read_bytes() == archive.read(name)
            cell = hullcast.predict_ehull(tmp_path / "out" / name, relax=False)
            assert cell.space_group == int(row["space_group"])

    (tmp_path / "out/ZnS/POSCAR").write_text("mine")
    with pytest.raises(hullcast.InputError, match="exists already"):
        run("structures", "ZnS", "--limit", 2, "--out", "out")
    assert (tmp_path / "out/ZnS/POSCAR").read_text() == "mine"


def test_types_are_averages_that_build_with_their_sites_and_symmetry(models):
    library = models.types.library
    assert library.members.min() >= 3
    kept = []
    for kind in range(0, len(library), 25):
        sites = library.sites(kind)
        sublattices = library.site_sublattices[sites]
        crystal = library.build(kind, (26 + sublattices - sublattices.min()).tolist())
        assert len(crystal.numbers) == library.site_atoms[sites].sum()
        kept.append(space_group_of(crystal) == library.space_groups[kind])
    # The mean of slightly distorted crystals may have more symmetry than they do.
    assert np.mean(kept) > 0.9


@pytest.mark.parametrize("formula", ["Fe2O3", "Na6Ti2S7O", "Sr2FeMoO6", "Cu"])
def test_every_assignment_has_the_formulas_composition(models, formula):
    composition, _ = read_formula(formula)
    (ranked,) = models.types.rank([composition])
    assert {assignment.is_derived for assignment, _ in ranked} == {False, True}
    for assignment, _ in ranked[:: 1 + len(ranked) // 60]:
        crystal = models.types.library.build(assignment.kind, assignment.site_numbers)
        assert crystal.composition == composition
