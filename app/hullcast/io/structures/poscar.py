"""Structures in VASP's POSCAR format, which is read by position and first letter, as VASP does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.errors import quote
from hullcast.core.limits import CELL_ATOMS
from hullcast.core.material import Crystal
from hullcast.io.structures.cell import (
    check_atom_count,
    reduced_lattice,
    refusal,
    refusing_failures,
)
from hullcast.io.structures.sites import Sites, in_reduced_cell
from hullcast.io.typography import PLAIN_CHARACTERS

_NUMBER = re.compile(
    r"[-+]?(?:(?:\d{1,40}\.?\d{0,40}|\.\d{1,40})(?:[ed][-+]?\d{1,3})?|nan|inf)", re.I
)
_FUSED = re.compile(r"-(?<=\d{4}-)(?=\d*\.\d)")
_FIXED = re.compile(r"\.?F", re.I)
# An XDATCAR's next frame, or the counts and the mode of a further POSCAR.
_NEXT_FRAME = re.compile(r"(?i)direct configuration")
_COUNTS_AND_MODE = re.compile(r"(?i)[0-9]+(?:\s+[0-9]+)*\s*(?:[#!].*)?\n[sdck]")
_COUNT = re.compile(r"[0-9]{1,9}")
# Pasted text may have blank lines above its title, and VASP 6 wraps a long list of elements.
_MOST_LEADING_LINES, _MOST_WRAPPED_LINES = 10, 10


def looks_like_poscar(text: str) -> bool:
    return bool(_from_scale_on(text[:4000]))


def list_poscar(text: str) -> Iterator["_PoscarStructure"]:
    """Each of several that are joined, and each frame of an XDATCAR."""
    if not (lines := _from_scale_on(text)):
        raise refusal("A POSCAR starts with a title, a scale factor and three lattice vectors.")
    structure, row = _poscar_at(lines, 0)
    yield structure
    end = row
    while row < len(lines):
        if _NEXT_FRAME.match(lines[row]):
            listed = _atom_lines(lines, row + 1, structure.listed_atoms)
            structure, end = replace(structure, atom_lines=listed), row + 1 + len(listed)
        elif row >= end + 4 and _COUNTS_AND_MODE.match("\n".join(lines[row : row + 2])):
            # The symbols stand between the last vector and the counts.
            above = range(row - 1, max(end, row - _MOST_WRAPPED_LINES), -1)
            last = next((r for r in above if _numbers(lines[r])), end)
            structure, end = _poscar_at(lines, max(last - 3, end))
        else:
            row += 1
            continue
        yield structure
        row = end


def _poscar_at(lines: list[str], start: int) -> tuple["_PoscarStructure", int]:
    """From the line of its scale factor. Also gives the line after its last atom."""
    cell_lines = lines[start : start + 4]
    if not _is_cell(cell_lines):
        raise refusal("Each POSCAR needs a scale factor and three lattice vectors.")
    rows = [_words(line) for line in lines[start + 4 : start + 4 + 2 * _MOST_WRAPPED_LINES]]
    named = list(takewhile(lambda words: words and not _NUMBER.fullmatch(words[0]), rows))
    symbols = [word for words in named for word in words]
    counted = rows[len(named) : len(named) + max(len(named), 1)]
    counted = list(takewhile(lambda words: words and _COUNT.fullmatch(words[0]), counted))
    counts = [int(word) for words in counted for word in takewhile(_COUNT.fullmatch, words)]
    if not counts or not all(counts) or len(symbols) not in (0, len(counts)):
        raise refusal("The POSCAR needs one positive count for each element symbol.")
    check_atom_count(atoms := sum(counts))

    row = start + 4 + len(named) + len(counted)
    is_selective = "".join(lines[row : row + 1])[:1] in ("s", "S")
    row += is_selective
    if len(_numbers(mode := "".join(lines[row : row + 1]))) >= 3:
        raise refusal("The POSCAR needs a line that says Direct or Cartesian, above its atoms.")
    listed = _atom_lines(lines, row + 1, atoms)
    symbols = symbols or _symbols_after_coordinates(listed, counts, is_selective)
    numbers = np.repeat(list(map(_atomic_number, symbols)), counts)
    is_fixed = is_selective and any(_FIXED.match(w) for line in listed for w in _words(line)[3:6])
    is_cartesian = mode[:1].lower() in ("c", "k")
    return _PoscarStructure(cell_lines, numbers, listed, is_cartesian, is_fixed), row + 1 + atoms


def _atom_lines(lines: list[str], start: int, atoms: int) -> list[str]:
    """Only the end is checked here, so that a long trajectory is soon counted."""
    # Any velocities follow a line of their own.
    if len(_with_coordinates(lines[start + atoms - 1 : start + atoms + 1])) != 1:
        _check_count(_with_coordinates(lines[start : start + CELL_ATOMS + 1]), atoms)
    return lines[start : start + atoms]


def _with_coordinates(lines: list[str]) -> list[list[float]]:
    """The numbers of each line, up to the first that has fewer than three."""
    return list(takewhile(lambda numbers: len(numbers) >= 3, map(_numbers, lines)))


def _check_count(listed: list[list[float]], atoms: int) -> None:
    if len(listed) != atoms:
        raise refusal(f"The POSCAR's counts add up to {atoms} atoms, but it lists {len(listed)}.")


@dataclass(frozen=True)
class _PoscarStructure:
    cell_lines: list[str]
    numbers: np.ndarray
    atom_lines: list[str]
    is_cartesian: bool
    has_fixed_atoms: bool
    block = None

    @property
    def listed_atoms(self) -> int:
        return len(self.numbers)

    cell_atoms = listed_atoms

    @refusing_failures("POSCAR")
    def read(self) -> Sites:
        atoms = in_reduced_cell(self.as_written())
        return Sites(atoms, np.ones(len(self.numbers)), has_fixed_atoms=self.has_fixed_atoms)

    def as_written(self) -> Crystal:
        scales = np.array(_numbers(self.cell_lines[0])[:3])
        _check_count(listed := _with_coordinates(self.atom_lines), self.listed_atoms)
        vectors, coords = (
            np.array([numbers[:3] for numbers in rows])
            for rows in (_with_coordinates(self.cell_lines[1:]), listed)
        )
        if len(scales) == 2 or (len(scales) == 3 and not scales.min() > 0):
            raise refusal("The POSCAR needs one scale factor, or three positive ones.")
        with np.errstate(all="ignore"):
            if scales[0] < 0:  # it is the cell's volume
                scales = np.cbrt(-scales / abs(np.linalg.det(vectors)))
            reduced_lattice(lattice := vectors * scales)  # refuses one that can't be inverted
            if self.is_cartesian:
                coords = coords * scales @ np.linalg.inv(lattice)
        return Crystal(lattice, self.numbers, coords)


def _from_scale_on(text: str) -> list[str]:
    """Empty where no scale factor with three vectors follows the title."""
    lines = [line.strip() for line in text.translate(PLAIN_CHARACTERS).splitlines()]
    for row in range(1, _MOST_LEADING_LINES):
        if _is_cell(lines[row : row + 4]):
            return lines[row:]
    return []


def _is_cell(lines: list[str]) -> bool:
    lengths = [len(_numbers(line)) for line in lines]
    return len(lengths) == 4 and lengths[0] > 0 and min(lengths[1:]) >= 3


def _words(line: str) -> list[str]:
    # In fixed columns, a minus sign may touch the number before it.
    return _FUSED.sub(" -", line[:2000].partition("#")[0].partition("!")[0]).split()


def _numbers(line: str) -> list[float]:
    """Those at the line's start. Fortran writes 5.64D0."""
    return [float(w.lower().replace("d", "e")) for w in takewhile(_NUMBER.fullmatch, _words(line))]


def _symbols_after_coordinates(
    lines: list[str], counts: list[int], is_selective: bool
) -> list[str]:
    # A flag F must not pass for fluorine.
    tails = [re.sub("[#!]", " ", line).split()[6 if is_selective else 3 :] for line in lines]
    labels = [tail[0].rstrip("0123456789+-") for tail in tails if tail and tail[:3] != ["F"] * 3]
    firsts = [labels[row] for row in np.cumsum([0, *counts[:-1]]) if row < len(labels)]
    if len(labels) < len(lines) or any(label in ("T", "") for label in labels):
        raise refusal(
            "The POSCAR has no element symbols, as in VASP 4. Add a line of them above the counts."
        )
    if labels != np.repeat(firsts, counts).tolist():
        raise refusal("The symbols after the POSCAR's coordinates don't fit its counts.")
    return firsts


def _atomic_number(word: str) -> int:
    # POTCAR names such as Fe_pv, and the hashes that VASP 6 adds, are not part of the symbol.
    if (symbol := re.split("[_/]", word)[0]) not in ATOMIC_NUMBERS:
        raise refusal(f"The POSCAR names {quote(symbol)}, which is not an element.")
    return ATOMIC_NUMBERS[symbol]
