import csv
import io
from itertools import pairwise
from xml.etree import ElementTree

import pymatgen.core
import pytest
from pymatgen.analysis.phase_diagram import PDEntry, PhaseDiagram

from hullcast.discovery import screen as screen_module
from hullcast.plotting.diagram_data import tie_lines
from hullcast.storage.imports import import_references


def screen(client, system="Mn-Ni-O", **options):
    reply = client.post("/screen", json={"system": system, "structures": 0, **options})
    assert reply.status_code == 200, reply.text
    return reply.json()


def formulas(result):
    return [candidate["formula"] for candidate in result["candidates"]]


def test_candidates_are_ranked_and_equal_single_predictions(oxides_client):
    result = screen(oxides_client, max_subscript=8)
    assert (result["system"], result["evaluated"], len(result["candidates"])) == (
        "Mn-Ni-O",
        439,
        50,
    )
    assert formulas(result)[0] == "MnNiO3"
    chances = [candidate["probability_stable"] for candidate in result["candidates"]]
    assert chances == sorted(chances, reverse=True)
    for candidate in result["candidates"][:5]:
        single = oxides_client.post("/predict/ehull", json={"formula": candidate["formula"]}).json()
        for name in ("hull_distance", "probability_stable", "formation_energy_per_atom"):
            assert candidate[name] == pytest.approx(single[name], abs=1e-4)
        likelihoods = [group["probability"] for group in candidate["space_groups"]]
        assert likelihoods == sorted(likelihoods, reverse=True)


@pytest.mark.parametrize("system", ["O-Ni-Mn", "Mn–Ni–O", "Mn, Ni, O", ["Ni", "O", "Mn"]])
def test_ways_to_write_a_system(client, system):
    assert screen(client, system, max_subscript=1)["system"] == "Mn-Ni-O"


@pytest.mark.parametrize(
    ("system", "cause"),
    [
        ("Fe", "2 to 6"),
        ("H-Li-Be-B-C-N-O", "2 to 6"),
        ("Fe-Fe-O", "twice"),
        ("fe-O", "Did you mean Fe"),
        ("MnNiO", "Mn-Ni-O"),
        ("Yb-O", "no training data for Yb"),
    ],
)
def test_bad_systems(client, system, cause):
    reply = client.post("/screen", json={"system": system})
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]


def test_bounds_and_subsystems(client):
    assert set(formulas(screen(client, max_atoms=4))) == {"MnNiO", "Mn2NiO", "MnNi2O", "MnNiO2"}
    everything = screen(client, max_subscript=1, include_subsystems=True)
    assert set(formulas(everything)) == {"MnNiO", "MnO", "NiO", "MnNi"}
    assert screen(client, max_atoms=2)["candidates"] == []


@pytest.mark.parametrize(
    ("option", "value", "keeps"),
    [
        ("max_hull_distance", 0.05, lambda c: c["hull_distance"] <= 0.05),
        ("min_probability", 0.2, lambda c: c["probability_stable"] >= 0.2),
        ("in_references", True, lambda c: c["reference"] is not None),
        ("in_references", False, lambda c: c["reference"] is None),
        ("charge_neutral", True, lambda c: c["charge_neutral"]),
    ],
)
def test_filters(oxides_client, option, value, keeps):
    everything = screen(oxides_client, max_subscript=4, limit=100)["candidates"]
    expected = [candidate["formula"] for candidate in everything if keeps(candidate)]
    result = screen(oxides_client, max_subscript=4, limit=100, **{option: value})
    assert 0 < len(expected) == result["matched"] < len(everything)
    assert formulas(result) == expected


def test_screening_in_chunks_changes_nothing(oxides_client, monkeypatch):
    whole = formulas(screen(oxides_client, limit=12))
    monkeypatch.setattr(screen_module, "_CHUNK", 30)
    assert formulas(screen(oxides_client, limit=12)) == whole


def test_the_default_subscript_shrinks_to_fit(client, models):
    result = screen(client, "Li-Fe-Mn-P-O-F", max_atoms=7)
    assert (result["max_subscript"], result["evaluated"]) == (8, 7)
    request = screen_module.ScreenRequest(system="Li-Fe-Mn-P-O-F")
    assert (
        screen_module.bounded_candidates(models, (3, 8, 9, 15, 25, 26), request).max_subscript == 7
    )


def test_csv(oxides_client):
    reply = oxides_client.post(
        "/screen?format=csv", json={"system": "Mn-Ni-O", "limit": 3, "structures": 0}
    )
    rows = list(csv.DictReader(io.StringIO(reply.text)))
    candidates = screen(oxides_client, limit=3)["candidates"]
    assert reply.headers["content-type"].startswith("text/csv")
    assert [(row["formula"], float(row["formation_energy_per_atom"])) for row in rows] == [
        (candidate["formula"], candidate["formation_energy_per_atom"]) for candidate in candidates
    ]


@pytest.mark.parametrize("system", ["Mn-Ni-O", "Li-Fe-O", "Mg-Al-O"])
def test_well_studied_systems_hold_no_flattered_compounds(public_client, system):
    others = screen(public_client, system, in_references=False, limit=10_000)["candidates"]
    assert {candidate["hull_method"] for candidate in others} == {"convex-hull"}
    assert min(candidate["hull_distance"] for candidate in others) >= -0.15
    assert sum(candidate["probability_stable"] > 0.5 for candidate in others) <= 0.05 * len(others)


@pytest.mark.parametrize("system", ["Mn-O", "Mn-Ni-O", "Cs-Cl"])
def test_phase_diagrams(oxides_client, system):
    svg = oxides_client.get(f"/phase-diagram/{system}?max_subscript=3")
    assert svg.headers["content-type"] == "image/svg+xml"
    assert ElementTree.fromstring(svg.content).tag.endswith("svg")
    assert ("Mn₃O₄" in svg.text) == ("Mn" in system)
    assert (
        oxides_client.get(f"/phase-diagram/{system}?max_subscript=3&format=png").content[1:4]
        == b"PNG"
    )


def test_four_elements_have_no_diagram(client):
    assert "2 or 3 elements" in client.get("/phase-diagram/Li-Fe-P-O").json()["detail"]


def test_tie_lines_equal_pymatgens(oxides_client, backend):
    references = backend.references.load()
    phases = references.hull.phases_in([8, 25, 28])
    entries = [
        PDEntry(
            pymatgen.core.Composition(p.composition.fractions_by_symbol),
            p.formation_energy,
            attribute=p,
        )
        for p in phases
    ]
    diagram = PhaseDiagram(entries)
    facets = [[diagram.qhull_entries[i].attribute for i in facet] for facet in diagram.facets]
    expected = {frozenset(facet) - {corner} for facet in facets for corner in facet}
    stable = [entry.attribute for entry in diagram.stable_entries]
    assert set(map(frozenset, tie_lines(references.hull, stable))) == expected


@pytest.mark.parametrize(
    ("system", "formula"), [("Li-La-Zr-O", "Li7La3Zr2O12"), ("Na-V-P-O", "Na3V2P3O12")]
)
def test_known_stoichiometries_are_tried_unless_the_screen_is_bounded(client, system, formula):
    wanted = pymatgen.core.Composition(formula)
    assert wanted in map(pymatgen.core.Composition, formulas(screen(client, system, limit=300)))
    assert screen(client, system, max_subscript=2)["evaluated"] == 15


def test_every_reference_phase_is_listed_once(client, backend, tmp_path):
    (tmp_path / "odd.csv").write_text("formula,energy\nMg37O41,-3.0\nMgO,-3.05\n")
    import_references(backend, tmp_path / "odd.csv")
    result = screen(client, "Mg-O", limit=1000)
    assert len(set(formulas(result))) == len(formulas(result)) == result["evaluated"]
    assert {"Mg37O41", "MgO"} == set(formulas(screen(client, "Mg-O", in_references=True)))


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("image/png", "image/png"),
        ("application/json", "application/json"),
        ("text/html,image/png,*/*", "image/svg+xml"),
    ],
)
def test_the_diagram_comes_in_the_media_type_that_is_accepted(client, accept, media_type):
    reply = client.get("/phase-diagram/Mg-O?max_subscript=2", headers={"accept": accept})
    assert reply.headers["content-type"] == media_type


def test_the_diagram_as_json(oxides_client):
    diagram = oxides_client.get("/phase-diagram/O-Mn?format=json&max_subscript=2").json()
    names = [phase["formula"] for phase in diagram["phases"]]
    oxygen = {phase["formula"]: phase["fractions"][1] for phase in diagram["phases"]}
    chain = sorted((p["formula"] for p in diagram["phases"] if p["is_stable"]), key=oxygen.get)
    assert (diagram["elements"], oxygen["MnO"]) == (["Mn", "O"], 0.5)
    assert {frozenset(names[end] for end in pair) for pair in diagram["tie_lines"]} == set(
        map(frozenset, pairwise(chain))
    )
    assert len(diagram["candidates"]) == 3
