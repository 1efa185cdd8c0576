"""Random orderings of a structure whose sites are partly occupied, in a small supercell."""

from collections import defaultdict
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray

from hullcast.core.arrays import offsets
from hullcast.core.limits import DISORDERED_ATOMS
from hullcast.core.material import Crystal
from hullcast.core.neighbours import pairs_within
from hullcast.core.space_group import primitive_cell
from hullcast.io.structures.cell import reduced_lattice

_ORDERINGS = 4
# A smaller cell is too regular to stand for a random one.
_FEWEST_ATOMS = 28
# By how much whole atoms may miss an element's atomic fraction, and as a share of its own amount.
_FRACTION_TOLERANCE, _AMOUNT_TOLERANCE = 0.004, 0.2
# In Å. Two sites this close are alternatives, and are never both filled. The first is for partly
# filled sites of one element, and the last for hydrogen beside another element.
_EXCLUSION, _SHORTEST_BOND, _HYDROGEN_EXCLUSION = 1.8, 1.05, 0.7
_ATTEMPTS = 40
_MOST_SHAPES = 1_500

# What fills a position: each element, with its occupancy.
Filling = tuple[tuple[int, float], ...]


def random_orderings(
    atoms: Crystal, occupancies: NDArray[np.float64], positions: NDArray[np.int64]
) -> tuple[Crystal, ...]:
    """Empty where no supercell of a sensible size holds the composition.

    `positions` has the same label for atoms that share a site. The draws are seeded.
    """
    shares = defaultdict(list)
    for position, z, occupancy in zip(positions, atoms.numbers, occupancies, strict=True):
        shares[position].append((int(z), round(float(occupancy), 4)))
    fillings = sorted({tuple(sorted(own)) for own in shares.values()})
    kinds = np.array([fillings.index(tuple(sorted(own))) for own in shares.values()])
    sites = primitive_cell(Crystal(atoms.lattice, kinds, atoms.frac_coords[list(shares)]))

    filled = sum(share for kind in sites.numbers for _, share in fillings[kind])
    # However empty the sites are, the supercell stays within a few times the limit.
    most_cells = int(DISORDERED_ATOMS / max(filled, len(sites.numbers) / 4))
    for cells in range(max(1, int(np.ceil(_FEWEST_ATOMS / filled))), most_cells + 1):
        if contents := _whole_contents(fillings, np.bincount(sites.numbers) * cells):
            grid, rng = supercell(sites, cells), np.random.default_rng(0)
            is_partial = np.array([sum(share for _, share in own) < 0.99 for own in fillings])
            rivals = _rivals(grid, fillings, is_partial)
            drawn = (_ordering(grid, contents, rivals, rng) for _ in range(_ATTEMPTS))
            found = tuple(islice(filter(None, drawn), _ORDERINGS))
            return found if len(found) == _ORDERINGS else ()
    return ()


def _whole_contents(fillings: list[Filling], sites: NDArray[np.int64]) -> list[list[int]] | None:
    """For each kind of site, the atoms that go on it, if whole ones give about the composition."""
    wanted: dict[int, float] = defaultdict(float)
    contents: list[list[int]] = [[] for _ in fillings]
    placed: dict[int, int] = defaultdict(int)
    for filling, count, content in zip(fillings, sites.tolist(), contents, strict=True):
        for z, share in filling:
            # What rounding leaves over on one kind of site is made up on the next.
            wanted[z] += share * count
            atoms = min(max(round(wanted[z]) - placed[z], 0), count - len(content))
            placed[z] += atoms
            content += [z] * atoms
    total, whole = sum(wanted.values()), max(sum(placed.values()), 1)
    fits = all(
        abs(placed[z] / whole - amount / total) <= _FRACTION_TOLERANCE
        and abs(placed[z] - amount) <= _AMOUNT_TOLERANCE * amount
        for z, amount in wanted.items()
    )
    return contents if fits else None


def supercell(cell: Crystal, cells: int) -> Crystal:
    """The one in which an atom is furthest from its own images."""
    shapes = _supercell_shapes(cells)
    steps = np.array([step for step in product(range(-3, 4), repeat=3) if step > (0, 0, 0)])
    # A lattice vector belongs to a supercell if it is a whole multiple of that one's vectors.
    multiples = steps @ np.linalg.inv(shapes)
    belongs = np.abs(multiples - multiples.round()).max(axis=2) < 1e-6
    lengths = np.linalg.norm(steps @ cell.lattice, axis=1).round(3)
    shape = shapes[np.where(belongs, lengths, np.inf).min(axis=1).argmax()]
    shifts = np.array(list(product(*map(range, shape.diagonal()))))
    lattice = reduced_lattice(shape @ cell.lattice)
    coords = (cell.frac_coords + shifts[:, None]).reshape(-1, 3) @ cell.lattice
    return Crystal(lattice, np.tile(cell.numbers, cells), coords @ np.linalg.inv(lattice) % 1.0)


def _supercell_shapes(cells: int) -> NDArray[np.int64]:
    """An even sample of the Hermite normal forms, of which there may be 700,000 to choose from."""
    factors = [a for a in range(1, cells + 1) if cells % a == 0]
    diagonals = np.array(
        [(a, b, cells // a // b) for a, b in product(factors, repeat=2) if cells % (a * b) == 0]
    )
    firsts = offsets(diagonals[:, 1] * diagonals[:, 2] ** 2)
    chosen = np.arange(0, firsts[-1], 1 + firsts[-1] // _MOST_SHAPES)
    rows = np.searchsorted(firsts, chosen, side="right") - 1
    (a, b, c), place, zero = diagonals[rows].T, chosen - firsts[rows], np.zeros_like(chosen)
    entries = [a, place // c**2, place // c % c, zero, b, place % c, zero, zero, c]
    return np.stack(entries, axis=1).reshape(-1, 3, 3)


def _rivals(
    sites: Crystal, fillings: list[Filling], is_partial: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """For each two positions, whether they exclude each other."""
    first, second, distances = pairs_within(sites, _EXCLUSION)
    has_hydrogen = np.array([filling[0][0] == 1 for filling in fillings])[sites.numbers]
    elements = [{z for z, _ in filling} for filling in fillings]
    is_alike = np.array([[bool(a & b) for a in elements] for b in elements])[
        sites.numbers[first], sites.numbers[second]
    ]
    # Unlike elements may be bonded at such a distance, as in a partly filled carbonate.
    reach = np.where(
        has_hydrogen[first] | has_hydrogen[second], _HYDROGEN_EXCLUSION, _SHORTEST_BOND
    )
    reach = np.where(is_alike & is_partial[sites.numbers[first]], _EXCLUSION, reach)
    reach = np.where(is_alike & has_hydrogen[first], _SHORTEST_BOND, reach)
    rivals = np.zeros((len(sites.numbers),) * 2, dtype=bool)
    rivals[first[distances < reach], second[distances < reach]] = True
    return rivals | rivals.T


def _ordering(
    sites: Crystal, contents: list[list[int]], rivals: NDArray[np.bool_], rng: np.random.Generator
) -> Crystal | None:
    """None where the atoms that were placed first leave no room for the rest."""
    numbers = np.zeros(len(sites.numbers), dtype=np.int64)
    fullness = [len(own) / (sites.numbers == kind).sum() for kind, own in enumerate(contents)]
    for kind in np.argsort(fullness)[::-1]:
        left = rng.permutation(contents[kind]).tolist()
        for site in rng.permutation(np.flatnonzero(sites.numbers == kind)):
            if left and not numbers[rivals[site]].any():
                numbers[site] = left.pop()
        if left:
            return None
    order = np.argsort(numbers, stable=True)[(numbers == 0).sum() :]
    return Crystal(sites.lattice, numbers[order], sites.frac_coords[order])
