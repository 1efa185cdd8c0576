import csv
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymatgen.core import Composition, Lattice, Structure

import hullcast
from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import InputError
from hullcast.io.structures.cif import list_cif
from hullcast.io.structures.sites import examine
from support.environment import shared
from support.structures import ROCK_SALT, cif, p1_cif, read_cif, rock_salt

MONOCLINIC = "5.2 6.1 7.3 90 101 90"
GENERAL_SITES = ["Zr1 0.27 0.04 0.21", "O1 0.07 0.33 0.35"]
SPINEL = ["Mg1 0.125 0.125 0.125", "Al1 0.5 0.5 0.5", "O1 0.263 0.263 0.263"]
BRUCITE = ("3.15 3.15 4.77 90 90 120", ["Mg 0 0 0", "OH 0.3333 0.6667 0.22"])
SALT = ["Na1 0 0 0", "Cl1 0.5 0.5 0.5"]
WITH_OCCUPANCY = {"columns": "label occupancy", "symbol": "F m -3 m"}


def formula_item(formula):
    return f"_chemical_formula_sum '{formula}'"


def cell_contents(reading):
    numbers, counts = np.unique(reading.material.crystal.numbers, return_counts=True)
    return Composition({SYMBOLS[z]: int(n) for z, n in zip(numbers, counts, strict=True)})


STRUCTURES = {
    "thirds to three places": (
        cif(
            "3.16 3.16 12.3 90 90 120",
            ["Mo 0.333 0.667 0.25", "S 0.333 0.667 0.621"],
            symbol="P 63/m m c",
        ),
        "Mo2S4",
        194,
    ),
    "thirds to two places": (
        cif("3.2 3.2 5.2 90 90 120", ["Mg 0.33 0.67 0.25"], symbol="P63/mmc"),
        "Mg2",
        194,
    ),
    "short symbol": (cif(MONOCLINIC, GENERAL_SITES, symbol="P 21/c"), "Zr4O4", 14),
    "old cubic symbol": (cif("5.6", SALT, symbol="Fm3m"), "Na4Cl4", 225),
    "unquoted symbol": (ROCK_SALT.replace("'", ""), "Na4Cl4", 225),
    "number alone": (cif("5.6", SALT, extra="_space_group_IT_number 225"), "Na4Cl4", 225),
    "Hall symbol": (cif("5.6", SALT, extra="_space_group_name_Hall '-F 4 2 3'"), "Na4Cl4", 225),
    "origin in the symbol": (cif("8.1", SPINEL, symbol="F d -3 m :2"), "Mg8Al16O32", 227),
    "origin by formula": (
        cif("8.1", SPINEL, symbol="F d -3 m", extra=formula_item("Al2 Mg O4")),
        "Mg8Al16O32",
        227,
    ),
    "origin by Z": (
        cif(
            "5.43",
            ["Si 0 0 0"],
            symbol="Fd-3m",
            extra=formula_item("Si") + "\n_cell_formula_units_Z 8",
        ),
        "Si8",
        227,
    ),
    "rhombohedral axes": (
        cif(
            "5.13 5.13 5.13 55.3 55.3 55.3",
            ["Al 0.352 0.352 0.352", "O 0.556 0.944 0.25"],
            symbol="R -3 c",
        ),
        "Al4O6",
        167,
    ),
    "full symbol over all atoms": (
        p1_cif(rock_salt())
        + "_symmetry_space_group_name_H-M 'F m -3 m'\n_symmetry_equiv_pos_as_xyz x,y,z\n",
        "Na4Cl4",
        225,
    ),
    "labels settled by the formula": (
        cif("6", ["S1 0 0 0", "OS1 0.25 0 0", "HO1 0.3 0.15 0"], extra=formula_item("H O S")),
        "SOH",
        6,
    ),
    "labels in capitals": (
        cif("5.6", ["NA1 0 0 0", "CL1 .5 .5 .5"], symbol="Fm-3m"),
        "Na4Cl4",
        225,
    ),
    "charges in type symbols": (
        cif("5.6", ["A Na1+ 0 0 0", "B CL- .5 .5 .5"], symbol="Fm-3m", columns="label type_symbol"),
        "Na4Cl4",
        225,
    ),
    "deuterium": (cif("4.1", ["Li 0 0 0", "D1 .5 .5 .5"], symbol="Fm-3m"), "Li4H4", 225),
    "unknown oxidation number": (
        ROCK_SALT + "loop_\n_atom_type_symbol\n_atom_type_oxidation_number\nNa ?\nCl ?\n",
        "Na4Cl4",
        225,
    ),
    "dot for zero, by its multiplicity": (
        cif("3.6", ["Cu 4 . . ."], symbol="Fm-3m", columns="label symmetry_multiplicity"),
        "Cu4",
        225,
    ),
    "Cartesian coordinates in a hexagonal cell": (
        cif("3.2 3.2 5.2 90 90 120", ["Mg 0 1.8475 1.3", "Mg 1.6 0.9238 3.9"]).replace(
            "fract", "Cartn"
        ),
        "Mg2",
        194,
    ),
    "no data line": (ROCK_SALT.replace("data_test", ""), "Na4Cl4", 225),
    "words above the data line": ("Dear colleague,\nhere it is.\n" + ROCK_SALT, "Na4Cl4", 225),
    "open quote elsewhere": (
        cif("5.6", SALT, symbol="Fm-3m", extra="_publ_section_title 'On salt\n_note two words"),
        "Na4Cl4",
        225,
    ),
    "broken loop above the symmetry": (
        cif("5.6", SALT, symbol="Fm-3m", extra="loop_\n_pd_a\n_pd_b\n1 2 3"),
        "Na4Cl4",
        225,
    ),
    "byte-order mark": ("\ufeff" + ROCK_SALT, "Na4Cl4", 225),
    "Windows line ends": (ROCK_SALT.replace("\n", "\r\n"), "Na4Cl4", 225),
    "tags in capitals": (ROCK_SALT.replace("_cell_length", "_CELL_LENGTH"), "Na4Cl4", 225),
    "dotted tags": (re.sub("(_cell|_atom_site)_", r"\1.", ROCK_SALT), "Na4Cl4", 225),
    "uncertainties": (ROCK_SALT.replace("5.59", "5.590(3)"), "Na4Cl4", 225),
    "broken loop elsewhere": (
        ROCK_SALT + "loop_\n_pd_meas_2theta\n_pd_meas_counts\n1 2 3\n",
        "Na4Cl4",
        225,
    ),
    "text field that looks like data": (
        ROCK_SALT + "_note\n;\ndata_x\n_cell_length_a 9\n;\n",
        "Na4Cl4",
        225,
    ),
    "occupancy of 1.001": (
        cif("5.6", ["Na 1.001 0 0 0", "Cl 1 .5 .5 .5"], **WITH_OCCUPANCY),
        "Na4Cl4",
        225,
    ),
    "empty site": (
        cif("5.6", ["Na 1 0 0 0", "Cl ? .5 .5 .5", "K 0 .2 .2 .2"], **WITH_OCCUPANCY),
        "Na4Cl4",
        225,
    ),
    "equivalent atom listed twice": (ROCK_SALT + "Na2 0.5 0.5 0\n", "Na4Cl4", 225),
    "two charge states on a site": (
        cif("4.3", ["Fe1 .5 0 0 0", "Fe2 .5 0 0 0", "O 1 .5 .5 .5"], **WITH_OCCUPANCY),
        "Fe4O4",
        225,
    ),
}


@pytest.mark.parametrize("name", STRUCTURES)
def test_ordered_structures(name):
    text, contents, space_group = STRUCTURES[name]
    reading = read_cif(text)
    assert (cell_contents(reading), reading.space_group) == (Composition(contents), space_group)
    assert reading.notices == []


def distances(crystal):
    structure = Structure(crystal.lattice, crystal.numbers, crystal.frac_coords)
    return np.sort(structure.distance_matrix.ravel())


def test_a_non_standard_symbol_gets_its_own_operators():
    operators = ["x,y,z", "1/2-x,1/2+y,1/2-z", "-x,-y,-z", "1/2+x,1/2-y,1/2+z"]
    named = cif(MONOCLINIC, GENERAL_SITES, symbol="P 21/n", extra="_space_group_IT_number 14")
    listed = cif(MONOCLINIC, GENERAL_SITES, operators=operators)
    standard = cif(MONOCLINIC, GENERAL_SITES, symbol="P 21/c")
    named, listed, standard = (
        distances(read_cif(t).material.crystal) for t in (named, listed, standard)
    )
    assert named == pytest.approx(listed)
    assert named != pytest.approx(standard)


def test_a_typographic_minus_keeps_its_sign():
    crystal = read_cif(cif("10", ["Na 0.1 0 0", "Cl −0.25 0 0"])).material.crystal
    assert distances(crystal).max() == pytest.approx(3.5)


def test_a_skewed_cell_is_the_same_crystal():
    plain = Structure(
        Lattice.from_parameters(3, 4, 5, 80, 95, 100), ["Mg", "O"], [[0, 0, 0], [0.4, 0.5, 0.3]]
    )
    skewed = plain * [[1, 7, 0], [0, 1, 9], [0, 0, 1]]
    crystals = [read_cif(p1_cif(structure)).material.crystal for structure in (plain, skewed)]
    assert sorted(np.linalg.norm(crystals[1].lattice, axis=1)) == pytest.approx([3, 4, 5])
    assert distances(crystals[1]) == pytest.approx(distances(crystals[0]))


FORMULAS_ONLY = {
    "hydroxyl site": (cif(*BRUCITE, symbol="P -3 m 1"), "MgO2H2", "missing_hydrogen"),
    "water site": (
        cif("6", ["Ca 0 0 0", "Cl .5 0 0", "Wat1 0 .4 0"]),
        "CaClOH2",
        "missing_hydrogen",
    ),
    "hydrogen only in the formula": (
        cif("3.9", ["N 0 0 0", "Cl .5 .5 .5"], extra=formula_item("Cl H4 N")),
        "NH4Cl",
        "missing_hydrogen",
    ),
    "hydrogen on its oxygen": (
        cif("4", ["Na 0 0 0", "O .5 .5 .5", "H .5 .5 .5"]),
        "NaOH",
        "missing_hydrogen",
    ),
    "hydride sharing with oxide": (
        cif("5.5", ["Ba 1 0 0 0", "O .75 .5 .5 .5", "H .25 .5 .5 .5"], **WITH_OCCUPANCY),
        "Ba4O3H",
        "partial_occupancy",
    ),
    "solid solution": (
        cif("5.9", ["Na .7 0 0 0", "K .3 0 0 0", "Cl 1 .5 .5 .5"], **WITH_OCCUPANCY),
        "Na7K3Cl10",
        "partial_occupancy",
    ),
    "thirds on a site that is mostly empty": (
        cif(
            "5 5 4 90 90 120",
            ["Li .25 .33 .67 0", "Al 1 0 0 .5"],
            columns="label occupancy",
            symbol="P 6/m",
        ),
        "LiAl2",
        "partial_occupancy",
    ),
    "split site": (
        cif("4", ["Cs 1 0 0 0", "Cl .5 .52 .5 .5"], columns="label occupancy", symbol="P -1"),
        "CsCl",
        "partial_occupancy",
    ),
}


@pytest.mark.parametrize("name", FORMULAS_ONLY)
def test_incomplete_structures_keep_their_whole_composition(name):
    text, formula, code = FORMULAS_ONLY[name]
    result = hullcast.predict_formation_energy(cif=text)
    assert result.composition == pytest.approx(
        Composition(formula).fractional_composition.as_dict()
    )
    basis = "disordered" if code == "partial_occupancy" and "H" not in formula else "formula"
    assert (result.basis, result.warnings[0].code) == (basis, code)


REFUSALS = {
    "not a CIF": ("hello", "No atom coordinates"),
    "open origin": (cif("8.1", SPINEL, symbol="F d -3 m"), "origin"),
    "symbol without its operators": (
        cif("5.6", SALT, symbol="F m -3 m", operators=["x,y,z"]),
        "disagree",
    ),
    "symbol against number": (
        cif("5.6", SALT, symbol="Fm-3m", extra="_space_group_IT_number 221"),
        "not number 221",
    ),
    "unknown symbol": (cif("5.6", SALT, symbol="Q m -3 m"), "no space group"),
    "cell against symbol": (cif("5 6 7 90 90 90", SALT, symbol="Fm-3m"), "don't have the symmetry"),
    "bad operator": (cif("5.6", SALT, operators=["x,y,z", "x,y"]), "not a symmetry operator"),
    "too many operators": (cif("5.6", SALT, operators=["x,y,z"] * 5000), "limit is 192"),
    "magnetic operators": (
        cif("5.6", SALT, extra="_space_group_symop_magn_operation.xyz x,y,z,+1"),
        "magnetic",
    ),
    "dot for a coordinate": (cif("5.6", ["Na . 0 0"]), "not a number"),
    "dot against its multiplicity": (
        cif("5.6", ["Na 32 . . ."], symbol="Fm-3m", columns="label symmetry_multiplicity"),
        "multiplicity",
    ),
    "two cells in one block": (ROCK_SALT + "_cell_length_a 6\n", "twice"),
    "decimal comma": (cif("5,6", SALT), "with a point"),
    "NaN in the cell": (cif("nan", SALT), "not a number"),
    "no cell": (ROCK_SALT.replace("_cell_length_b", "_other"), "_cell_length_b"),
    "impossible angles": (cif("5 5 5 120 120 120", SALT), "No cell has"),
    "tiny cell": (cif("0.05", SALT), "ångströms"),
    "thin cell": (cif("0.9 9 9 90 90 90", SALT), "1 Å wide"),
    "huge cell": (cif("301", SALT), "300 Å"),
    "overlapping atoms": (cif("5", ["Na 0 0 0", "Cl 0.05 0 0"]), "0.25 Å apart"),
    "two whole atoms on a site": (cif("5", ["Na 0 0 0", "K 0 0 0"]), "0.00 Å apart"),
    "overfull site": (cif("5.6", ["Na .8 0 0 0", "K .7 0 0 0"], **WITH_OCCUPANCY), "add up to 1.5"),
    "ambiguous label": (cif("6", ["S1 0 0 0", "HO1 0.3 0 0"]), "Ho or H"),
    "label without an element": (cif("6", ["X1 0 0 0"]), "names no element"),
    "cut short in a row": (ROCK_SALT[:-6], "cut short"),
    "atoms missing": (
        cif("5.6", SALT[:1], symbol="Fm-3m", extra=formula_item("Cl Na")),
        "its formula is",
    ),
    "two structures": (ROCK_SALT * 2, "2 structures"),
    "too many atoms": (
        cif(
            "60",
            [f"C 0.{11 + i} 0.{37 + 2 * i}3 0.0{13 + 5 * i}" for i in range(11)],
            symbol="Fm-3m",
        ),
        "2,112 atoms",
    ),
    "too many bytes": (ROCK_SALT + "#" * 2**21, "bytes"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals_name_the_cause(name):
    text, cause = REFUSALS[name]
    with pytest.raises(InputError, match=cause):
        hullcast.predict_formation_energy(cif=text)


WORDS = st.sampled_from(
    [
        "",
        "?",
        ".",
        "-1",
        "0",
        "1e99",
        "1e-99",
        "'",
        ";",
        "\n",
        "\n;",
        "loop_",
        "data_",
        "_x",
        "é",
        "\0",
    ]
)


@settings(max_examples=400)
@given(
    st.sampled_from([text for text, *_ in (*STRUCTURES.values(), *FORMULAS_ONLY.values())]),
    st.data(),
)
def test_a_damaged_file_is_read_or_refused(text, data):
    words = re.split(r"(\s+)", text)
    for _ in range(2):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(WORDS)
    (result,) = hullcast.predict_formation_energy_batch(
        [{"cif": "".join(words)}], model="structure"
    )
    assert (
        isinstance(result, hullcast.Failure) or np.isfinite(result.formation_energy_interval).all()
    )


GAPS = st.sampled_from([" ", "\t", "\n", "\r\n", "\n\n  ", " # _cell_length_a 9 loop_\n"])
ITEMS = [
    *([f"_cell_length_{axis}", ("5.463",)] for axis in "abc"),
    *([f"_cell_angle_{angle}", ("90",)] for angle in ("alpha", "beta", "gamma")),
    ["_symmetry_space_group_name_H-M", ("F m -3 m",)],
    ["_publ_section_title", ("data_x _cell_length_a 1 # loop_",)],
    ["loop_", "_publ_author_name", ("A. B.",), ("C",)],
    [
        "loop_",
        *(f"_atom_site_{name}" for name in ("label", "fract_x", "fract_y", "fract_z")),
        *((value,) for value in ("Ca1", "0", "0", "0", "F1", ".25", ".25", ".25")),
    ],
]


@settings(max_examples=200)
@given(st.permutations(ITEMS), st.data())
def test_any_legal_layout_reads_alike(items, data):
    text = "data_fluorite"
    for word in (word for item in items for word in item):
        if isinstance(word, str):
            forms = [word, word.upper()]
        else:
            (value,) = word
            forms = [f"'{value}'", f'"{value}"', f"\n;{value}\n;"] + [value] * (" " not in value)
        text += data.draw(GAPS) + data.draw(st.sampled_from(forms))
    reading = read_cif(text)
    assert (cell_contents(reading), reading.space_group) == (Composition("Ca4F8"), 225)
    assert reading.material.crystal.volume == pytest.approx(5.463**3)


def test_public_files_from_many_programs():
    folder = shared("inputs/cif")
    with (folder / "expected.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    files = [folder / row["file"] for row in rows]
    results = hullcast.predict_formation_energy_batch(files, relax=False)
    for row, result in zip(rows, results, strict=True):
        assert isinstance(result, hullcast.Failure) == (row["outcome"] == "refuse"), result
        if row["outcome"] == "refuse":
            continue
        expected = Composition(row["composition"]).fractional_composition.as_dict()
        assert result.composition == pytest.approx(expected), row["file"]
        assert (result.basis == "structure") == (row["outcome"] == "structure"), row["file"]
        assert row["space_group"] in ("", str(result.space_group)), row["file"]


def test_relaxed_structures_pass_the_checks():
    table = pd.read_parquet(shared("data/mp-structures.parquet")).sample(500, random_state=0)
    matches = 0
    for row in table.itertuples():
        structure = Structure(
            row.lattice.reshape(3, 3), row.atomic_numbers, row.frac_coords.reshape(-1, 3)
        )
        (listed,) = list_cif(p1_cif(structure))
        reading = examine(listed.read())
        assert cell_contents(reading) == structure.composition
        matches += reading.space_group == row.space_group
    assert matches >= 0.97 * len(table)
