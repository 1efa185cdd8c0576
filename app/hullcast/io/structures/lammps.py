"""LAMMPS's data files. ASE reads the box and the atoms, once it is told the style and elements."""

import io
import re
from collections.abc import Collection
from decimal import Decimal
from typing import TYPE_CHECKING

from hullcast.core.elements import ATOMIC_NUMBERS, MAX_ATOMIC_NUMBER, SYMBOLS
from hullcast.core.errors import quote
from hullcast.io.structures.cell import check_atom_count, refusal
from hullcast.io.structures.free_form import NUMBERS, bare_lines, elements_named, only_one
from hullcast.io.typography import PLAIN_CHARACTERS

if TYPE_CHECKING:
    from ase import Atoms

KIND = "LAMMPS data file"
_HEADING = re.compile(r"(?m)^[ \t]*([A-Z][A-Za-z13]{3,20}(?: +[A-Z][a-z]+){0,2})[ \t]*(?:#(.*))?$")
# The column of the atom's type, and the columns in all, without the three image flags.
_STYLES = {"atomic": (1, 5), "charge": (1, 6), "full": (2, 7)}
_STYLES |= dict.fromkeys(("molecular", "bond", "angle"), (2, 6))
# An isotope lies this near its element's mass, in daltons and as a share of it.
_ISOTOPE_MARGIN, _ISOTOPE_SHARE = 2.1, 0.05
# Tables of the standard masses differ by this share.
_MASS_PRECISION = 0.001
# Polonium has the mass of bismuth, and no model knows it.
_BY_MASS = set(range(1, MAX_ATOMIC_NUMBER + 1)) - {ATOMIC_NUMBERS["Po"]}


def lammps_atoms(text: str) -> "Atoms":
    from ase.io.lammpsdata import read_lammps_data  # slow to import

    title, _, text = text.translate(PLAIN_CHARACTERS).partition("\n")
    if units := re.search(r"units = (lj|si|cgs|electron|micro|nano)\b", title):
        raise refusal(f"The {KIND} is in {units[1]} units. Write it in metal or real units.")
    header, *parts = _HEADING.split(text)
    names = [" ".join(name.split()) for name in parts[::3]]
    only_one([name for name in names if name == "Atoms"], KIND, "section of Atoms")
    sections = dict(zip(names, parts[2::3], strict=True))
    count = int(
        only_one(
            re.findall(r"(?m)^[ \t]*([0-9]+)[ \t]+atoms\b", header),
            KIND,
            "line that counts its atoms",
        )
    )
    check_atom_count(count)
    if len(lines := bare_lines(sections["Atoms"])) != count:
        raise refusal(f"The {KIND}'s header says {count} atoms, but it lists {len(lines)}.")

    labels = dict(line.split() for line in bare_lines(sections.get("Atom Type Labels", "")))
    types = {label: kind for kind, label in labels.items()}
    clues = {kind: (None, label) for kind, label in labels.items()} | _masses(sections, types)
    rows = [[types.get(word, word) for word in line.split()] for line in lines]
    if not clues:
        raise refusal(f"A {KIND} needs its Masses or Atom Type Labels, which tell the elements.")
    style = _style(parts[3 * names.index("Atoms") + 1], rows, clues)
    used = {row[_STYLES[style][0]] for row in rows}
    plain = "\n".join(["", *bare_lines(header), "Atoms", "", *map(" ".join, rows)])
    elements = {int(kind): _element(kind, *clues[kind]) for kind in sorted(used)}
    atoms: Atoms = read_lammps_data(
        io.StringIO(plain), elements, read_image_flags=False, atom_style=style
    )
    return atoms


def _masses(sections: dict[str, str], types: dict[str, str]) -> dict[str, tuple[str | None, str]]:
    """Each type's mass as it is written, and its label and comment."""
    labels = {kind: label for label, kind in types.items()}
    found = re.findall(r"(?m)^[ \t]*([^\s#]+)[ \t]+([^\s#]+)(.*)", sections.get("Masses", ""))
    return {
        (kind := types.get(name, name)): (mass, f"{labels.get(kind, '')} {comment[:200]}")
        for name, mass, comment in found
    }


def _style(hint: str | None, rows: list[list[str]], types: Collection[str]) -> str:
    named = re.split(r"[\s/]", (hint or "").strip())[0]
    fitting = {
        columns: style
        for style, columns in _STYLES.items()
        if named in ("", style)
        and all(len(row) - columns[1] in (0, 3) and row[columns[0]] in types for row in rows)
    }
    if len(fitting) != 1:
        raise refusal(
            f"The {KIND}'s atoms must have types with masses, and the columns of one of the styles "
            f"{', '.join(_STYLES)}. Name it, as in 'Atoms # charge'."
        )
    return fitting.popitem()[1]


def _element(kind: str, written: str | None, words: str) -> int:
    """The element that both the name and the mass allow. Either may be missing."""
    from ase.data import atomic_masses, atomic_names

    names = re.findall("[A-Za-z]+", words)
    stated = {NUMBERS[name] for name in names if name in NUMBERS}
    stated |= {atomic_names.index(name.title()) for name in names if name.title() in atomic_names}
    mass = Decimal(written or 1).normalize()
    if mass == 1:  # people write this where masses don't matter
        fitting = stated
    else:
        gaps = abs(atomic_masses - float(mass))
        rounding = 10.0 ** min(int(mass.as_tuple().exponent), 0) / 2
        fitting = {z for z in _BY_MASS if gaps[z] <= max(rounding, _MASS_PRECISION * float(mass))}
        # Force fields have names such as CA for a carbon and Ow for an oxygen.
        named = stated | {z for name in names if len(name) <= 2 for z in elements_named(name)}
        near = {z for z in named if gaps[z] <= _ISOTOPE_MARGIN + _ISOTOPE_SHARE * float(mass)}
        if near or stated:
            fitting = near & stated or near & fitting
    if len(fitting) != 1:
        readings = " or ".join(SYMBOLS[z] for z in sorted(fitting)) or "no element"
        given = quote(" ".join(f"{written or ''} {words}".split()))
        raise refusal(
            f"Atom type {quote(kind)} has the mass and name {given}, which fit {readings}. "
            "In Masses, give both its mass and its element, as in '1 58.69 # Ni'."
        )
    return fitting.pop()
