"""The hull at a temperature, in an atmosphere."""

import gzip
import json

import numpy as np
import pytest
from pandas import DataFrame
from pymatgen.analysis.interface_reactions import InterfacialReactivity
from pymatgen.analysis.phase_diagram import GrandPotPDEntry, PDEntry
from pymatgen.core import Composition

import hullcast
from hullcast.core.conditions import Conditions
from hullcast.io.conditions import read_conditions
from hullcast.storage.imports import fetch_measured, import_references, remove_references
from hullcast.thermo import measured
from hullcast.thermo.measured import TEMPERATURES
from support.environment import shared
from support.servers import file_server
from support.structures import cubic_perovskite

AIR = {"temperature": 1273, "atmosphere": "air"}


def formulas(products):
    return {product.formula for product in products}


@pytest.mark.parametrize(
    ("temperature", "atmosphere", "expected"),
    [
        ("900C", None, Conditions(1173.15)),
        (" 900 °c", "closed", Conditions(1173.15)),
        ("900℃", "Argon", Conditions(1173.15, "inert")),
        ("1173 K", "Oxygen", Conditions(1173, "oxygen", (("O2", 1),))),
        (300, "co₂", Conditions(300, "given", (("O2", 1e-4), ("CO2", 1)))),
        (2000, "H2 = 0.05 bar; Ar=0.95", Conditions(2000, "given", (("H2", 0.05),))),
        (900, '{"H2O": 0.01, "H2": 1}', Conditions(900, "given", (("H2O", 0.01), ("H2", 1)))),
    ],
)
def test_conditions_are_read_as_people_type_them(temperature, atmosphere, expected):
    assert read_conditions(temperature, atmosphere) == expected


@pytest.mark.parametrize(
    ("temperature", "atmosphere", "cause"),
    [
        (25, None, "For Celsius"),
        ("1800C", None, "is 2073.15 K"),
        ("1,200", None, "is no temperature"),
        ("900F", None, "is no temperature"),
        (None, "air", "needs a temperature"),
        (900, "vacuum", "is no atmosphere"),
        (900, {}, "names no gas"),
        (900, {"O2": 0}, "needs a pressure"),
        (900, "O2=21%", "needs a pressure"),
        (900, "O2=0,21", "needs a pressure"),
        (900, "O2,CO2", "needs a pressure"),
        (900, "O2=1,o2=2", "twice"),
        (900, {"O2": 1, "H2": 1, "H2O": 1}, "react with each other"),
        (900, "CO", "aren't fixed"),
    ],
)
def test_unclear_conditions_are_refused(temperature, atmosphere, cause):
    with pytest.raises(hullcast.InputError, match=cause):
        read_conditions(temperature, atmosphere)


def test_the_measured_table_is_fetched_listed_and_removed(backend, public_file, tmp_path):
    path = shared("data/measured-gibbs.json.gz")
    (plain := tmp_path / "unpacked.json").write_bytes(gzip.decompress(path.read_bytes()))
    with file_server(path.parent) as url:
        with pytest.raises(hullcast.SetupError, match="checksum"):
            fetch_measured(backend, f"{url}/{public_file.name}")
        fetched = fetch_measured(backend, f"{url}/{path.name}").stored
    assert (fetched.name, fetched.phases) == (measured.NAME, 1686)
    assert import_references(backend, plain).stored.version == fetched.version
    remove_references(backend, measured.NAME)
    assert backend.references.load().measured is None

    plain.write_text('{"MgO": {"300": "low"}}')
    with pytest.raises(hullcast.InputError, match="measured Gibbs energies, at 'MgO'"):
        import_references(backend, plain)


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/predict/ehull", {"formula": "MgO"}),
        ("/screen", {"system": "Mg-O"}),
        ("/reaction", {"reactants": ["MgO", "SiO2"]}),
        ("/stability-window", {"formula": "MgO", "element": "O"}),
        ("/synthesis", {"target": "MgO"}),
    ],
)
def test_without_the_table_the_refusal_says_what_to_do(public_client, route, body):
    problem = public_client.post(route, json=body | AIR).json()
    assert problem["code"] == "missing_references"
    assert "measured Gibbs energies. Run `hullcast references fetch`" in problem["detail"]


def test_gibbs_energies_of_compounds_that_are_no_anchors(fetched):
    model, column = fetched.references.gibbs, TEMPERATURES.tolist().index(1000)
    truths = {
        solid.phase.composition.formula: solid.gibbs_energies[column]
        for solid in model.solids
        if solid.phase.composition not in model.anchors and not solid.is_simple
    }
    truths = {formula: energy for formula, energy in truths.items() if np.isfinite(energy)}
    answers = fetched.predict_ehull_batch(list(truths), temperature=1000)
    errors = np.abs([a.gibbs_energy_per_atom for a in answers] - np.array([*truths.values()]))
    widths = np.array([np.ptp(answer.gibbs_energy_interval) / 2 for answer in answers])
    assert len(errors) > 150
    assert (errors.mean() <= 0.055, np.median(errors) <= 0.028) == (True, True)
    assert 0.87 <= (errors <= widths).mean() <= 0.96


@pytest.mark.parametrize(
    ("formula", "atmosphere", "kelvin", "slack", "products"),
    [
        ("CaCO3", {"CO2": 1}, 1160, 40, {"CaO", "CO2"}),
        ("CaCO3", None, 1160, 40, {"CaO", "CO2"}),
        ("CuO", "air", 1300, 60, {"Cu2O", "O2"}),
        ("Co3O4", "air", 1200, 60, {"CoO", "O2"}),
        ("Fe2O3", "air", 1660, 60, {"Fe3O4", "O2"}),
    ],
)
def test_gases_leave_where_they_are_measured_to(
    fetched, formula, atmosphere, kelvin, slack, products
):
    cold, hot, hotter = (
        fetched.predict_ehull(formula, temperature=kelvin + change, atmosphere=atmosphere)
        for change in (-slack, slack, 200)
    )
    assert (cold.hull_distance, formulas(cold.decomposition)) == (0, {formula})
    assert (hot.hull_distance > 0, formulas(hot.decomposition)) == (True, products)
    assert (hot.probability_stable < 0.5, hotter.verdict) == (True, "likely_unstable")
    assert (
        cold.formation_energy_per_atom == fetched.predict_ehull(formula).formation_energy_per_atom
    )


@pytest.mark.parametrize(
    ("formula", "kelvin", "atmosphere", "is_made"),
    [
        ("LiNiO2", 973, "oxygen", True),
        ("LaNiO3", 1073, "oxygen", True),
        ("LiMn2O4", 1073, "air", True),
        ("LiFePO4", 973, "inert", True),
        ("Mn2O3", 1100, "air", True),
        ("Pb3O4", 723, "air", True),
        ("LiTiO2", 1073, "air", False),
        ("LaTiO3", 1073, "air", False),
        ("Li3PS4", 800, "air", False),
        ("Mg7O", 1000, None, False),
    ],
)
def test_verdicts_allow_for_what_is_made(fetched, formula, kelvin, atmosphere, is_made):
    answer = fetched.predict_ehull(formula, temperature=kelvin, atmosphere=atmosphere)
    assert (answer.verdict != "likely_unstable") == is_made
    low, high = answer.hull_distance_interval
    assert low < answer.hull_distance < high
    assert "equilibrium_only" in [notice.code for notice in answer.warnings]


def test_an_oxidation_state_without_an_anchor_is_less_sure(fetched):
    anchored, unanchored = fetched.predict_ehull_batch(["LaAlO3", "LaNiO3"], temperature=1000)
    assert np.ptp(unanchored.gibbs_energy_interval) > 2 * np.ptp(anchored.gibbs_energy_interval)
    assert "unanchored" in [notice.code for notice in unanchored.warnings]


@pytest.mark.parametrize("formula", ["Mg99O", "Bi99Ni", "Yb99Al"])
def test_heat_does_not_stabilise_what_is_nearly_a_pure_metal(fetched, formula):
    answer = fetched.predict_ehull(formula, formation_energy_per_atom=0.0, temperature=500)
    assert -0.03 < answer.gibbs_energy_per_atom < 0.1


def test_a_cell_and_its_formula_are_heated_alike(fetched):
    cell = cubic_perovskite("Sr Ti O", 3.9)
    pairs = [(fetched.predict_ehull(m), fetched.predict_ehull(m, **AIR)) for m in (cell, "SrTiO3")]
    shifts = [hot.gibbs_energy_per_atom - cold.formation_energy_per_atom for cold, hot in pairs]
    assert shifts[0] == pytest.approx(shifts[1], abs=1e-6)
    assert {hot.verdict for _, hot in pairs} == {"likely_stable"}
    assert not {"conditions", "gibbs_energy_per_atom"} & json.loads(pairs[0][0].to_json()).keys()


@pytest.mark.parametrize("atmosphere", ["air", "inert", {"H2": 0.05, "H2O": 0.001}])
def test_hull_distances_are_those_of_pymatgens_diagram(fetched, atmosphere):
    conditions = {"temperature": 900, "atmosphere": atmosphere}
    diagram = fetched.phase_diagram("Li-Fe-O", **conditions)
    potentials = getattr(diagram, "chempots", None)
    for formula in ("LiFeO2", "Li5FeO4", "FeO", "Li2O", "Li3Fe2O7"):
        answer, unit = fetched.predict_ehull(formula, **conditions), Composition(formula)
        entry = PDEntry(unit, answer.gibbs_energy_per_atom * unit.num_atoms)
        entry = GrandPotPDEntry(entry, potentials) if potentials else entry
        above = entry.energy - diagram.get_hull_energy(entry.composition)
        assert above / unit.num_atoms == pytest.approx(answer.hull_distance, abs=1e-6)


def test_reactions_are_those_of_pymatgens_diagram(fetched):
    ends = "Li3PS4", "LiCoO2"
    diagram = fetched.phase_diagram("Li-P-S-Co-O", temperature=700)
    kinks = InterfacialReactivity(
        *map(Composition, ends), diagram, use_hull_energy=True
    ).get_kinks()
    ours = fetched.react(*ends, temperature=700).reactions
    expected = [(share, energy) for _, share, energy, *_ in kinks][1:-1]
    assert np.allclose([(r.fraction, r.energy_per_atom) for r in ours], expected, atol=1e-5)


def test_a_carbonate_reacts_only_when_hot(fetched):
    assert fetched.react("BaCO3", "TiO2").reactions == []
    assert fetched.react("BaCO3", "TiO2", temperature=400).reactions == []
    hot = fetched.react("BaCO3", "TiO2", **AIR)
    best = min(hot.reactions, key=lambda reaction: reaction.energy_per_atom)
    assert (best.equation, best.energy_interval[1] < 0) == ("BaCO3 + TiO2 -> BaTiO3 + CO2", True)
    taken_up = fetched.react("Li2CO3", "Co3O4", temperature=1073, atmosphere="air").reactions
    assert "6 Li2CO3 + 4 Co3O4 + O2 -> 12 LiCoO2 + 6 CO2" in [r.equation for r in taken_up]


def test_an_oxygen_window_ends_where_predictions_say(fetched):
    found = fetched.stability_window("Mn3O4", "O", temperature=1200)
    low, high = found.oxygen_range
    for bar, is_stable in (
        (low / 1.1, False),
        (low * 1.1, True),
        (high / 1.1, True),
        (high * 1.1, False),
    ):
        answer = fetched.predict_ehull("Mn3O4", temperature=1200, atmosphere={"O2": bar})
        assert (answer.hull_distance == 0) == is_stable
    assert all(
        a < end < b for end, (a, b) in zip(found.window, found.window_intervals, strict=True)
    )
    (isotherm,) = (one for one in found.oxygen_map if one.temperature == 1200)
    assert [field.oxygen_range for field in isotherm.fields if field.holds] == [(low, high)]


def test_a_compound_that_the_atmosphere_attacks_has_no_window(fetched):
    assert fetched.stability_window("BaO", "O", temperature=800).window
    found = fetched.stability_window("BaO", "O", temperature=800, atmosphere="air")
    assert (found.window, found.steps[0].equation) == (None, "BaO + CO2 -> BaCO3")
    with pytest.raises(hullcast.InputError, match="fixes the chemical potential of O"):
        fetched.stability_window("BaO", "O", temperature=800, atmosphere="H2=1,H2O=1")


def test_every_route_gives_the_same_answer(
    fetched, fetched_client, fetched_database, run, tmp_path
):
    (tmp_path / ".hullcast.db").write_bytes(fetched_database.read_bytes())
    expected = fetched.predict_ehull("Ba3TiO5", **AIR).model_dump(mode="json")
    assert expected["conditions"]["pressures"] == {"O2": 0.21, "CO2": 4e-4, "H2O": 0.01}
    fetched_client.post("/predict/ehull", json={"formula": "Ba3TiO5", "temperature": 1273})
    assert (
        fetched_client.post("/predict/ehull", json={"formula": "Ba3TiO5"} | AIR).json() == expected
    )
    batch = fetched_client.post("/predict/ehull/batch", params=AIR, json={"materials": ["Ba3TiO5"]})
    assert batch.json()["results"] == [expected]
    typed = run("predict", "Ba3TiO5", "--temperature", "999.85C", "--atmosphere", "air", "--json")
    assert json.loads(typed.stdout)["results"] == [expected]

    screen = fetched.screen("Ba-Ti-O", max_subscript=5, limit=200, structures=0, **AIR)
    diagram = fetched_client.get(
        "/phase-diagram/Ba-Ti-O?format=json", params=AIR | {"format": "json"}
    ).json()
    for rows in (screen.model_dump()["candidates"], diagram["candidates"]):
        (row,) = (row for row in rows if row["formula"] == "Ba3TiO5")
        assert row["hull_distance"] == pytest.approx(expected["hull_distance"], abs=1e-5)
    stable = {phase["formula"] for phase in diagram["phases"] if phase["is_stable"]}
    assert ({"BaTiO3", "TiO2"} <= stable, stable & {"Ti", "TiO", "BaO2"}) == (True, set())


def test_a_screens_searches_are_heated_too(fetched):
    screen = fetched.screen("Ce-Ta-N", computed=False, limit=3, structures=1, temperature=1500)
    found = [candidate for candidate in screen.candidates if candidate.structure]
    assert found
    for candidate in found:
        again = fetched.predict_ehull(cif=candidate.structure.cif, temperature=1500)
        assert candidate.hull_distance == pytest.approx(again.hull_distance, abs=2e-3)
        assert candidate.joint_hull_distance >= candidate.energy_above_hull
        assert all(p.gibbs_energy_per_atom is not None for p in candidate.joint_decomposition)


def test_a_tables_temperature_is_not_passed_over_in_silence(fetched):
    table = DataFrame({"formula": ["Ag2O", "MgO"], "temperature": ["900C", None]})
    heated, plain = fetched.predict_ehull_batch(table)
    assert ([notice.code for notice in heated.warnings], plain.warnings) == (["input_ignored"], [])


def test_what_has_no_gibbs_energy_is_refused(fetched):
    with pytest.raises(hullcast.InputError, match="Gibbs energy of Pm"):
        fetched.predict_ehull("Pm2O3", temperature=500)
    with pytest.raises(hullcast.InputError, match="only at 0 K"):
        fetched.predict_ehull("MgO", space_group=225, model="dnn-ehull", temperature=500)
    with pytest.raises(hullcast.InputError, match="conditions of its own"):
        fetched.react({"formula": "BaO", "temperature": 900}, "TiO2", temperature=500)
