"""A CIF's symmetry operators, and the atoms that they generate."""

import re
from contextlib import suppress
from functools import lru_cache

import gemmi
import numpy as np
from numpy.typing import NDArray

from hullcast.core.errors import InputError, quote
from hullcast.core.limits import CELL_ATOMS, SYMMETRY_OPERATORS
from hullcast.core.material import Crystal
from hullcast.io.structures.cell import check_atom_count, refusal
from hullcast.io.structures.cif_blocks import Block
from hullcast.io.structures.sites import SAME_SITE, Sites
from hullcast.io.symmetry_names import read_space_group, settings_named

Operators = NDArray[np.float64]  # (operators, 4, 4), acting on fractional coordinates

_OPERATOR_TAGS = ("_space_group_symop_operation_xyz", "_symmetry_equiv_pos_as_xyz")
_SYMBOL_TAGS = (
    "_space_group_name_h-m_alt",
    "_symmetry_space_group_name_h-m",
    "_symmetry_space_group_name_h_m",
    "_space_group_name_h-m_full",
    "_space_group_name_h-m_ref",
)
_HALL_TAGS = ("_space_group_name_hall", "_symmetry_space_group_name_hall")
_NUMBER_TAGS = ("_space_group_it_number", "_symmetry_int_tables_number")

# A site this near a symmetry element is on it, if its images could not all be there.
_ON_SYMMETRY_ELEMENT = 0.15  # Å
_METRIC_TOLERANCE = 0.02
# Shared sites let a cell list more entries than it has positions.
MOST_ENTRIES = 4 * CELL_ATOMS


def operator_choices(block: Block, lattice: NDArray[np.float64]) -> list[Operators]:
    """The file's own operators; else those of each setting that its symbol and cell allow."""
    if block.has_tag_like("_magn_|_ssg_|_cell_wave_vector|_cell_modulation"):
        raise refusal(
            "The CIF describes a magnetic or modulated structure. Export it as an ordinary CIF."
        )
    if listed := _listed_operators(block):
        choices = [_group(listed)]
    elif hall := block.value(*_HALL_TAGS):
        choices = [_hall_group(hall)]
    else:
        settings = _named_settings(block) or settings_named("P1")
        # Where the cell leaves a monoclinic group's unique axis open, convention makes it b.
        fitting = [s for s in settings if _fits(_matrices(s.operations()), lattice)] or settings[:1]
        choices = [s.operations() for s in fitting if s.hm == fitting[0].hm]
    fitting_choices = [ops for ops in map(_matrices, choices) if _fits(ops, lattice)]
    if not fitting_choices:
        raise refusal("The cell's lengths and angles don't have the symmetry that the CIF states.")
    return fitting_choices


def disputed_space_group(block: Block) -> gemmi.SpaceGroup | None:
    """The group that the CIF names, where its listed operators are those of another."""
    listed = _listed_operators(block)
    try:
        settings = _named_settings(block) if listed else []
    except InputError:
        return None  # an unusual symbol beside explicit operators is only a label
    # Programs that know no better write P1.
    if not settings or settings[0].number == 1:
        return None
    group = _group(listed)
    if tabulated := gemmi.find_spacegroup_by_ops(group):
        agrees = tabulated.number == settings[0].number
    else:
        agrees = len(group) >= len(settings[0].operations())
    return None if agrees else settings[0]


def generated_operators(triplets: tuple[str, ...], lattice: NDArray[np.float64]) -> Operators:
    """The whole group, from some of its members such as '-x, y+1/2, z'."""
    if len(triplets) > SYMMETRY_OPERATORS or max(map(len, triplets), default=0) > 80:
        raise refusal("The file's symmetry operators are too many or too long for a space group.")
    if not _fits(operators := _matrices(_group(triplets)), lattice):
        raise refusal("The cell's lengths and angles don't have the symmetry that the file states.")
    return operators


def site_orders(atoms: Crystal, operators: Operators) -> NDArray[np.int64]:
    """For each atom, how many of the operators leave it where it is."""
    distances = np.linalg.norm(_offsets(atoms.frac_coords, operators) @ atoms.lattice, axis=2)
    return np.asarray((distances < SAME_SITE).sum(axis=1))


def expand(listed: Sites, operators: Operators) -> tuple[Sites, NDArray[np.int64]]:
    """All atoms in the cell, and the listed site that each comes from."""
    atoms = listed.atoms
    coords = atoms.frac_coords
    if len(operators) == 1:
        return listed, np.arange(len(coords))
    coords = _with_exact_thirds(coords, operators)
    # Averaging a site's coinciding images moves it onto the symmetry element.
    offsets = _offsets(coords, operators)
    distances = np.linalg.norm(offsets @ atoms.lattice, axis=2)
    is_overfull = (distances < _ON_SYMMETRY_ELEMENT).sum(axis=1) * listed.occupancies > 1.02
    reach = np.where(is_overfull, _ON_SYMMETRY_ELEMENT, SAME_SITE)
    coincides = distances < reach[:, None]
    coords = coords + np.einsum("so,sox->sx", coincides / coincides.sum(1, keepdims=True), offsets)
    images = _images(coords, operators).reshape(-1, 3)
    # An irrational shift keeps special positions off the boundaries of the grid.
    cells = ((images + np.pi) % 1.0 * 2**14).astype(np.int64) @ [1, 2**14, 2**28]
    origins = np.repeat(np.arange(len(coords)), len(operators))
    # A whole atom is the same atom whichever listed site it comes from.
    identity = np.where(listed.occupancies == 1, atoms.numbers, -1 - np.arange(len(coords)))
    _, kept = np.unique(cells + identity[origins] * 2**42, return_index=True)
    if len(kept) > MOST_ENTRIES:
        check_atom_count(len(kept))
    kept.sort()  # in the file's own order
    origins = origins[kept]
    cell = Crystal(atoms.lattice, atoms.numbers[origins], images[kept])
    return Sites(cell, listed.occupancies[origins]), origins


def _with_exact_thirds(coords: NDArray[np.float64], operators: Operators) -> NDArray[np.float64]:
    """0.33 means a third where that puts the site on a symmetry element, however full it is."""
    sixths = (6 * coords).round() / 6
    has_two_places = np.isclose(coords, coords.round(2), rtol=0, atol=1e-9)
    exact = np.where(
        np.abs(coords - sixths) < np.where(has_two_places, 0.007, 0.0007), sixths, coords
    )
    before, after = (
        (np.abs(_offsets(x, operators)).max(axis=2) < 1e-6).sum(axis=1) for x in (coords, exact)
    )
    return np.where((after > before)[:, None], exact, coords)


def _offsets(coords: NDArray[np.float64], operators: Operators) -> NDArray[np.float64]:
    return (_images(coords, operators) - coords[:, None] + 0.5) % 1.0 - 0.5


def _images(coords: NDArray[np.float64], operators: Operators) -> NDArray[np.float64]:
    rotated = coords @ operators[:, :3, :3].reshape(-1, 3).T
    return np.asarray(rotated.reshape(len(coords), -1, 3) + operators[:, :3, 3])


def _listed_operators(block: Block) -> tuple[str, ...]:
    listed = tuple(text for text in block.column(*_OPERATOR_TAGS) if text not in ("?", "."))
    if len(listed) > SYMMETRY_OPERATORS:
        raise refusal(
            f"The CIF lists {len(listed):,} symmetry operators, and the limit is "
            f"{SYMMETRY_OPERATORS}, which no space group exceeds."
        )
    for text in listed:
        if len(text) > 80:
            raise refusal(f"{quote(text)} is not a symmetry operator.")
    return listed


@lru_cache(maxsize=512)
def _group(triplets: tuple[str, ...]) -> gemmi.GroupOps:
    """The group that the operators generate. Some files list only enough to generate the atoms."""
    generators: list[gemmi.Op] = []
    members = {gemmi.Op(): None}  # ordered, with the identity first
    for operator in map(_operator, triplets):
        if operator in members:
            continue
        generators.append(operator)
        queue = list(members)
        for member in queue:
            for product in ((member * generator).wrap() for generator in generators):
                if product not in members:
                    members[product] = None
                    queue.append(product)
            if len(members) > SYMMETRY_OPERATORS:
                raise refusal("The file's symmetry operators belong to no space group. Check them.")
    return gemmi.GroupOps(list(members))


def _operator(triplet: str) -> gemmi.Op:
    with suppress(RuntimeError, ValueError):
        operator = gemmi.Op(triplet.lower()).wrap()
        if abs(operator.det_rot()) == gemmi.Op.DEN**3 and not re.search(
            "[^-+*/,.xyzXYZ0-9 ]", triplet
        ):
            return operator
    raise refusal(f"{quote(triplet)} is not a symmetry operator such as '-x, y+1/2, z'.")


def _hall_group(symbol: str) -> gemmi.GroupOps:
    try:
        group = gemmi.symops_from_hall(symbol[:80])
    except (RuntimeError, ValueError):
        raise refusal(
            f"The CIF lists no operators, and {quote(symbol)} is no Hall symbol."
        ) from None
    if len(group) > SYMMETRY_OPERATORS:
        raise refusal(f"The Hall symbol {quote(symbol)} has over {SYMMETRY_OPERATORS} operators.")
    return group


def _named_settings(block: Block) -> list[gemmi.SpaceGroup]:
    symbol, number = block.value(*_SYMBOL_TAGS), block.value(*_NUMBER_TAGS)
    if symbol is None and number is None:
        return []
    if symbol is None or symbol.isdigit():
        return settings_named(
            gemmi.find_spacegroup_by_number(read_space_group(symbol or number or "")).hm
        )
    settings = settings_named(symbol)
    if not settings:
        raise refusal(
            f"The CIF lists no symmetry operators, and {quote(symbol)} is no space group."
        )
    if number and read_space_group(number) != settings[0].number:
        raise refusal(f"The CIF's space group {quote(symbol)} is not number {number}, as it says.")
    code = (block.value("_space_group_it_coordinate_system_code") or "").upper()
    return [setting for setting in settings if setting.ext == code] or settings


def _matrices(group: gemmi.GroupOps) -> Operators:
    return np.array([operator.float_seitz() for operator in group])


def _fits(operators: Operators, lattice: NDArray[np.float64]) -> bool:
    if len(operators) == 1:
        return True
    metric = lattice @ lattice.T
    rotations = operators[:, :3, :3]
    change = rotations.transpose(0, 2, 1) @ metric @ rotations - metric
    scale = np.sqrt(np.outer(metric.diagonal(), metric.diagonal()))
    return bool((np.abs(change) <= _METRIC_TOLERANCE * scale).all())
