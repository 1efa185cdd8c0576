"""The atoms that a CIF lists, before its symmetry is applied."""

import re
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import gemmi
import numpy as np
from pymatgen.core import Lattice

from hullcast.core.errors import quote
from hullcast.core.material import Crystal
from hullcast.io.structures.cell import check_atom_count, refusal
from hullcast.io.structures.cif_blocks import UNKNOWN, Block, number
from hullcast.io.structures.cif_elements import implied_hydrogens, site_elements
from hullcast.io.structures.cif_symmetry import MOST_ENTRIES
from hullcast.io.structures.sites import Sites

_SMALLEST_OCCUPANCY = 1e-5
_COLUMNS = ("label", "type_symbol", "occupancy", "attached_hydrogens", "calc_flag")
_MULTIPLICITY_TAGS = (
    "_atom_site_symmetry_multiplicity",
    "_atom_site_site_symmetry_multiplicity",
)
# SpringerMaterials writes a mixed site's type as '0.7Cu + 0.3Ni'.
_SHARE = re.compile(r"(\d?\.\d{1,9}|1)(?:\(\d+\))? ?([A-Z][A-Za-z]?2?)(?:<sup>[\d+-]{1,3}</sup>)?")


class ListedSites(NamedTuple):
    sites: Sites
    hydrogens: np.ndarray  # that each site carries without giving them a position
    multiplicities: np.ndarray  # as the file states them, or 0
    has_dot: np.ndarray  # whether `.` was taken for a coordinate of 0


def listed_sites(block: Block, lattice: np.ndarray, stated: dict[int, float]) -> ListedSites:
    is_cartesian = block.value("_atom_site_fract_x") is None and bool(
        block.value("_atom_site_cartn_x")
    )
    axes = [block.column(f"_atom_site_{'cartn' if is_cartesian else 'fract'}_{x}") for x in "xyz"]
    count = len(axes[0])
    if not all(axes):
        raise refusal("The CIF lacks coordinates (_atom_site_fract_x, _y and _z).")
    columns = [block.column(f"_atom_site_{name}") or ["?"] * count for name in _COLUMNS]
    columns.append(block.column(*_MULTIPLICITY_TAGS) or ["?"] * count)
    if any(len(column) != count for column in (*axes, *columns)):
        raise refusal("The CIF's columns of atom sites are not all in one loop.")

    rows: list[tuple[Any, ...]] = []
    for label, kind, filled, attached, flag, many, *position in zip(*columns, *axes, strict=True):
        occupancy = 1.0 if filled in UNKNOWN else number(filled, "The occupancy", label)
        if occupancy < 0:
            raise refusal(f"The occupancy of site {quote(label)} is negative.")
        if occupancy >= _SMALLEST_OCCUPANCY and flag != "dum":
            coords = [0.0 if x == "." else number(x, "A coordinate", label) for x in position]
            facts = _small_count(attached), _small_count(many), "." in position, coords
            rows += ((label, own, occupancy * share, *facts) for own, share in _shares(kind[:200]))
    if not rows:
        raise refusal("None of the CIF's sites is occupied.")
    if len(rows) > MOST_ENTRIES:
        check_atom_count(len(rows))
    labels, kinds, occupancies, carried, multiplicities, has_dot, positions = zip(
        *rows, strict=True
    )
    fractions = _fractional(block, lattice, positions) if is_cartesian else np.array(positions)
    if not np.abs(fractions).max() <= 100:
        raise refusal("A fractional coordinate lies over 100 cells away.")
    numbers = site_elements(labels, kinds, stated)
    return ListedSites(
        Sites(Crystal(lattice, np.array(numbers), fractions), np.array(occupancies)),
        np.maximum(carried, implied_hydrogens(labels, kinds, numbers)),
        np.array(multiplicities),
        np.array(has_dot),
    )


def _small_count(text: str) -> int:
    return int(text) if len(text) <= 3 and text.isdigit() else 0


@lru_cache(maxsize=1024)
def _shares(kind: str) -> list[tuple[str, float]]:
    terms = [_SHARE.fullmatch(term.strip()) for term in re.split(r"\+(?!<)", kind)]
    if not all(terms):
        return [(kind, 1.0)]
    return [(term[2], float(term[1])) for term in terms if term and float(term[1])]


def _fractional(
    block: Block, lattice: np.ndarray, positions: tuple[list[float], ...]
) -> np.ndarray:
    """By the file's own matrix. Without one, a lies along x and b in the xy plane, as is usual."""
    if (to_fractions := _transform(block, "fract")) is not None:
        return np.asarray(positions @ to_fractions[:, :3].T + to_fractions[:, 3])
    cell = Lattice(lattice)
    if (to_cartesian := _transform(block, "cartn")) is None:
        if block.value("_atom_sites_cartn_transform_axes") and not cell.is_orthogonal:
            raise refusal(
                "The CIF describes its Cartesian axes only in words. Give fractional ones."
            )
        usual = np.array(gemmi.UnitCell(*cell.parameters).orth.mat.tolist())
        to_cartesian = np.column_stack([usual, np.zeros(3)])
    if not np.isclose(abs(np.linalg.det(to_cartesian[:, :3])), cell.volume, rtol=0.02):
        raise refusal("The CIF's matrix for Cartesian coordinates doesn't fit its cell.")
    return np.asarray((positions - to_cartesian[:, 3]) @ np.linalg.inv(to_cartesian[:, :3]).T)


def _transform(block: Block, towards: str) -> np.ndarray | None:
    """(3, 4): a matrix and a shift, under the core dictionary's tags or mmCIF's."""

    def entry(kind: str, *places: int) -> str | None:
        stem = f"_atom_sites_{towards}_tran"
        core, mmcif = "".join(map(str, places)), "".join(f"[{place}]" for place in places)
        return block.value(f"{stem}_{kind}_{core}", f"{stem}sf_{kind}{mmcif}")

    matrix = [entry("matrix", *places) for places in product((1, 2, 3), repeat=2)]
    if not any(matrix):
        return None
    texts = [*matrix, *(entry("vector", row) or "0" for row in (1, 2, 3))]
    values = np.array([number(text or "?", "An entry of the axes' matrix") for text in texts])
    return np.column_stack([values[:9].reshape(3, 3), values[9:]])
