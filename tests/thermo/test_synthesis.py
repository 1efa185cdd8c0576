"""Where a target is stable, and the routes to it."""

import csv
import io
import json
from collections import Counter

import pytest
from pymatgen.core import Composition

import hullcast
from support.structures import cubic_perovskite, p1_cif

AIR = {"temperature": 1273, "atmosphere": "air"}


def codes(answer):
    return [notice.code for notice in answer.warnings]


def sides(equation):
    """Each side's formula units by formula."""
    terms = (
        [term.rpartition(" ") for term in side.split(" + ")] for side in equation.split(" -> ")
    )
    return [{formula: float(units or 1) for units, _, formula in side} for side in terms]


def atoms_in(side):
    return sum(
        (Counter((Composition(f) * n).get_el_amt_dict()) for f, n in side.items()), Counter()
    )


@pytest.mark.parametrize(
    "target",
    ["BaTiO3", "Li7La3Zr2O12", "Na3V2(PO4)3", "La0.8Sr0.2MnO3", "Li3PS4", "Mg2Si", "LaOF", "Fe3O4"],
)
def test_routes_balance_and_weigh_out_a_gram(fetched, target):
    found = fetched.synthesis(target)
    assert found.routes
    assert {"untested_ranking", "equilibrium_only"} <= {*codes(found)}
    for route in found.routes:
        used, made = sides(route.equation)
        assert atoms_in(used) == pytest.approx(atoms_in(made), rel=1e-4)
        grams = made[target] * Composition(target).weight
        expected = {f: used[f] * Composition(f).weight / grams for f in route.precursors}
        assert route.masses == pytest.approx(expected, rel=1e-4)
        assert used.keys() - {*route.precursors} <= found.conditions.pressures.keys()
        assert target not in route.competing
    best = min(
        route.last_step_energy for route in found.routes if route.last_step_energy is not None
    )
    assert found.routes[0].last_step_energy < best + 0.02 or target == "LaOF"  # which spares its HF


def test_the_textbook_route_comes_first(fetched):
    found = fetched.synthesis("BaTiO3")
    best = found.routes[0]
    assert (best.equation, found.conditions.atmosphere) == ("BaCO3 + TiO2 -> BaTiO3 + CO2", "air")
    assert "Ba2TiO4" in best.competing
    low, high = best.onset_temperature_interval
    assert 300 < low < best.onset_temperature < high < 1000
    at_onset = fetched.synthesis(
        "BaTiO3", best.precursors, temperature=best.onset_temperature, atmosphere="air"
    )
    assert at_onset.routes[0].reaction_energy == pytest.approx(0, abs=1e-3)


def test_intermediates_use_up_the_driving_force(fetched):
    (route,) = fetched.synthesis("Li7La3Zr2O12", ["Li2CO3", "La2O3", "ZrO2"], **AIR).routes
    assert route.equation == "7 Li2CO3 + 3 La2O3 + 4 ZrO2 -> 2 Li7La3Zr2O12 + 7 CO2"
    assert route.reaction_energy < 2 * route.last_step_energy < 0
    assert "La2Zr2O7" in route.competing


def test_a_stable_range_ends_where_predictions_say(fetched):
    found = fetched.synthesis("CaCO3", atmosphere={"CO2": 1})
    (coldest, hottest), (_, (low, high)) = found.stable_range, found.stable_range_intervals
    assert (coldest, low < 1160 < high, high - low < 120) == (300, True, True)
    distances = [
        fetched.predict_ehull("CaCO3", temperature=hottest + step, atmosphere="CO2").hull_distance
        for step in (0, 2)
    ]
    assert distances[0] == 0 < distances[1]


@pytest.mark.parametrize("conditions", [{}, {"atmosphere": "air"}, {"temperature": "700C"}])
def test_lifepo4_needs_little_oxygen(fetched, conditions):
    found = fetched.synthesis("LiFePO4", **conditions)
    assert ("needs_low_oxygen" in codes(found), found.oxygen_range[1] < 1e-3) == (True, True)
    assert ("unstable_here" in codes(found)) == (found.conditions.atmosphere == "air")
    assert found.conditions.atmosphere == conditions.get("atmosphere", "inert")


@pytest.mark.parametrize("target", ["Mg7O", "NaCl3", "MgO3", "LiFe3P2O5"])
@pytest.mark.parametrize("precursors", [None, ["MgO", "NaCl"]])
def test_a_target_that_is_never_stable_gets_no_recipe(fetched, target, precursors):
    found = fetched.synthesis(target, precursors)
    assert (found.routes, found.stable_range, found.oxygen_range) == ([], None, None)
    assert codes(found)[0] == "never_stable"


def test_a_target_that_air_destroys_is_told_what_it_needs(fetched):
    found = fetched.synthesis("LaTiO3", atmosphere="air")
    assert (found.routes, codes(found)[:2]) == ([], ["unstable_here", "needs_low_oxygen"])
    assert {*fetched.synthesis("LaTiO3").routes[0].precursors} == {"La2O3", "Ti2O3"}
    dead_end = fetched.synthesis("LaTiO3", ["La(OH)3", "TiO2"])
    assert (dead_end.routes[0].last_step_energy > 0.1, "no_route" in codes(dead_end)) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    ("target", "precursors", "conditions", "equation"),
    [
        ("SiC", "SiO2,C", {"temperature": 2000}, "SiO2 + 3 C -> 2 CO + SiC"),
        ("BaS", "BaSO4,C", {"temperature": 1373}, "BaSO4 + 4 C -> 4 CO + BaS"),
        ("MnO", "MnO2", {"atmosphere": "H2=0.05"}, "MnO2 + H2 -> H2O + MnO"),
        ("MgH2", None, {}, "Mg + H2 -> MgH2"),
        ("CsPbI3", None, {}, "CsI + PbI2 -> CsPbI3"),
        ("LaOF", None, {}, "La2O3 + LaF3 -> 3 LaOF"),
        ("Li6PS5Cl", None, {}, "2 LiCl + P2S5 + 5 Li2S -> 2 Li6PS5Cl"),
        ("YBa2Cu3O7", None, {}, "8 BaCO3 + 2 Y2O3 + 12 CuO + O2 -> 4 YBa2Cu3O7 + 8 CO2"),
    ],
)
def test_the_first_route_is_the_one_that_laboratories_take(
    fetched, target, precursors, conditions, equation
):
    found = fetched.synthesis(target, precursors, **conditions)
    assert (found.routes[0].equation, "no_route" in codes(found)) == (equation, False)


def test_a_near_miss_gets_routes_and_a_warning(fetched):
    found = fetched.synthesis("LaNiO3")
    assert (bool(found.routes), found.conditions.atmosphere) == (True, "oxygen")
    assert {"unstable_here", "unanchored"} <= {*codes(found)}


def test_a_precursor_is_read_as_any_formula_is(fetched):
    (route,) = fetched.synthesis("LaFeO3", ["La2 O3", "Fe2 O3"], **AIR).routes
    assert route.equation == "La2O3 + Fe2O3 -> 2 LaFeO3"
    assert "possible_typo" in codes(fetched.synthesis("BaTiO3", "BaCO3 TiO2", **AIR))


def test_precursors_that_cannot_make_it_say_so(fetched):
    lacking = fetched.synthesis("BaTiO3", ["BaCO3", "ZrO2"], **AIR)
    assert (lacking.routes, codes(lacking)[0]) == ([], "no_route")
    assert "They hold Zr" in lacking.warnings[0].message
    assert lacking.to_dataframe().warning_codes[0].startswith("no_route")
    spare = fetched.synthesis("BaTiO3", "BaCO3, TiO2 + ZrO2, O2", **AIR)
    assert ([r.precursors for r in spare.routes], codes(spare)[0]) == (
        [["BaCO3", "TiO2"]],
        "input_ignored",
    )
    for precursors, cause in (
        ("BaO,Xx", "Among the precursors"),
        ("BaO,NH3", "is a gas"),
        ("TiBaO3", "itself"),
    ):
        with pytest.raises(hullcast.InputError, match=cause):
            fetched.synthesis("BaTiO3", precursors, **AIR)
    with pytest.raises(hullcast.InputError, match="solid compound"):
        fetched.synthesis("CO2")


def test_every_route_gives_the_same_recipe(
    fetched, fetched_client, fetched_database, run, tmp_path
):
    (tmp_path / ".hullcast.db").write_bytes(fetched_database.read_bytes())
    precursors = ["SrCO3", "TiO2"]
    expected = fetched.synthesis("SrTiO3", precursors, **AIR).model_dump(mode="json")
    body = {"target": "SrTiO3", "precursors": precursors} | AIR
    assert fetched_client.post("/synthesis", json=body).json() == expected
    flags = "--precursors SrCO3,TiO2 --temperature 1273 --atmosphere air --json"
    assert json.loads(run("synthesis", "SrTiO3", *flags.split()).stdout) == expected

    upload = {"files": ("cell.cif", p1_cif(cubic_perovskite("Sr Ti O", 3.9)))}
    query = AIR | {"precursors": "SrCO3,TiO2", "format": "csv"}
    table = fetched_client.post("/synthesis/files", params=query, files=upload).text
    (row,), (route,) = csv.DictReader(io.StringIO(table)), expected["routes"]
    assert (row["equation"], row["atmosphere"]) == (route["equation"], "air")
    assert float(row["reaction_energy"]) == pytest.approx(route["reaction_energy"], abs=0.02)
    picture = fetched_client.post("/synthesis?format=svg", json=body).text
    assert "In orange" in picture
