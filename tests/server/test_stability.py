import pytest

from support.structures import cif


def ehull(client, formula=None, **fields):
    reply = client.post("/predict/ehull", json={"formula": formula, **fields})
    assert reply.status_code == 200, reply.text
    return reply.json()


def codes(answer):
    return {warning["code"] for warning in answer["warnings"]}


def products(answer):
    return {product["formula"]: product["fraction"] for product in answer["decomposition"]}


def test_without_references_the_hull_is_learned_and_the_answer_says_what_to_do(client):
    answer = ehull(client, "MgO")
    assert (answer["hull_method"], answer["decomposition"], answer["reference_sets"]) == (
        "learned",
        None,
        [],
    )
    assert answer["energy_above_hull"] < 0.05 < 0.5 < answer["probability_stable"]
    assert "hullcast references fetch" in answer["warnings"][-1]["message"]


def test_a_given_energy_moves_the_learned_distance_by_as_much(client):
    low, high = (ehull(client, "MgO", formation_energy_per_atom=energy) for energy in (-3.2, -2.8))
    assert high["hull_distance"] - low["hull_distance"] == pytest.approx(0.4)
    assert low["hull_distance"] < low["energy_above_hull"] == 0
    assert high["probability_stable"] < 0.1 < 0.9 < low["probability_stable"]


def test_a_given_energy_meets_the_exact_hull(oxides_client):
    answer = ehull(oxides_client, "Mn4O5", formation_energy_per_atom=-1.95)
    assert products(answer) == pytest.approx({"Mn3O4": 7 / 9, "MnO": 2 / 9})
    assert answer["hull_distance"] == pytest.approx(-1.95 + (7 * 2.05 + 2 * 1.98) / 9)
    assert (answer["energy_source"], answer["probability_stable"], answer["reference"]) == (
        "given",
        0,
        None,
    )
    assert (
        answer["model"]
        is answer["hull_distance_interval"]
        is answer["formation_energy_interval"]
        is None
    )
    assert [reference["name"] for reference in answer["reference_sets"]] == ["oxides"]


def test_below_the_hull_the_distance_is_negative(oxides_client):
    answer = ehull(oxides_client, "MnO1.25", formation_energy_per_atom=-2.06)
    assert answer["hull_distance"] == pytest.approx(-2.06 + (7 * 2.05 + 2 * 1.98) / 9)
    assert (answer["energy_above_hull"], answer["probability_stable"]) == (0, 1)


def test_a_known_stable_compound_is_shown_as_one(oxides_client):
    answer = ehull(oxides_client, "O6Mn4")
    assert (answer["energy_source"], answer["formation_energy_per_atom"]) == ("reference", -2.02)
    assert (answer["hull_distance"], answer["probability_stable"]) == (0, 1)
    assert (answer["reference"]["is_stable"], products(answer)) == (True, {"Mn2O3": 1})


def test_a_known_metastable_compound_is_not(oxides_client):
    answer = ehull(oxides_client, "MnNiO2")
    assert answer["hull_distance"] == answer["reference"]["energy_above_hull"] >= 0.05
    assert (answer["reference"]["is_stable"], answer["probability_stable"]) == (False, 0)


@pytest.mark.parametrize(
    "material",
    [{"formula": "NiO", "space_group": 221}, {"cif": cif("2.6", ["Ni 0 0 0", "O .5 .5 .5"])}],
)
def test_a_named_polymorph_is_predicted_and_compared_with_the_known_one(oxides_client, material):
    answer = ehull(oxides_client, **material)
    assert (answer["energy_source"], answer["reference"]["formation_energy_per_atom"]) == (
        "predicted",
        -1.22,
    )
    assert answer["hull_distance"] == pytest.approx(answer["formation_energy_per_atom"] + 1.22)
    shifted = [bound + 1.22 for bound in answer["formation_energy_interval"]]
    assert answer["hull_distance_interval"] == pytest.approx(shifted, abs=1e-5)


@pytest.mark.parametrize(("energy", "is_suspect"), [(-1.99, False), (-7.9, True), (-0.9, True)])
def test_an_energy_on_another_scale_gets_a_warning(oxides_client, energy, is_suspect):
    answer = ehull(oxides_client, "MnO", formation_energy_per_atom=energy)
    assert ("energy_scale" in codes(answer)) == is_suspect


def test_elements_that_the_references_lack_give_no_discovery(oxides_client):
    answer = ehull(oxides_client, "MgO")
    assert (answer["hull_method"], codes(answer)) == ("learned", {"reference_gap"})
    assert abs(answer["hull_distance"]) < 0.1


@pytest.mark.parametrize(
    "material",
    [
        {"formula": "PaF4"},
        {"formula": "ErBr3"},
        {"formula": "ErBr3", "formation_energy_per_atom": -2.1},
    ],
)
def test_holes_in_the_public_table_give_no_discovery(public_client, material):
    answer = ehull(public_client, **material)
    assert answer["hull_method"] == "learned"
    assert "reference_gap" in codes(answer)
    assert answer["hull_distance"] > -0.25


def test_the_corrupt_public_rows_are_not_in_the_hull(public_client):
    for formula in ("Cs3CrF7", "Sr2CrClO4", "BaGdCrFeO6", "MgCr2O4", "Li4CrFe3O8"):
        assert ehull(public_client, formula)["reference"] is None


def test_any_number_of_elements(public_client):
    answer = ehull(public_client, "LiNaKMgCaAlTiFeMnSi2PO18F", formation_energy_per_atom=-2.7)
    assert sum(products(answer).values()) == pytest.approx(1)
    hull = sum(p["fraction"] * p["formation_energy_per_atom"] for p in answer["decomposition"])
    assert answer["hull_distance"] == pytest.approx(-2.7 - hull, abs=1e-6)
