"""Other programs' files, as people write them, are read rightly or refused with the reason."""

import io
from pathlib import Path

import ase.io
import numpy as np
import pandas as pd
import pytest
from ase.build import bulk
from pymatgen.core import Composition

from hullcast import InputError
from hullcast.core.elements import SYMBOLS
from hullcast.io.files import FileReader
from hullcast.io.items import within_limits
from hullcast.io.requests import MaterialRequest
from hullcast.io.structures import poscar
from hullcast.io.structures.espresso import espresso_atoms
from hullcast.io.structures.sites import examine
from support.environment import ROOT

FOLDER = ROOT / "tests/data/dialects"
EXPECTED = pd.read_csv(FOLDER / "expected.csv")
GOOD = EXPECTED[EXPECTED.outcome != "refuse"].query("file != 'lammps-wrong-count.data'")
BOHR = 0.5291772


def items(content):
    content = content.encode() if isinstance(content, str) else content
    return within_limits(FileReader(MaterialRequest, {}).uploads([("file", content)]))


def read(text):
    (item,) = items(text)
    if isinstance(item.request, InputError):
        raise item.request
    return item.structure.read()


def contents(sites):
    return Composition({SYMBOLS[z]: amount for z, amount in sites.amounts().items()})


def assert_is_magnesia(text):
    sites = read(text)
    assert contents(sites).reduced_formula == "MgO"
    assert examine(sites).space_group == 225
    assert sites.atoms.volume / len(sites.occupancies) == pytest.approx(9.596, abs=0.002)


def changed(name, *changes):
    (path,) = FOLDER.glob(f"{name}.*")
    text = path.read_text()
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("name", "formula"), GOOD[["file", "composition"]].values)
def test_each_file_gives_its_compound(name, formula, line_end):
    text = changed(Path(name).stem, "\n", line_end)
    found = contents(read(text)).fractional_composition
    assert found.almost_equals(Composition(formula).fractional_composition, rtol=1e-6)
    if formula == "MgO":
        assert_is_magnesia(text)


def espresso(system, unit="crystal", oxygen="0.5 0.5 0.5", cards=""):
    return f"""&control outdir="./a/b", title='ibrav = 1' /
&system {system}
nat=2, ntyp=2 /
ATOMIC_SPECIES
Mg1 24.3 mg_pbe.upf
O_up 16 O.pbe.UPF
ATOMIC_POSITIONS {unit}
Mg1 0 0 0
O_up {oxygen}
{cards}"""


# As pw.x's manual has them, for A = 4, B = 6 and C = 8, and cosines of 0.6.
X, Y, Z = np.sqrt([0.2, 0.4 / 6, 2.2 / 3])
U, V = (Z - 8**0.5 * Y) / 3**0.5, (Z + 2**0.5 * Y) / 3**0.5
LATTICES = {
    1: [4, 0, 0, 0, 4, 0, 0, 0, 4],
    2: [-2, 0, 2, 0, 2, 2, -2, 2, 0],
    3: [2, 2, 2, -2, 2, 2, -2, -2, 2],
    -3: [-2, 2, 2, 2, -2, 2, 2, 2, -2],
    4: [4, 0, 0, -2, 12**0.5, 0, 0, 0, 8],
    5: 4 * np.array([X, -Y, Z, 0, 2 * Y, Z, -X, -Y, Z]),
    -5: 4 * np.array([U, V, V, V, U, V, V, V, U]),
    6: [4, 0, 0, 0, 4, 0, 0, 0, 8],
    7: [2, -2, 4, 2, 2, 4, -2, -2, 4],
    8: [4, 0, 0, 0, 6, 0, 0, 0, 8],
    9: [2, 3, 0, -2, 3, 0, 0, 0, 8],
    -9: [2, -3, 0, 2, 3, 0, 0, 0, 8],
    91: [4, 0, 0, 0, 3, -4, 0, 3, 4],
    10: [2, 0, 4, 2, 3, 0, 0, 3, 4],
    11: [2, 3, 4, -2, 3, 4, -2, -3, 4],
    12: [4, 0, 0, 3.6, 4.8, 0, 0, 0, 8],
    -12: [4, 0, 0, 0, 6, 0, 4.8, 0, 6.4],
    13: [2, 0, -4, 3.6, 4.8, 0, 2, 0, 4],
    -13: [2, 3, 0, -2, 3, 0, 4.8, 0, 6.4],
    14: [4, 0, 0, 3.6, 4.8, 0, 0, 0, 8],
}


@pytest.mark.parametrize("ibrav", LATTICES)
def test_each_ibrav_gives_the_lattice_of_the_manual(ibrav):
    name, place = {-12: ("AC", 5), -13: ("AC", 5), 14: ("AB", 6)}.get(ibrav, ("AB", 4))
    for lengths in (
        "A=4 B=6 C=8 cosAB=0 cosAC=0 cosBC=0".replace(f"{name}=0", f"{name}=0.6"),
        f"celldm(1)={4 / BOHR}, celldm( 2 ) = 1.5d0, CELLDM(3)=2\n"
        + " ".join(f"celldm({n})={0.6 * (n == place)}" for n in (4, 5, 6)),
    ):
        cell = espresso_atoms(espresso(f"ibrav={ibrav}, {lengths}")).cell.array
        assert cell.ravel() == pytest.approx(LATTICES[ibrav], abs=1e-5)


def fcc(unit, half):
    return f"CELL_PARAMETERS {unit}\n0 {half} {half}\n{half} 0 {half}\n{half} {half} 0\n"


RES = "TITL\nCELL 0.71 4.25 4.25 4.25 90 90 90\n{}\nSFAC MG O\n{}\nEND\n"
CUBIC = "LATT 4\nSYMM Y, Z, X\nSYMM -Y, X, Z"
REFINED = """UNIT 4 4
L.S. 4
FVAR 1.2
MG1 1 10.0 0 0 10.02083 0.01 0.01 =
    0.01 0 0 0
O1 2 0.5 0.5 10.5 10.02083 0.01
HKLF 4"""
ABC = "%block lattice_abc\nnm\n.425 .425 .425\n90 90 90\n%endblock lattice_abc\n"
MASSES = "1 24.305\n2 15.999"
MAGNESIAS = [
    espresso("ibrav=2 A=4.25", "", "0.5 0 0"),
    espresso("ibrav=2 A=4.25", "{bohr}", f"{2.125 / BOHR} 0 0"),
    espresso("ibrav=2 A=4.25", "(Angstrom)", "2.125d0, 0, 0"),
    espresso("ibrav=2 A=4.25", oxygen="1/2 -1/2 5.0D-01"),
    espresso("ibrav=2 A=4.25 ! space_group=225 _cell_length_a").replace("2 /", "2\n&end"),
    espresso("ibrav=2 A=4.25").replace("O_up", "OS"),
    espresso("ibrav=0 A=4.25", cards=fcc("alat", 0.5)),
    espresso(f"ibrav=0 celldm(1)={4.25 / BOHR}", "alat", "0.5 0 0", fcc("", 0.5)),
    espresso("ibrav=0", cards=fcc("{bohr}", 2.125 / BOHR)),
    changed("castep-a0", "a0", "BOHR", "Mg 0", "Mg:1 0", "0.5\n", "0.5 SPIN=1 ! O 0 0 0\n"),
    changed("castep-a0", "FRAC\nMg", "ABS\npm\nMg", "_FRAC", "_ABS", "0.5 0.5 0.5", "212.5 0 0"),
    "%block lattice_abc\nnm\n.30052 .30052 .30052\n60 60 60\n%endblock lattice_abc\n"
    + changed("castep-a0").partition("%ENDBLOCK LATTICE_CART")[2],
    changed("aims-mixed-coordinates", "atom 0", "empty 1 1 1 O\n# atom 1 1 1 O\natom 0d0"),
    RES.format(CUBIC, "Mg 1 0 0 0\nO 2 .5 .5 .5"),
    RES.format(CUBIC, REFINED) + "Q1 1 0.2 0.2 0.2 11 0.05 0.3\n",
    changed("res-exponent", "O 2", "REM a =\no 2", "1.0\n", "1.0 -0.02\n"),
    changed("lammps-charge-no-hint", MASSES, "1 25.98 # Mg26\n2 18 # oxygen"),
    changed("lammps-charge-no-hint", MASSES, "1 1.0 # Mg\n2 15.9994 # Ow"),
    changed("lammps-charge-no-hint", MASSES, "1 24.31 # type 1\n2 16", "0\n", "0 0 0 1\n"),
    changed("lammps-type-labels", "Masses\n\nMg 24.305\nO 15.999\n", ""),
    changed("lammps-type-labels", "\n1 Mg 0", "\n9 Mg 0", "zhi", "zhi\n4.25 0 0 xy xz yz"),
]


@pytest.mark.parametrize("text", MAGNESIAS, ids=range(len(MAGNESIAS)))
def test_each_way_to_write_magnesia_gives_it(text):
    assert_is_magnesia(text)


@pytest.mark.parametrize("style", ["atomic", "charge", "full"])
def test_a_lammps_style_is_told_by_its_columns(style):
    file = io.StringIO()
    atoms = bulk("MgO", "rocksalt", 4.25)
    atoms.set_initial_charges([2, -2])
    ase.io.write(file, atoms, format="lammps-data", atom_style=style, masses=True)
    assert_is_magnesia(file.getvalue())
    assert_is_magnesia(file.getvalue().replace(f"# {style}", ""))


def with_species(line):
    text = espresso("ibrav=2 A=4").replace("Mg1 24.3 mg_pbe.upf", line)
    return text.replace("Mg1", line.split()[0])


WITH_NUMBERS = """2
Lattice="4 0 0 0 4 0 0 0 4" Properties=species:S:1:pos:R:3:Z:I:1
Cs 0 0 0 55
Cl 2 2 2 17
"""


@pytest.mark.parametrize(
    ("short", "whole", "cards"),
    [
        ("ibrav=4, celldm=6.06, 0, 1.624", "ibrav=4 celldm(1)=6.06 celldm(3)=1.624", ""),
        ("ibrav=4 celldm(1)=6,0,1.624", "ibrav=4 celldm(1)=6 celldm(3)=1.624", ""),
        ("ibrav=14 A=4 B=5 C=6 cosAB=0.2", "ibrav=12 A=4 B=5 C=6 cosAB=0.2", ""),
        ("ibrav=0 A=4", "ibrav=1 A=4", "CELL_PARAMETERS cubic\n1 0 0\n0 1 0\n0 0 1"),
    ],
)
def test_a_short_way_to_write_a_cell_gives_the_same_one(short, whole, cards):
    expected = espresso_atoms(espresso(whole)).cell[:]
    assert espresso_atoms(espresso(short, cards=cards)).cell[:] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        (changed("lammps-charge-no-hint", "24.305", "12.011 # CA"), "C4O4"),
        (changed("lammps-charge-no-hint", "24.305", "2.014 # D"), "H4O4"),
        (espresso("ibrav=2 A=4").replace("Mg1", "CA").replace("mg_", "C."), "CO"),
        (with_species("Os 15.999 OPBE.RRKJ3"), "O2"),
        (with_species("Ca 12.011 006-C-ca--bm3.vdb"), "CO"),
        (with_species("Pt 195.08 p_Pt.upf"), "PtO"),
        (with_species("Cl 35.45 sr_Cl.upf"), "ClO"),
        (with_species("Co 1.0 mine.upf"), "CoO"),
        (WITH_NUMBERS, "CsCl"),
        (espresso("ibrav=2 A=4").replace("Mg1", "Co2").replace("mg_", "my_"), "CoO"),
        (
            changed(
                "castep-a0",
                "O 0.5",
                "Ni 0 0 0 MIXTURE:( 1 0.25)\nO 0.5",
                "0.0\n",
                "0.0 MIXTURE=(1 0.75)\n",
            ),
            "Mg0.75Ni0.25O",
        ),
        (RES.format(CUBIC, REFINED.replace("10.5 10.02083", "10.5 10.0104167")), "Mg4O2"),
        (changed("xyz-occupancy-column", "occupancy", "Occ"), "Cs0.5Cl"),
    ],
    ids=lambda value: value[:14],
)
def test_labels_and_shares_give_the_right_contents(text, formula):
    assert contents(read(text)).almost_equals(Composition(formula), rtol=1e-4)


REFUSED = [
    (espresso("ibrav=2 A=4 space_group=225", "crystal_sg"), "space_group"),
    (espresso("ibrav=4 celldm(1)=6"), r"lacks 'celldm\(3\)'"),
    (espresso("ibrav=2 A=4", cards="O_up 0.2 0.2 0.2"), "nat = 2, but lists 3"),
    (espresso("ibrav=2 A=4", oxygen="0.5 0.5"), "three numbers"),
    (espresso("ibrav=2 A=4", oxygen="0.5 0.5 1/2/2"), "three numbers"),
    (espresso("ibrav=2 A=4", "nm"), "must be alat"),
    (espresso("ibrav=2 A=4") * 2, "one &SYSTEM"),
    (espresso("ibrav=0", cards=fcc("(alat= 8.0)", 0.5)), "output's alat"),
    (espresso("ibrav=2 A=4").replace("mg_", "Ni_"), "pseudopotential of Ni"),
    (espresso("ibrav=2 A=4").replace("Mg1", "CA").replace("mg_", "my_"), "Ca or C"),
    (with_species("Si 28.086 S.pbe.upf"), "Si or S"),
    (espresso("ibrav=2 A=4,2"), "A several values"),
    (espresso("ibrav=2 celldm(1)=7,97"), "celldm several values"),
    (WITH_NUMBERS.replace(" 55", " 11"), "named Cs, but its Z is Na's"),
    (WITH_NUMBERS.replace("Prop", "units=bohr Prop"), "another unit"),
    (changed("castep-a0", "a0", "furlong"), "unit 'furlong'"),
    (changed("castep-a0", "%ENDBLOCK POSITIONS_FRAC", ""), "cut short"),
    (changed("castep-a0") + ABC, "has 2"),
    (changed("aims-comment", "atom_frac 0 0 0", "pseudocore 0 0 0"), "pseudocore"),
    (changed("aims-comment", "Cs", "X"), "no atom"),
    (changed("res-cut-short"), "no END"),
    (changed("res-remark", "REM O 3", "FRAG 17\nO 3"), "FRAG"),
    (changed("res-remark", "REM O 3", "Q1 1"), "'Q1' is not element 1"),
    (changed("res-remark", "REM O 3 0.0 0.0", "O 3 0.0 0.5"), "0.00 Å apart"),
    (changed("res-remark", "Ti 2", "Ti 1"), "not element 1"),
    (changed("res-no-latt", "0.22 11.0", "0.22 21.0"), "free variables"),
    (changed("res-no-latt", "Fe S\n", "Fe S H\nUNIT 1 2 2\n"), "UNIT has H"),
    (changed("res-no-latt", "SFAC", "SYMM 1/2+len('x'), Y, Z\nSFAC"), "not a symmetry operator"),
    (changed("lammps-wrong-count"), "says 1 atoms, but it lists 2"),
    (changed("lammps-named-masses", " # Ni", ""), "Co or Ni"),
    (changed("lammps-named-masses", "59 # Ni", "27 # Ni"), "no element"),
    (changed("lammps-named-masses", "59 # Ni", "14.027 # CH2"), "no element"),
    (changed("lammps-named-masses", "59 # Ni", "1.0"), "no element"),
    (changed("lammps-named-masses", "rock salt", "units = electron"), "electron units"),
    (changed("lammps-charge-no-hint", " -2.0 ", " 1 ", " 2.0 ", " 2 "), "Atoms # charge"),
    (changed("xyz-occupancy-comment", "=1.0", "=0.5"), "partly occupied"),
    (changed("xyz-occupancy-comment", "=1.0", "=some"), "'some'"),
]


@pytest.mark.parametrize(("text", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_what_is_not_understood_is_refused_with_its_reason(text, cause):
    with pytest.raises(InputError, match=cause):
        examine(read(text))


def test_joined_res_files_each_get_their_own_outcome():
    whole = changed("res-remark")
    *good, bad = items(whole.rstrip() + changed("res-no-latt") + changed("res-cut-short"))
    assert [contents(item.structure.read()).formula for item in good] == ["Sr1 Ti1 O3", "Fe1 S2"]
    assert good[1].structure.cell_atoms == 3
    with pytest.raises(InputError, match="cut short"):
        bad.structure.read()


def test_a_file_that_trips_its_reader_spoils_no_other(client):
    odd = changed("xyz-occupancy-comment", "=1.0", '="_JSON {\\"0\\": 1}"')
    files = [("files", ("a.xyz", text)) for text in (odd, changed("xyz-occupancy-comment"))]
    bad, good = client.post("/predict/formation-energy/files", files=files).json()["results"]
    assert (bad["error"]["code"], good["formula"]) == ("invalid_structure", "CsCl")


def test_a_database_that_is_read_in_parts_loses_no_row(monkeypatch, tmp_path):
    monkeypatch.setattr("hullcast.io.structures.ase_formats._ROWS_AT_ONCE", 2)
    ase.io.write(tmp_path / "a.db", [bulk(metal) for metal in ("Cu", "Ag", "Au")])
    rows = items((tmp_path / "a.db").read_bytes())
    assert [contents(row.structure.read()).formula for row in rows] == ["Cu1", "Ag1", "Au1"]


def test_a_long_trajectory_is_refused_before_its_atoms_are_read(monkeypatch, tmp_path):
    monkeypatch.setattr("hullcast.io.items.REQUEST_ATOMS", 2000)
    frames = [bulk("Cu") * 10] * 3
    ase.io.write(tmp_path / "XDATCAR", frames)
    ase.io.write(tmp_path / "a.traj", frames)
    parsed, numbers = [], poscar._numbers
    monkeypatch.setattr(poscar, "_numbers", lambda line: parsed.append(line) or numbers(line))
    monkeypatch.setattr("ase.io.trajectory.read_atoms", None)
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="3,000 atoms or more"):
            items(path.read_bytes())
    assert len(parsed) < 100
