import json

import numpy as np
import pytest
from ase.build import bulk

import hullcast
from support.structures import cubic, cubic_perovskite, p1_cif

SADDLES = {
    "CaTiO3": (cubic_perovskite("Ca Ti O", 3.9), 62, 0.065),
    "BaZrS3": (cubic_perovskite("Ba Zr S", 5.0), 62, 0.034),
    "CsPbI3": (cubic_perovskite("Cs Pb I", 6.3), 62, 0.024),
    "BaTiO3": (cubic_perovskite("Ba Ti O", 4.0), 160, 0.014),
    "bcc Ti": (bulk("Ti", "bcc", a=3.25), 194, 0.076),
    "SrTiO3": (cubic_perovskite("Sr Ti O", 3.9), 221, 0),
    "KTaO3": (cubic_perovskite("K Ta O", 4.0), 221, 0),
    "BaZrO3": (cubic_perovskite("Ba Zr O", 4.2), 221, 0),
    "WO3": (cubic(221, 3.8, ["W", "O"], [[0, 0, 0], [0.5, 0, 0]]), 221, 0),
    "MgO": (bulk("MgO", "rocksalt", a=4.2), 225, 0),
    "PuN": (bulk("PuN", "rocksalt", a=4.9), 225, 0),
    "Si": (bulk("Si"), 227, 0),
}


@pytest.mark.parametrize("name", SADDLES)
def test_a_saddle_is_left_and_a_minimum_is_kept(name):
    cell, space_group, gain = SADDLES[name]
    kept, followed = (hullcast.relax(cell, follow_soft_modes=flag) for flag in (False, True))
    assert (kept.relaxation.soft_mode_gain, followed.relaxation.space_group) == (None, space_group)
    assert followed.relaxation.soft_mode_gain == pytest.approx(gain, abs=0.003 * bool(gain))
    fall = kept.formation_energy_per_atom - followed.formation_energy_per_atom
    assert fall == pytest.approx(gain, rel=0.2, abs=0.002)


def test_every_route_follows_them(client, run, tmp_path):
    text = p1_cif(SADDLES["CsPbI3"][0])
    (tmp_path / "a.cif").write_text(text)
    for route in ("/relax", "/predict/ehull", "/predict/formation-energy"):
        alone = client.post(route, json={"cif": text, "follow_soft_modes": True}).json()
        upload = client.post(
            f"{route}/files?follow_soft_modes=true", files={"files": ("a.cif", text)}
        )
        assert alone["relaxation"] == upload.json()["results"][0]["relaxation"]
        assert alone["relaxation"]["space_group"] == 62
    for command in ("relax", "predict"):
        (result,) = json.loads(run(command, "a.cif", "--follow-soft-modes", "--json").stdout)[
            "results"
        ]
        assert result["relaxation"]["space_group"] == 62


def test_a_cell_past_the_limit_is_refused():
    atoms = bulk("Cu", cubic=True) * 3
    atoms.rattle(0.1, seed=0)
    with pytest.raises(hullcast.InputError, match="108 atoms, and the limit is 100"):
        hullcast.relax(atoms, follow_soft_modes=True)


def test_the_calculator_gives_coppers_phonons():
    from ase import Atoms
    from phonopy import Phonopy
    from phonopy.structure.atoms import PhonopyAtoms

    cell = hullcast.relax(bulk("Cu")).to_ase()
    unit = PhonopyAtoms(numbers=cell.numbers, cell=cell.cell[:], positions=cell.positions)
    phonons = Phonopy(unit, np.diag([4, 4, 4]), "P")
    phonons.generate_displacements()
    phonons.forces = [
        hullcast.calculator().get_forces(Atoms(c.numbers, c.positions, cell=c.cell, pbc=True))
        for c in phonons.supercells_with_displacements
    ]
    phonons.produce_force_constants()
    phonons.run_band_structure([np.linspace([0, 0, 0], [0.5, 0, 0.5], 30)])
    # Neutron scattering gives 7.3 THz.
    assert np.max(np.vstack(phonons.band_structure.frequencies)) == pytest.approx(7.3, rel=0.12)
