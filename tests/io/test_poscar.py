import numpy as np
import pytest

from hullcast.core.errors import InputError
from hullcast.io.structures.poscar import list_poscar
from hullcast.io.structures.sites import examine
from support.structures import POSCAR


def read(text):
    (listed,) = list_poscar(text)
    return examine(listed.read())


@pytest.mark.parametrize(
    "text",
    [
        POSCAR,
        POSCAR.replace("caesium chloride", ""),
        POSCAR.replace("caesium chloride", "1.5"),
        POSCAR.replace("\n", "\r\n"),
        POSCAR.replace("Cs Cl", "Cs_sv/a1b2 Cl/c3d4"),
        POSCAR.replace("Cs Cl", "Cs Cl ! species"),
        POSCAR.replace("1.0", "-74.088"),
        POSCAR.replace("1.0", "4.2 ! scale").replace(
            "4.2 0 0\n0 4.2 0\n0 0 4.2", "1 0 0\n0 1 0\n0 0 1"
        ),
        POSCAR.replace("Direct", "Cartesian").replace("0.5", "2.1"),
        POSCAR.replace("0.5 0.5 0.5", "−0.5 0.5 0.5"),
        POSCAR.replace("Direct\n0 0 0", "Selective dynamics\nD\n0 0 0 T T T").replace(
            "5\n", "5 F F F\n"
        ),
        POSCAR + "\n0 0 0\n0 0 0\n",
        POSCAR + "Cartesian\n0.1 0 0\n0 0 0\n",
        "\n\n" + POSCAR,
        POSCAR.replace("Direct", "Fractional"),
        POSCAR.replace("Direct", ""),
        POSCAR.replace("1.0", "1 1 2").replace("0 0 4.2", "0 0 2.1"),
        POSCAR.replace("1.0", "1 1 2")
        .replace("0 0 4.2", "0 0 2.1")
        .replace("Direct", "kartesisch")
        .replace("0.5 0.5 0.5", "2.1 2.1 1.05"),
        POSCAR.replace("Cs Cl\n1 1", "Cs\nCl\n1\n1"),
        POSCAR.replace("Cs Cl\n", "")
        .replace("Direct\n0 0 0", "S\nD\n0 0 0 F F F Cs")
        .replace("5\n", "5 T T F ! Cl\n"),
    ],
)
def test_ways_to_write_one_crystal(text):
    reading = read(text)
    crystal = reading.material.crystal
    assert (crystal.composition.formula, reading.space_group) == ("CsCl", 221)
    assert np.linalg.norm(crystal.lattice, axis=1) == pytest.approx([4.2] * 3)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Cs Cl\n", "", "VASP 4"),
        ("Cs Cl", "Cs Xx", "'Xx'"),
        ("1 1\n", "1 2\n", "add up to 3"),
        ("1 1\n", "1\n", "one positive count"),
        ("1 1\n", "1 5000\n", "5,001 atoms"),
        ("0.5 0.5 0.5\n", "0.5 0.5 0.5\n0.2 0.2 0.2\n", "lists 3"),
        ("0.5 0.5 0.5", "1 1 1", "apart"),
        ("0.5 0.5 0.5", "nan 0 0", "finite"),
        ("4.2 0 0", "nan 0 0", "finite"),
        ("4.2 0 0", "0 4.2 0", "wide"),
        ("1.0\n", "", "starts with"),
        ("1.0\n", "1 2\n", "one scale factor"),
        ("Direct\n", "", "Direct or Cartesian"),
    ],
)
def test_refusals_name_the_cause(old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(POSCAR.replace(old, new))
