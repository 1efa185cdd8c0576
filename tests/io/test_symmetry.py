import csv

import pytest
from ase.build import bulk
from pymatgen.symmetry.groups import SpaceGroup

from hullcast.core.errors import InputError
from hullcast.core.space_group import space_group_of
from hullcast.core.symmetry import SYMMETRY_OF_SPACE_GROUP, Symmetry, space_group_symbol
from hullcast.io.structures.objects import crystal_of_atoms
from hullcast.io.symmetry_names import read_space_group, read_symmetry
from support.environment import ROOT

with (ROOT / "tests/data/space-groups.tsv").open(encoding="utf-8") as table:
    TYPED = [tuple(row.values()) for row in csv.DictReader(table, delimiter="\t")]
TYPED += [
    ("Fm-3m (225)", "225"),
    ("No. 62", "62"),
    ("225.0", "225"),
    (r"$R\overline{3}c$", "167"),
    ("P 21/n 21/m 21/a", "62"),
    ("P 1 21/c 1", "14"),
    ("P6<sub>3</sub>/mmc", "194"),
    ("F d -3 m Z", "227"),
    ("Pa3", "205"),
    ("Aem2", "39"),
    ("P3121", "152"),
    ("P312", "149"),
    ("Fm-3m (221)", "refuse"),
    ("", "refuse"),
    ("-14", "refuse"),
    ("14.5", "refuse"),
    ("P", "refuse"),
]


@pytest.mark.parametrize(("typed", "number"), TYPED)
def test_typed_space_groups(typed, number):
    if number == "refuse":
        with pytest.raises(InputError, match="space group"):
            read_space_group(typed)
    else:
        assert read_space_group(typed) == int(number)


def test_all_groups_agree_with_pymatgen():
    for number, symmetry in SYMMETRY_OF_SPACE_GROUP.items():
        theirs = SpaceGroup.from_int_number(number)
        assert read_space_group(space_group_symbol(number)) == number
        assert read_space_group(theirs.symbol) == number
        assert read_symmetry(number, theirs.point_group, theirs.crystal_system) == symmetry


@pytest.mark.parametrize("typed", ["-3m", "3̄m", "−3m", "-3m1", "D3d"])
def test_a_point_group_brings_its_crystal_system(typed):
    assert read_symmetry(None, typed, None) == Symmetry("trigonal", "-3m")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ((225, None, "trigonal"), "contradicts"),
        ((225, "-3m", None), "contradicts"),
        ((None, "5m", None), "point group"),
        ((None, None, "fcc"), "crystal system"),
    ],
)
def test_impossible_symmetry_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        read_symmetry(*given)


@pytest.mark.parametrize("repeats", [2, 5])
def test_a_rattled_vacancy_cell_has_its_group_at_a_tenth_of_an_angstrom(repeats, monkeypatch):
    copper = bulk("Cu", cubic=True) * repeats
    del copper[0]
    copper.rattle(0.005, seed=0)
    if repeats == 5:  # spglib would stop every other thread for seconds
        monkeypatch.delattr("spglib.get_symmetry_dataset")
    assert space_group_of(crystal_of_atoms(copper)) == 221
