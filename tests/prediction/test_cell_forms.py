"""A cell is the same in each of the forms that it takes."""

from dataclasses import fields

import numpy as np
import pytest
from ase.build import bulk

import hullcast
from hullcast.core.batch import CrystalBatch
from hullcast.core.material import Crystal
from hullcast.prediction import results
from support.structures import olivine, rock_salt, rutile


@pytest.mark.parametrize("rows", [[1], [2, 0], [0, 1, 2], [1, 1, 2]])
def test_a_subset_is_the_batch_of_those_crystals(rows):
    batch = CrystalBatch.of(
        Crystal(cell.lattice.matrix, np.array(cell.atomic_numbers), cell.frac_coords)
        for cell in (rutile(), olivine(), rock_salt())
    )
    subset, rebuilt = batch.subset(np.array(rows)), CrystalBatch.of(batch[row] for row in rows)
    for field in fields(batch):
        np.testing.assert_array_equal(
            getattr(subset, field.name), getattr(rebuilt, field.name), strict=True
        )


@pytest.mark.parametrize("axes", [[0, 1, 2], [1, 0, 2]], ids=["right-handed", "left-handed"])
def test_a_fresh_result_has_the_very_crystal_of_its_poscar(axes):
    fresh = hullcast.relax(rock_salt())
    atoms = bulk("ZnO", "wurtzite", a=3.25, c=5.2) * (2, 1, 1)
    atoms.rattle(0.3, seed=1)
    coords = atoms.get_scaled_positions(wrap=False)[:, axes]
    crystal = Crystal(atoms.cell[axes], atoms.numbers, coords)
    made = type(fresh).of(crystal, **{name: v for name, v in fresh if name != "poscar"})
    stored = type(made).model_validate_json(made.model_dump_json())
    assert made == stored
    for name in ("lattice", "numbers", "frac_coords"):
        np.testing.assert_array_equal(
            getattr(made.crystal(), name), getattr(stored.crystal(), name), strict=True
        )


def test_a_triage_parses_none_of_its_own_poscars(monkeypatch):
    monkeypatch.delattr(results, "list_poscar")
    found = hullcast.Predictor().triage([rock_salt(), rock_salt(5.7)], known=[rock_salt()])
    assert (found.summary.unique, found.summary.stable) == (1, 2)
    assert found.results[0].matches_known == 0
