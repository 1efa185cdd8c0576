import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, fcc111, molecule, mx2, nanotube
from pymatgen.core import Structure

import hullcast
from hullcast.features.vacuum import has_vacuum
from hullcast.io.structures.objects import crystal_of_atoms
from hullcast.relaxation import starting_cells
from support.environment import shared
from support.structures import read_cif, rutile

# Hull distances by Nequix, in eV/atom.
ROUGH_CELLS = {
    **dict.fromkeys(("CaTiO3_cubic_a3.87", "CaTiO3_cubic_a4.0", "CaTiO3_cubic_a4.2"), 0.067),
    **dict.fromkeys(("LiNbO3_cubic_a3.7", "LiNbO3_cubic_a3.96"), 0.175),
    "MgO_rattle0.1": 0.001,
    "Si_experimental": 0.003,
    "C_graphite": 0.008,
    "C_dia": 0.143,
    "O_fcc": 1.28,
}


def codes(result):
    return {notice.code for notice in result.warnings}


def periodic(atoms, vacuum=None):
    if vacuum:
        atoms.center(vacuum=vacuum, axis=np.flatnonzero(~atoms.pbc))
    atoms.pbc = True
    return atoms


def perovskite(a):
    sites = np.array([[0, 0, 0], [1, 1, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]]) / 2
    return Atoms("CaTiO3", scaled_positions=sites, cell=[a] * 3, pbc=True)


NOT_BULK = {
    "monolayer": periodic(mx2("MoS2"), 4),
    "thick slab": periodic(fcc111("Cu", (1, 1, 20)), 4),
    "molecule": periodic(molecule("C6H6"), 3),
    "wire": periodic(nanotube(5, 0, length=1), 4),
}


@pytest.fixture(params=["potential", "nequix-oam"])
def model(request):
    return request.param


@pytest.mark.parametrize("name", ROUGH_CELLS)
def test_rough_cells_come_out_as_nequix_has_them(public_predictor, model, name):
    result = public_predictor.relax(shared(f"inputs/rough/{name}.cif"), model=model)
    assert result.relaxation.converged
    low, high = result.hull_distance_interval
    assert low <= ROUGH_CELLS[name] <= high
    assert high - low < 2
    if model == "nequix-oam":
        assert result.hull_distance == pytest.approx(ROUGH_CELLS[name], abs=0.01)
    assert ((result.probability_stable or 0) >= 0.35) == (ROUGH_CELLS[name] < 0.025)


@pytest.mark.parametrize("options", [{}, {"relax": False}, {"model": "structure"}])
def test_a_worse_cell_gets_no_better_chance(options):
    results = [hullcast.predict_ehull(perovskite(a), **options) for a in (3.87, 4.0, 4.2, 4.6)]
    chances = [result.probability_stable or 0 for result in results]
    assert max(chances[1:]) <= chances[0] + 0.02


@pytest.mark.parametrize("scale", [0.6, 0.9, 1.15, 1.7])
def test_a_scaled_cell_comes_back(scale):
    usual = hullcast.relax(perovskite(4.2))
    result = hullcast.relax(perovskite(3.9 * scale))
    assert result.formation_energy_per_atom == pytest.approx(
        usual.formation_energy_per_atom, abs=0.003
    )
    assert (result.relaxation.converged, result.relaxation.space_group) == (True, 221)
    volume = result.to_ase().get_volume()
    assert result.relaxation.volume_change == pytest.approx(
        volume / (3.9 * scale) ** 3 - 1, abs=1e-5
    )
    assert result.relaxation.energy_change < -0.1


@pytest.mark.parametrize(("a", "noise"), [(4.21, 0.02), (4.25, 0.04), (4.35, 0), (4.4, 0)])
def test_a_cell_that_is_a_little_off_gets_the_relaxed_energy(a, noise):
    atoms = bulk("MgO", "rocksalt", a=a, cubic=True) * 2
    atoms.rattle(noise, seed=0)
    result, rough = hullcast.relax(atoms), hullcast.relax(bulk("MgO", "rocksalt", a=4.6))
    assert result.formation_energy_per_atom == pytest.approx(
        rough.formation_energy_per_atom, abs=0.01
    )


def test_the_cell_as_given_lies_higher_by_the_energy_change():
    relaxed = hullcast.relax(perovskite(4.2))
    start, end = (
        hullcast.predict_formation_energy(cell, relax=False)
        for cell in (perovskite(4.2), relaxed.cif)
    )
    assert start.relaxation is None
    fall = end.formation_energy_per_atom - start.formation_energy_per_atom
    assert relaxed.relaxation.energy_change == pytest.approx(fall, abs=1e-4)


def test_the_relaxed_cell_is_at_rest_and_keeps_its_symmetry():
    start = rutile().apply_strain([0.08, 0.08, -0.05])
    result = hullcast.relax(start)
    atoms = result.to_ase()
    atoms.calc = hullcast.calculator()
    assert np.abs(atoms.get_forces()).max() < 0.05
    assert np.abs(atoms.get_stress()).max() < 0.004  # eV/Å³, or 0.6 GPa
    assert result.to_pymatgen().get_space_group_info(symprec=1e-5)[1] == 136
    assert list(atoms.numbers) == list(start.atomic_numbers)
    assert Structure.from_str(result.cif, fmt="cif").matches(result.to_pymatgen())
    assert read_cif(result.cif).space_group == 136


def test_a_left_handed_cell_is_not_mirrored():
    helix = [[0.22, 0, 1 / 3], [0, 0.22, 2 / 3], [-0.22, -0.22, 0]]
    selenium = Atoms("Se3", scaled_positions=helix, cell=[4.4, 4.4, 5, 90, 90, 120], pbc=True)
    selenium.set_cell(selenium.cell[[1, 0, 2]])
    result = hullcast.relax(selenium)
    assert read_cif(result.cif).space_group == result.space_group == 152


def test_a_supercell_or_a_batch_relaxes_alike():
    cell = rutile().apply_strain(0.05)
    alone = hullcast.Predictor().relax(cell)
    for result in hullcast.Predictor().relax_batch([cell * (2, 1, 1), bulk("Fe"), cell])[::2]:
        assert result.formation_energy_per_atom == pytest.approx(
            alone.formation_energy_per_atom, abs=1e-3
        )


def test_a_cell_of_512_atoms_with_no_symmetry_relaxes():
    atoms = bulk("MgO", "rocksalt", a=4.3, cubic=True) * 4
    atoms.rattle(0.04, seed=0)
    result, small = hullcast.relax(atoms), hullcast.relax(bulk("MgO", "rocksalt", a=4.6))
    assert result.relaxation.converged
    assert result.formation_energy_per_atom == pytest.approx(
        small.formation_energy_per_atom, abs=0.005
    )


def test_past_nequixs_limit_the_potential_answers_alone(public_predictor):
    atoms = bulk("Cu", cubic=True) * (6, 6, 5)
    assert public_predictor.relax(atoms).model.name == "potential"
    with pytest.raises(hullcast.InputError, match="up to 600 atoms"):
        public_predictor.relax(atoms, model="nequix-oam")


def test_nequix_answers_only_by_name(public_predictor):
    atoms = bulk("Cu", cubic=True)
    assert public_predictor.relax(atoms).model.name == "potential"
    assert public_predictor.relax(atoms, model="nequix-oam").model.name == "nequix-oam"


def test_a_heap_of_atoms_is_refused():
    heap = bulk("C", "sc", a=0.7) * 8
    heap.set_cell([30, 30, 30])
    with pytest.raises(hullcast.InputError, match="denser than in any crystal"):
        hullcast.relax(heap)


@pytest.mark.parametrize(
    "options", [{}, {"relax": False}, {"model": "structure"}, {"model": "hybrid"}]
)
@pytest.mark.parametrize("name", NOT_BULK)
def test_what_is_no_bulk_crystal_gets_no_chance(name, options):
    result = hullcast.predict_ehull(NOT_BULK[name], **options)
    assert "sparse_cell" in codes(result)
    assert result.probability_stable == 0
    assert not (result.relaxation and result.relaxation.converged)


def test_layered_and_molecular_crystals_are_bulk():
    graphite = Atoms(
        "C2", scaled_positions=[[0, 0, 0], [1 / 3, 2 / 3, 0]], cell=[2.46, 2.46, 4.3, 90, 90, 120]
    )
    iodine = Atoms("I2", [[0, 0, 0], [1.55] * 3], cell=[4.7] * 3)
    crystals = [crystal_of_atoms(atoms) for atoms in (graphite, iodine, bulk("Cs"))]
    assert not has_vacuum(crystals).any()


def test_an_unconverged_cell_gets_no_verdict(monkeypatch):
    magnesia = bulk("MgO", "rocksalt", a=4.6)
    assert hullcast.Predictor().relax(magnesia).probability_stable > 0.8
    monkeypatch.setattr(starting_cells, "RELAXATION_STEPS", 1)
    result = hullcast.Predictor().relax(magnesia)
    assert (result.relaxation.converged, result.relaxation.steps) == (False, 1)
    assert "not_converged" in codes(result)
    assert (result.verdict, result.probability_stable) == ("withheld", None)
    assert np.ptp(result.hull_distance_interval) > 0.6


def test_a_cell_that_falls_apart_gets_no_verdict():
    result = hullcast.relax(bulk("Xe", "fcc", a=3.6))
    assert "fell_apart" in codes(result)
    assert (result.verdict, result.probability_stable) == ("withheld", None)


def test_a_cell_that_collapses_is_answered_as_it_started(monkeypatch):
    predictor = hullcast.Predictor()
    respond = predictor.models["potential"].respond

    def attract(batch, rows=None):
        """A potential with a hole: the energy falls with the volume, without end."""
        volumes = batch.volumes / batch.atom_counts
        return respond(batch, rows)._replace(
            energies=volumes, virials=volumes[:, None, None] * np.eye(3)
        )

    monkeypatch.setattr(predictor.models["potential"], "respond", attract)
    result = predictor.relax(bulk("MgO", "rocksalt", a=4.2))
    assert "collapsed" in codes(result)
    assert (result.relaxation.converged, result.relaxation.volume_change) == (False, 0)
    assert (result.verdict, result.probability_stable) == ("withheld", None)


def test_atoms_that_start_pressed_together_come_apart(model, public_predictor):
    sites = [[0, 0, 0], [1.9, 1.9, 1.55], [1.9, 1.9, 2.45]]
    pressed = Atoms("SrSeO", positions=sites, cell=[3.8, 3.8, 4], pbc=True)
    result = public_predictor.relax(pressed, model=model)
    assert result.relaxation.converged
    assert result.to_ase().get_distance(1, 2, mic=True) > 1.6
    assert result.formation_energy_per_atom < -1


def test_a_cell_that_stays_jammed_gets_no_verdict(monkeypatch):
    monkeypatch.setattr(starting_cells, "_JAMMED_CONTACT", 1.5)
    result = hullcast.Predictor().relax(bulk("MgO", "rocksalt", a=4.2))
    assert "collapsed" in codes(result)
    assert (result.verdict, result.probability_stable) == ("withheld", None)


def test_a_cell_that_ends_far_too_large_gets_no_verdict(monkeypatch):
    predictor = hullcast.Predictor()
    monkeypatch.setattr(type(predictor.models.types.library), "atomic_volume", lambda *_: 4.0)
    result = predictor.relax(bulk("MgO", "rocksalt", a=4.2))
    assert ("fell_apart" in codes(result), result.verdict) == (True, "withheld")


def test_a_batchs_answers_dont_depend_on_the_cores():
    cells = [bulk(symbol, cubic=True) * 3 for symbol in ("Cu", "Al", "Fe", "Si", "Ag", "W")] * 5
    cells = [cell.copy() for cell in cells]
    for place, cell in enumerate(cells):
        cell.set_cell(cell.cell * (1 + place / 500), scale_atoms=True)
    predictor = hullcast.Predictor()
    assert sum(map(len, cells)) > 1.5 * predictor.models.atoms_at_once
    assert predictor.relax_batch(cells, cores=1) == predictor.relax_batch(cells, cores=3)


def test_a_symmetric_cif_is_on_the_conventional_cell():
    text = hullcast.relax(bulk("MgO", "rocksalt", a=4.2), symmetric_cif=True).cif
    assert "'F m -3 m'" in text
    assert len(Structure.from_str(text, fmt="cif")) == 8
