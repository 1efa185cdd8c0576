import pytest

import hullcast
from support.structures import cif, p1_cif, rock_salt, rutile


def predict(**fields):
    result = hullcast.predict_formation_energy(**fields)
    low, high = result.formation_energy_interval
    return high - low, {notice.code for notice in result.warnings}


def scaled(structure, volume):
    return {
        "cif": p1_cif(structure.copy().scale_lattice(structure.volume * volume)),
        "model": "structure",
    }


@pytest.mark.parametrize(
    ("usual", "unusual", "code"),
    [
        ({"formula": "CeO2"}, {"formula": "PaO2"}, "rare_element"),
        (
            {"formula": "MgO", "space_group": 225},
            {"formula": "MgO", "space_group": 207},
            "rare_space_group",
        ),
        (
            {"formula": "LiFePO4", "space_group": 62},
            {"formula": "LiFePO4", "space_group": 229},
            "unlikely_space_group",
        ),
        ({"formula": "NaCl"}, {"formula": "Na7Cl19"}, "unusual_composition"),
        ({"formula": "ZnO"}, {"formula": "Zn0.999Al0.001O"}, "unusual_composition"),
        (scaled(rutile(), 1), scaled(rutile(), 0.8), "strained_cell"),
        (scaled(rutile(), 1), scaled(rutile(), 1.2), "strained_cell"),
        (scaled(rock_salt(), 1), scaled(rock_salt(), 0.8), "strained_cell"),
        (scaled(rock_salt(), 1), scaled(rock_salt(), 1.2), "strained_cell"),
        (scaled(rock_salt(), 1), {"cif": cif("12", ["Na 0 0 0", "Cl 0.2 0 0"])}, "sparse_cell"),
        (
            scaled(rock_salt(), 1),
            {"cif": cif("3.5", ["Na 0 0 0", "Cl 0.25 0 0"]), "model": "structure"},
            "close_contact",
        ),
    ],
)
def test_far_from_the_data_the_interval_widens_and_says_why(usual, unusual, code):
    (usual_width, usual_codes), (width, codes) = predict(**usual), predict(**unusual)
    assert usual_codes == set()
    assert code in codes
    assert width > usual_width


@pytest.mark.parametrize("system", ["Mn-Ni-O", "Ti-O", "Fe-Al-Si"])
def test_a_formula_alone_is_never_above_its_likely_space_groups(system):
    for candidate in hullcast.screen(system, max_subscript=3, structures=0).candidates:
        requests = [
            {"formula": candidate.formula, "space_group": g.number} for g in candidate.space_groups
        ]
        energies = [
            r.formation_energy_per_atom for r in hullcast.predict_formation_energy_batch(requests)
        ]
        listed = [group.formation_energy_per_atom for group in candidate.space_groups]
        assert energies == pytest.approx(listed, abs=1e-5)
        assert candidate.formation_energy_per_atom <= min(listed)
