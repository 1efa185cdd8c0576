"""Reactions and windows, beside pymatgen called directly on the public table."""

import json

import pandas as pd
import pytest
from pymatgen.analysis.interface_reactions import InterfacialReactivity
from pymatgen.analysis.phase_diagram import PDEntry, PhaseDiagram
from pymatgen.core import Composition, Element

import hullcast
from support.structures import cif


@pytest.fixture(scope="module")
def diagram_of(public_file):
    table = pd.read_csv(public_file, keep_default_na=False)

    def build(*symbols):
        rows = table[
            table.formula_pretty.str.fullmatch(rf"(?:(?:{'|'.join(symbols)})(?![a-z])|[\d()])+")
        ]
        pairs = zip(
            map(Composition, rows.formula_pretty), rows.formation_energy_per_atom, strict=True
        )
        return PhaseDiagram([PDEntry(c, energy * c.num_atoms) for c, energy in pairs])

    return build


def react(client, *reactants):
    return client.post("/reaction", json={"reactants": reactants}).json()


def codes(answer):
    return [warning["code"] for warning in answer["warnings"]]


def assert_balanced(equation):
    def atoms(side):
        terms = (["1", *term.split()][-2:] for term in side.split(" + "))
        return sum((Composition(formula) * float(n) for n, formula in terms), Composition())

    left, right = map(atoms, equation.split(" -> "))
    assert left.as_dict() == pytest.approx(right.as_dict(), rel=1e-4)


def test_a_sulfide_on_a_cathode(public_client, diagram_of):
    answer = react(public_client, "Li3PS4", "LiCoO2")
    diagram = diagram_of("Li", "P", "S", "Co", "O")
    kinks = InterfacialReactivity(Composition("Li3PS4"), Composition("LiCoO2"), diagram).get_kinks()
    assert answer["reaction_energy"] == pytest.approx(-0.413, abs=5e-4)
    for reaction, (_, fraction, energy, expected, _) in zip(
        answer["reactions"], kinks[1:-1], strict=True
    ):
        assert (reaction["fraction"], reaction["energy_per_atom"]) == pytest.approx(
            (fraction, energy), abs=1e-5
        )
        assert {Composition(p["formula"]) for p in reaction["products"]} == set(expected.products)
        assert_balanced(reaction["equation"])
    assert [r["treatment"] for r in answer["reactants"]] == ["on_hull"] * 2
    assert answer["warnings"] == []


def test_a_garnet_on_the_same(public_client):
    answer = react(public_client, "Li7La3Zr2O12", "LiCoO2")
    assert (answer["reaction_energy"], answer["reactions"]) == (0, [])


@pytest.mark.parametrize(
    ("formula", "window"),
    [("Li3PS4", [1.71, 2.37]), ("Li3PO4", [0.69, 4.19]), ("SiO2", [1.32, None])],
)
def test_windows(public_client, diagram_of, formula, window):
    answer = public_client.post(
        "/stability-window", json={"formula": formula, "element": "Li"}
    ).json()
    assert answer["window"] == pytest.approx(window, abs=0.005)
    diagram = diagram_of("Li", *map(str, Composition(formula)))
    profile = diagram.get_element_profile(Element("Li"), Composition(formula))
    for step, stage in zip(answer["steps"], profile, strict=True):
        assert (step["range"][0], step["uptake"]) == pytest.approx(
            (-stage["chempot"], stage["evolution"]), abs=1e-5
        )
        assert_balanced(step["equation"])


@pytest.mark.parametrize(
    ("formula", "element", "warnings"),
    [
        *((formula, "Li", []) for formula in ("LiF", "LiCl", "LiBr", "LiI", "Li2S", "Li3N")),
        *((formula, "Na", []) for formula in ("NaCl", "NaBr", "Na3PS4")),
        ("NaF", "Na", []),
        ("Li2Se", "Li", []),
    ],
)
def test_the_learned_hulls_own_error_refuses_no_common_salt(
    public_predictor, diagram_of, formula, element, warnings
):
    answer = public_predictor.stability_window(formula, element)
    salt = Composition(formula)
    profile = diagram_of(*map(str, salt)).get_element_profile(Element(element), salt)
    assert [step.range[0] for step in answer.steps] == pytest.approx(
        [-stage["chempot"] for stage in profile], abs=1e-5
    )
    assert [warning.code for warning in answer.warnings] == warnings


def test_the_answer_says_what_was_predicted_added_or_moved(oxides_client):
    low, high = ({"formula": "MnNiO2", "formation_energy_per_atom": e} for e in (-1.65, -1.5))
    added, moved = (react(oxides_client, material, "O2") for material in (low, high))
    assert [a["reactants"][0]["treatment"] for a in (added, moved)] == [
        "added_to_hull",
        "moved_to_hull",
    ]
    assert (codes(added), codes(moved)) == ([], ["above_hull"])
    assert added["reaction_energy"] > moved["reaction_energy"]

    cell = cif("4.5", ["Mn 0 0 0", "O .5 .5 .5"], symbol="Fm-3m")
    predicted = react(oxides_client, {"cif": cell}, "MnO2")
    assert [r["energy_source"] for r in predicted["reactants"]] == ["predicted", "reference"]
    assert "predicted_energy" in codes(predicted)


def test_a_compound_far_above_the_hull_has_no_window(oxides_client):
    body = {"formula": "NiO", "element": "O", "formation_energy_per_atom": -1.0}
    answer = oxides_client.post("/stability-window", json=body).json()
    assert (answer["window"], bool(answer["steps"])) == (None, True)


def test_without_references_or_across_a_gap_they_refuse(client, public_client, oxides_file):
    assert "references fetch" in react(client, "MgO", "Al2O3")["detail"]
    assert "lack stable phases of Pa-F" in react(public_client, "Pa", "F2")["detail"]
    assert "lack stable phases of Er-Br" in react(public_client, "Er", "Br2")["detail"]
    with pytest.raises(hullcast.InputError, match="nothing with Li"):
        hullcast.Predictor(references=oxides_file).stability_window("NiO", "Li")
    with pytest.raises(hullcast.InputError, match="lack stable phases"):
        hullcast.Predictor(references={"Li2O": -2.06, "P2O5": -2.45}).stability_window("P2O5", "Li")


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("/reaction", {"reactants": ["NiO", "Ni2O2"]}, "same composition"),
        ("/reaction", {"reactants": ["NiO"]}, "at least 2"),
        ("/reaction", {"reactants": ["NiO", "mno"]}, "Did you mean MnO"),
        ("/stability-window", {"formula": "O2", "element": "O"}, "other than O"),
        ("/stability-window", {"formula": "NiO", "element": "mn"}, "Did you mean Mn"),
    ],
)
def test_refusals(oxides_client, route, body, cause):
    assert cause in oxides_client.post(route, json=body).json()["detail"]


def test_the_commands_python_and_http_agree_and_draw(run, oxides_client, oxides_file, tmp_path):
    run("references", "import", oxides_file, "--name", "oxides")
    printed = run("react", "MnO2", "NiO", "--json", "--plot", "r.png").stdout
    assert json.loads(printed) == react(oxides_client, "MnO2", "NiO")
    window = hullcast.Predictor(references=oxides_file).stability_window("MnO", "O").window
    assert (
        f"holds from {window[0]:.2f} to {window[1]:.2f}"
        in run("window", "MnO", "O", "--plot", "w.svg").stdout
    )
    assert (tmp_path / "r.png").read_bytes()[1:4] == b"PNG"
    assert "MnO against O: holds" in (tmp_path / "w.svg").read_text()


def test_a_systems_hull_with_its_candidates_is_pymatgens(public_predictor, diagram_of):
    expected = diagram_of("Mn", "Ni", "O")
    candidates = public_predictor.screen(
        "Mn-Ni-O", in_references=False, limit=3, structures=0
    ).candidates
    diagram = public_predictor.phase_diagram("Mn-Ni-O", candidates)
    added = [e for e in diagram.all_entries if e.attribute["energy_source"] == "predicted"]
    assert len(diagram.all_entries) == len(expected.all_entries) + 3
    distances = [expected.get_e_above_hull(entry, allow_negative=True) for entry in added]
    assert sorted(distances) == pytest.approx(sorted(c.hull_distance for c in candidates), abs=1e-6)


def test_a_formulas_scale_changes_no_window_or_reaction(public_predictor):
    usual = public_predictor.stability_window("Li3PS4", "Li")
    for formula in ("Li3e-8P1e-8S4e-8", "Li30000P10000S40000"):
        assert public_predictor.stability_window(formula, "Li").steps == usual.steps
        energies = (
            public_predictor.react(f, "LiCoO2").reaction_energy for f in (formula, "Li3PS4")
        )
        assert len(set(energies)) == 1


def test_a_formulas_rounding_costs_it_no_window(public_predictor):
    rounded, neutral = (
        public_predictor.stability_window(f, "Li") for f in ("Li0.33La0.56TiO3", "Li0.35La0.55TiO3")
    )
    assert rounded.window == pytest.approx(neutral.window, abs=0.1)
    assert "rounded_formula" in [warning.code for warning in rounded.warnings]


def test_an_open_end_is_explained_and_volts_allow_for_the_charge(public_predictor):
    answer = public_predictor.stability_window("Na3PS4", "Li")
    assert (answer.window[1], answer.warnings[0].code) == (None, "open_window")
    magnesia = public_predictor.stability_window("MgO", "Mg")
    assert magnesia.voltage_window == pytest.approx((0, magnesia.window[1] / 2), abs=1e-5)
