"""Structures in CIF text."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from hullcast.core.elements import SYMBOLS
from hullcast.io.structures.cell import (
    check_atom_count,
    lattice_from_parameters,
    reduced_lattice,
    refusal,
    refusing_failures,
)
from hullcast.io.structures.cif_blocks import Block, number, split_blocks
from hullcast.io.structures.cif_elements import stated_formula
from hullcast.io.structures.cif_sites import ListedSites, listed_sites
from hullcast.io.structures.cif_symmetry import (
    MOST_ENTRIES,
    disputed_space_group,
    expand,
    operator_choices,
)
from hullcast.io.structures.sites import (
    HYDROGEN,
    ListedStructure,
    Sites,
    in_reduced_cell,
    space_group_of_sites,
    without_repeats,
)

# By how much an atomic fraction may differ from the formula's, which is often only nominal.
_ORDERED_TOLERANCE = 0.01
_DISORDERED_TOLERANCE = 0.05


def list_cif(text: str) -> list[ListedStructure]:
    """One entry for each data block that has atoms."""
    has_sites = "_atom_site" in text.lower()
    blocks = [block for block in split_blocks(text) if block.listed_atoms] if has_sites else []
    if not blocks:
        raise refusal(
            "No atom coordinates (_atom_site_fract_x) were found. Send a CIF's whole text."
        )
    return [_CifStructure(block) for block in blocks]


class _CifStructure:
    def __init__(self, items: Block) -> None:
        self.block = items.name
        self.listed_atoms = items.listed_atoms
        self._items = items

    @property
    def cell_atoms(self) -> int:
        return len(self._expansion[0].occupancies)

    @refusing_failures("CIF")
    def read(self) -> Sites:
        expanded, implied_hydrogen = self._expansion
        stated = self._stated
        sites = without_repeats(replace(expanded, atoms=in_reduced_cell(expanded.atoms)))
        if (named := disputed_space_group(self._items)) and space_group_of_sites(
            sites
        ) != named.number:
            raise refusal(
                f"The CIF's space group symbol ({named.hm}) and its list of operators disagree. "
                "List all of the group's operators, or leave the list out."
            )
        if not _agrees(sites, stated):
            raise refusal(
                f"The CIF's atoms add up to {_written(sites.amounts())}, but its formula is "
                f"{_written(stated)}. Atoms or symmetry may be missing; else correct the formula."
            )
        unlocated = _unlocated_hydrogen(sites, stated, implied_hydrogen)
        return replace(sites, unlocated_hydrogen=unlocated) if unlocated else sites

    @cached_property
    def _stated(self) -> dict[int, float]:
        return stated_formula(self._items)

    @cached_property
    @refusing_failures("CIF")
    def _expansion(self) -> tuple[Sites, float]:
        """All atoms in the cell, and the hydrogen that their names imply."""
        block = self._items
        if block.listed_atoms > MOST_ENTRIES:
            check_atom_count(block.listed_atoms)
        listed = listed_sites(block, lattice := _lattice(block), self._stated)
        choices = [expand(listed.sites, ops) for ops in operator_choices(block, lattice)]
        if len(choices) > 1:
            choices = [c for c in choices if _has_stated_contents(c[0], self._stated, block)]
        if len(choices) != 1:
            raise refusal(
                "The CIF lists no symmetry operators, its space group has two choices of origin, "
                "and its formula does not settle which is meant. Add :1 or :2 to the symbol."
            )
        expanded, origins = choices[0]
        if listed.has_dot.any():
            # One element's formula says nothing, unless Z gives its number.
            is_telling = len(_heavy(self._stated)) > 1 or bool(block.value("_cell_formula_units_z"))
            _check_dots(
                listed, origins, is_telling and _has_stated_contents(expanded, self._stated, block)
            )
        return expanded, float(listed.hydrogens[origins] @ expanded.occupancies)


def _lattice(block: Block) -> np.ndarray:
    tags = [f"_cell_length_{axis}" for axis in "abc"]
    tags += [f"_cell_angle_{angle}" for angle in ("alpha", "beta", "gamma")]
    if missing := [tag for tag in tags if not block.column(tag)]:
        raise refusal(f"The CIF lacks {', '.join(missing)}.")
    parameters = [number(block.column(tag)[0], tag) for tag in tags]
    lattice = lattice_from_parameters(parameters[:3], parameters[3:])
    reduced_lattice(lattice)  # refuses a cell past the limits before its atoms are expanded
    return lattice


def _check_dots(listed: ListedSites, origins: np.ndarray, bears_formula: bool) -> None:
    """Old ICSD files write `.` for zero, and in CIF it means that there is no value."""
    counts = np.bincount(origins, minlength=len(listed.has_dot))
    is_stated = listed.multiplicities > 0
    is_borne_out = np.where(is_stated, counts == listed.multiplicities, bears_formula)
    if (listed.has_dot & ~is_borne_out).any():
        raise refusal(
            "A coordinate is '.', which is not a number, and neither the site's multiplicity nor "
            "the formula shows that it means 0. Write the number."
        )


def _heavy(amounts: dict[int, float]) -> dict[int, float]:
    return {z: amount for z, amount in amounts.items() if z != HYDROGEN}


def _agrees(sites: Sites, stated: dict[int, float]) -> bool:
    """Whether the atoms fit the formula, hydrogen aside. True where the file states none."""
    found, expected = _heavy(sites.amounts()), _heavy(stated)
    if not expected:
        return True
    if not found:
        return False
    is_ordered = sites.occupancies.min() >= 1
    tolerance = _ORDERED_TOLERANCE if is_ordered else _DISORDERED_TOLERANCE
    found_total, expected_total = sum(found.values()), sum(expected.values())
    return all(
        abs(found.get(z, 0) / found_total - expected.get(z, 0) / expected_total) <= tolerance
        for z in found | expected
    )


def _has_stated_contents(sites: Sites, stated: dict[int, float], block: Block) -> bool:
    """The ratio of the elements, and their number in the cell where Z gives it."""
    units = block.value("_cell_formula_units_z")
    if not _heavy(stated) or not _agrees(sites, stated):
        return False
    if units is None:
        return True
    expected = sum(_heavy(stated).values()) * number(units, "_cell_formula_units_Z")
    return bool(np.isclose(sum(_heavy(sites.amounts()).values()), expected, rtol=0.1))


def _unlocated_hydrogen(sites: Sites, stated: dict[int, float], implied: float) -> float:
    if HYDROGEN not in stated and not implied:
        return 0.0
    amounts = sites.amounts()
    located = amounts.get(HYDROGEN, 0.0)
    if HYDROGEN in stated and _heavy(stated):
        expected = stated[HYDROGEN] * sum(_heavy(amounts).values()) / sum(_heavy(stated).values())
    else:
        expected = implied
    return expected - located if expected > 1.01 * located else 0.0


def _written(amounts: dict[int, float]) -> str:
    return " ".join(f"{SYMBOLS[z]}{amount:.4g}" for z, amount in sorted(amounts.items()))
