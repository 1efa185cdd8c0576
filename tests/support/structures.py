"""Small structure files, written for these tests."""

from pymatgen.core import Lattice, Structure

from hullcast.io.structures.cif import list_cif
from hullcast.io.structures.sites import examine


def cif(cell, sites, *, symbol=None, operators=(), extra="", columns="label", name="test"):
    """`cell` is six parameters, or one for a cube. `columns` come before the coordinates."""
    parameters = cell.split() if " " in cell else [cell] * 3 + ["90"] * 3
    tags = ["length_a", "length_b", "length_c", "angle_alpha", "angle_beta", "angle_gamma"]
    lines = [f"data_{name}", extra]
    lines += [f"_cell_{tag} {value}" for tag, value in zip(tags, parameters, strict=True)]
    if symbol:
        lines.append(f"_symmetry_space_group_name_H-M '{symbol}'")
    if operators:
        lines += ["loop_", "_symmetry_equiv_pos_as_xyz", *(f"'{op}'" for op in operators)]
    lines += [
        "loop_",
        *(f"_atom_site_{c}" for c in [*columns.split(), "fract_x", "fract_y", "fract_z"]),
    ]
    return "\n".join([*lines, *sites, ""])


def read_cif(text):
    (listed,) = list_cif(text)
    return examine(listed.read())


def p1_cif(structure):
    cell = " ".join(f"{value:.10f}" for value in structure.lattice.parameters)
    return cif(
        cell, [f"{site.specie} {site.a:.10f} {site.b:.10f} {site.c:.10f}" for site in structure]
    )


def rock_salt(a=5.59):
    return Structure.from_spacegroup(225, Lattice.cubic(a), ["Na", "Cl"], [[0, 0, 0], [0.5] * 3])


def rutile():
    lattice = Lattice.tetragonal(4.64, 2.97)
    return Structure.from_spacegroup(136, lattice, ["Ti", "O"], [[0, 0, 0], [0.305, 0.305, 0]])


ROCK_SALT = cif("5.59", ["Na1 0 0 0", "Cl1 0.5 0.5 0.5"], symbol="F m -3 m")
POSCAR = """caesium chloride
1.0
4.2 0 0
0 4.2 0
0 0 4.2
Cs Cl
1 1
Direct
0 0 0
0.5 0.5 0.5
"""


def cubic(space_group, a, species, sites):
    return Structure.from_spacegroup(space_group, Lattice.cubic(a), species, sites)


def salt(cation, anion, a):
    return cubic(225, a, [cation, anion], [[0, 0, 0], [0.5] * 3])


def cubic_perovskite(formula, a):
    return cubic(221, a, formula.split(), [[0, 0, 0], [0.5] * 3, [0.5, 0.5, 0]])


def olivine():
    lattice = Lattice.orthorhombic(10.4, 6.05, 4.73)
    sites = [[0, 0, 0], [0.282, 0.25, 0.975], [0.095, 0.25, 0.418], [0.097, 0.25, 0.743]]
    sites += [[0.457, 0.25, 0.206], [0.166, 0.047, 0.285]]
    return Structure.from_spacegroup(62, lattice, ["Li", "Fe", "P", "O", "O", "O"], sites)


def structure_of(row, prefix=""):
    """From a row of a table of cells."""
    lattice, numbers, coords = (
        getattr(row, prefix + name) for name in ("lattice", "atomic_numbers", "frac_coords")
    )
    return Structure(lattice.reshape(3, 3), numbers, coords.reshape(-1, 3))


def codes(result):
    return {notice.code for notice in result.warnings}
