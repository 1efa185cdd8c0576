"""Structures in VASP's POSCAR format, which is read by position and first letter, as VASP does."""

import re
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from hullcast.core.elements import ATOMIC_NUMBERS
from hullcast.core.errors import quote
from hullcast.core.material import Crystal
from hullcast.io.structures.cell import check_atom_count, reduced_lattice, refusal
from hullcast.io.structures.sites import ListedStructure, Sites, in_reduced_cell
from hullcast.io.typography import PLAIN_CHARACTERS

_NUMBER = re.compile(
    r"[-+]?(?:(?:\d{1,40}\.?\d{0,40}|\.\d{1,40})(?:[ed][-+]?\d{1,3})?|nan|inf)", re.I
)
_COUNT = re.compile(r"[0-9]{1,9}")
# Pasted text may have blank lines above its title, and VASP 6 wraps a long list of elements.
_MOST_LEADING_LINES, _MOST_WRAPPED_LINES = 10, 10


def looks_like_poscar(text: str) -> bool:
    return bool(_from_scale_on(text[:4000]))


def list_poscar(text: str) -> list[ListedStructure]:
    if not (lines := _from_scale_on(text)):
        raise refusal("A POSCAR starts with a title, a scale factor and three lattice vectors.")
    rows = [_words(line) for line in lines[4 : 4 + 2 * _MOST_WRAPPED_LINES]]
    named = list(takewhile(lambda words: words and not _NUMBER.fullmatch(words[0]), rows))
    symbols = [word for words in named for word in words]
    counted = rows[len(named) : len(named) + max(len(named), 1)]
    counted = list(takewhile(lambda words: words and _COUNT.fullmatch(words[0]), counted))
    counts = [int(word) for words in counted for word in takewhile(_COUNT.fullmatch, words)]
    if not counts or not all(counts) or len(symbols) not in (0, len(counts)):
        raise refusal("The POSCAR needs one positive count for each element symbol.")
    check_atom_count(atoms := sum(counts))

    rest = lines[4 + len(named) + len(counted) :]
    is_selective = bool(rest) and rest[0][:1] in ("s", "S")
    mode, *rest = rest[is_selective:] or [""]
    if len(_numbers(mode)) >= 3:
        raise refusal("The POSCAR needs a line that says Direct or Cartesian, above its atoms.")
    # Any velocities follow a line of their own.
    listed = list(takewhile(lambda line: len(_numbers(line)) >= 3, rest))
    if len(listed) != atoms:
        raise refusal(f"The POSCAR's counts add up to {atoms} atoms, but it lists {len(listed)}.")
    symbols = symbols or _symbols_after_coordinates(listed, counts, is_selective)
    numbers = np.repeat(list(map(_atomic_number, symbols)), counts)
    return [_PoscarStructure(lines[:4], numbers, listed, mode[:1].lower() in ("c", "k"))]


@dataclass(frozen=True)
class _PoscarStructure:
    cell_lines: list[str]
    numbers: np.ndarray
    atom_lines: list[str]
    is_cartesian: bool
    block = None

    @property
    def listed_atoms(self) -> int:
        return len(self.numbers)

    cell_atoms = listed_atoms

    def read(self) -> Sites:
        scales = np.array(_numbers(self.cell_lines[0])[:3])
        vectors, coords = (
            np.array([_numbers(line)[:3] for line in lines])
            for lines in (self.cell_lines[1:], self.atom_lines)
        )
        if len(scales) == 2 or (len(scales) == 3 and not scales.min() > 0):
            raise refusal("The POSCAR needs one scale factor, or three positive ones.")
        with np.errstate(all="ignore"):
            if scales[0] < 0:  # it is the cell's volume
                scales = np.cbrt(-scales / abs(np.linalg.det(vectors)))
            reduced_lattice(lattice := vectors * scales)  # refuses one that can't be inverted
            if self.is_cartesian:
                coords = coords * scales @ np.linalg.inv(lattice)
        return Sites(in_reduced_cell(Crystal(lattice, self.numbers, coords)), np.ones(len(coords)))


def _from_scale_on(text: str) -> list[str]:
    """Empty where no scale factor with three vectors follows the title."""
    lines = [line.strip() for line in text.translate(PLAIN_CHARACTERS).splitlines()]
    for row in range(1, _MOST_LEADING_LINES):
        lengths = [len(_numbers(line)) for line in lines[row : row + 4]]
        if len(lengths) == 4 and lengths[0] and min(lengths[1:]) >= 3:
            return lines[row:]
    return []


def _words(line: str) -> list[str]:
    return re.split("[#!]", line[:2000])[0].split()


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
