"""Quantum ESPRESSO's inputs. ASE reads the namelists, and qe-tools makes the cell of an ibrav."""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.core.errors import quote
from hullcast.io.structures.cell import check_atom_count, refusal
from hullcast.io.structures.free_form import (
    bare_lines,
    element_of,
    elements_named,
    only_one,
    three_numbers,
)

if TYPE_CHECKING:
    from ase import Atoms

KIND = "Quantum ESPRESSO input"
_QUOTED = re.compile(r"""(?<==)[ \t]*(?:'[^'\n]*'|"[^"\n]*")""")
_ASSIGNMENT = re.compile(r"(?<![\w%])(\w+) ?(\([^()]{0,20}\))? ?=")
_NUMBER = r"[-+.0-9][-+.0-9eE]*"
_CELL_VALUES = re.compile(
    rf"(?im)^(celldm|[abc]|cos[abc]{{2}})(?:\(([1-6])\))?= ?({_NUMBER}(?:[ ,]+{_NUMBER}){{1,5}})"
)
# A triclinic cell's angles are right ones, unless they are given.
_RIGHT_ANGLES = dict.fromkeys(("cosab", "cosac", "cosbc", "celldm(4)", "celldm(5)", "celldm(6)"), 0)
_MASS_TOLERANCE = 0.05  # as a share, which allows for rounding and for most isotopes


def espresso_atoms(text: str) -> "Atoms":
    from ase import Atoms
    from ase.constraints import FixAtoms
    from ase.units import Bohr

    system, cards = _system_and_cards(text)
    if system.get("space_group"):
        raise refusal(f"The {KIND} leaves atoms to its space_group. List them all, or send a CIF.")
    check_atom_count(system["nat"])
    if "a" in system and "celldm(1)" in system:
        raise refusal(f"The {KIND} gives both A and celldm(1).")
    alat = system.get("a") or system.get("celldm(1)", 0) * Bohr or None
    cell = _cell(system, cards, alat)

    species = [line.split() for line in _card(cards, "ATOMIC_SPECIES")[1][: system["ntyp"]]]
    elements = {words[0]: _element(*words[:3]) for words in species}
    option, lines = _card(cards, "ATOMIC_POSITIONS")
    lines = list(takewhile(lambda line: line.split()[0] in elements, lines))
    if len(lines) != system["nat"]:
        raise refusal(
            f"The {KIND} has nat = {system['nat']}, but lists {len(lines)} atoms of its species."
        )
    alat = alat or np.linalg.norm(cell[0])
    units = {"": alat, "alat": alat, "bohr": Bohr, "angstrom": 1.0, "crystal": cell}
    if option not in units:
        raise refusal(f"ATOMIC_POSITIONS must be alat, bohr, angstrom or crystal: {quote(option)}.")
    positions = np.dot([three_numbers(line, 1) for line in lines], units[option])
    numbers = [elements[line.split()[0]] for line in lines]
    fixed = FixAtoms([0]) if any("0" in line.split()[4:7] for line in lines) else None
    return Atoms(numbers, positions, cell=cell, pbc=True, constraint=fixed)


def _system_and_cards(text: str) -> tuple[Mapping[str, Any], list[str]]:
    from ase.io.espresso import read_fortran_namelist  # slow to import

    # ASE needs each namelist to end in a slash, and each assignment to have a line of its own.
    text = re.sub(r"(?i)&end\b", "/", "\n".join(bare_lines(_QUOTED.sub("''", text))))
    only_one(re.findall(r"(?im)^&system\b", text), KIND, "&SYSTEM")
    text = _ASSIGNMENT.sub(lambda key: f"\n{key[1]}{(key[2] or '').replace(' ', '')}=", text)
    text = _CELL_VALUES.sub(_one_to_a_line, text)
    namelists, cards = read_fortran_namelist(text.split("\n"))
    if missing := [key for key in ("ibrav", "nat", "ntyp") if key not in namelists["system"]]:
        raise refusal(f"The {KIND} lacks {missing[0]} in &SYSTEM.")
    return namelists["system"], cards


def _one_to_a_line(assignment: re.Match[str]) -> str:
    """Fortran fills an array from a list of values, where ASE would keep only the first."""
    name, first, values = assignment[1], assignment[2] or 1, re.findall("[^ ,]+", assignment[3])
    if name.lower() != "celldm" or (values[0].isdigit() and len(values) == 2):
        detail = f"The {KIND} gives {name} several values: {quote(assignment[3])}."
        raise refusal(f"{detail} Write decimals with a point.")
    return "\n".join(f"celldm({at})={value}" for at, value in enumerate(values, int(first)))


def _card(cards: list[str], name: str) -> tuple[str, list[str]]:
    """Its option, and all the lines after it."""
    heading = only_one([line for line in cards if line.upper().startswith(name)], KIND, name)
    return heading[len(name) :].strip(" (){}").lower(), cards[cards.index(heading) + 1 :]


def _cell(system: Mapping[str, Any], cards: list[str], alat: float | None) -> NDArray[np.float64]:
    from qe_tools.exceptions import InputValidationError  # slow to import
    from qe_tools.parsers._input_base import _get_cell_from_parameters

    given = None
    if not (ibrav := system["ibrav"]):
        option, lines = _card(cards, "CELL_PARAMETERS")
        if "=" in option + lines[0]:
            raise refusal("CELL_PARAMETERS has an output's alat. Give celldm(1) in &SYSTEM.")
        option = re.sub("cubic|hexagonal", "", option)  # which old inputs have, and is no unit
        given = {"units": option, "cell": list(map(three_numbers, lines[:3]))}
    elif any(line.upper().startswith("CELL_PARAMETERS") for line in cards):
        raise refusal(f"The {KIND} gives its cell twice, by ibrav and by CELL_PARAMETERS.")
    system = {**_RIGHT_ANGLES, **system} if ibrav == 14 else system
    try:
        cell = np.array(_get_cell_from_parameters(given, system, alat, "a" not in system))
    except InputValidationError as error:
        reason = f"It lacks {error.__cause__}" if error.__cause__ else " ".join(str(error).split())
        raise refusal(f"The {KIND} gives no cell for its ibrav. {reason[:200]}.") from None
    # For this lattice, qe-tools has pw.x's first two vectors the other way round.
    return cell[[1, 0, 2]] if ibrav == -9 else cell


def _element(label: str, mass: str, pseudopotential: str) -> int:
    """The label gives the readings, as Ca or C for CA. The file's name and the mass choose one.

    pw.x goes by the pseudopotential alone, so its name and the mass may tell nothing.
    """
    from ase.data import atomic_masses

    words = re.split("[^A-Za-z]+", pseudopotential)
    in_file = [ATOMIC_NUMBERS.get(word.title()) for word in words]
    if not (named := elements_named(label)):
        return in_file[0] or element_of(label)
    by_file = {z for z in named if z in in_file}
    if in_file[0] and not by_file:
        raise refusal(f"The species {quote(label)} has a pseudopotential of {SYMBOLS[in_file[0]]}.")
    by_mass = {z for z in named if abs(float(mass) / atomic_masses[z] - 1) < _MASS_TOLERANCE}
    fitting = (by_file or {*named}) & (by_mass or {*named})
    if len(fitting) != 1 and not (fitting and label[:2].istitle()):
        readings = " or ".join(SYMBOLS[z] for z in named)
        raise refusal(
            f"The species {quote(label)} could be {readings}. Give it its element's symbol, mass "
            "and pseudopotential."
        )
    return next(z for z in named if z in fitting)
