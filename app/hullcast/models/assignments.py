"""The ways to put a formula's elements on the sites of the known structure types."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, permutations
from math import gcd
from string import ascii_uppercase
from typing import NamedTuple

from hullcast.core.composition import Composition
from hullcast.core.notation import subscript
from hullcast.models.type_library import TypeLibrary

Stoichiometry = tuple[int, ...]  # reduced, and in ascending order

# Of the ways to divide one sublattice between two elements.
_MOST_DIVISIONS = 3
# A sublattice with more sites has too many divisions to look through.
_MOST_DIVIDED_SITES = 8


class Part(NamedTuple):
    """Sites of one sublattice that all get the same element."""

    sublattice: int
    sites: tuple[int, ...]  # counted within the type
    atoms: int
    share: float = 1.0  # of the sublattice's atoms


class Assignment(NamedTuple):
    """One way to put a formula's elements on the sites of one structure type."""

    kind: int  # the type's row in the library
    parts: tuple[Part, ...]
    numbers: tuple[int, ...]  # the element of each part
    # Whether an element fills two sublattices or shares one, as in none of the type's crystals.
    is_derived: bool = False

    @property
    def atoms(self) -> int:
        return sum(part.atoms for part in self.parts)

    @property
    def site_numbers(self) -> list[int]:
        pairs = zip(self.parts, self.numbers, strict=True)
        return [z for _, z in sorted((site, z) for part, z in pairs for site in part.sites)]


class Assignments:
    def __init__(self, library: TypeLibrary) -> None:
        self._site_atoms: list[list[int]] = []
        self.parts: list[tuple[Part, ...]] = []
        self._kinds: dict[Stoichiometry, list[int]] = defaultdict(list)
        # Types that fit once one element fills two of their sublattices, with those two.
        self._mergers: dict[Stoichiometry, list[tuple[int, int, int]]] = defaultdict(list)
        for kind in range(len(library)):
            self._add(kind, library)

    def kinds_of(self, counts: Sequence[int]) -> list[int]:
        return self._kinds.get(stoichiometry(counts), [])

    def direct(self, composition: Composition) -> Iterator[Assignment]:
        """The assignments in which each element fills exactly one sublattice."""
        for kind in self.kinds_of(composition.counts):
            parts = self.parts[kind]
            for numbers in _matches([part.atoms for part in parts], composition):
                yield Assignment(kind, parts, numbers)

    def derived(self, composition: Composition) -> Iterator[Assignment]:
        """Those in which one element fills two sublattices, or two elements divide one."""
        for kind, first, second in self._mergers.get(stoichiometry(composition.counts), []):
            parts = self.parts[kind]
            rest = [part for i, part in enumerate(parts) if i not in (first, second)]
            merged = parts[first].atoms + parts[second].atoms
            for numbers in _matches([*(part.atoms for part in rest), merged], composition):
                ordered = (*rest, parts[first], parts[second])
                yield Assignment(kind, ordered, (*numbers, numbers[-1]), is_derived=True)
        counts = composition.counts
        for pair in {tuple(sorted(pair)) for pair in combinations(counts, 2)}:
            others = list(counts)
            for count in pair:
                others.remove(count)
            for kind in self.kinds_of([*others, sum(pair)]):
                for parts in self._divisions(kind, pair[0] / sum(counts), sum(pair) / sum(counts)):
                    for numbers in _matches([part.atoms for part in parts], composition):
                        yield Assignment(kind, parts, numbers, is_derived=True)

    def _divisions(self, kind: int, piece: float, whole: float) -> Iterator[tuple[Part, ...]]:
        """The type's parts, with a sublattice of the atomic fraction `whole` cut in two."""
        parts, site_atoms = self.parts[kind], self._site_atoms[kind]
        total = sum(site_atoms)
        if abs((wanted := round(piece * total)) - piece * total) > 1e-9:
            return
        for place, part in enumerate(parts):
            if part.atoms != round(whole * total) or len(part.sites) > _MOST_DIVIDED_SITES:
                continue
            subsets = (
                subset
                for size in range(1, len(part.sites))
                for subset in combinations(part.sites, size)
                if sum(site_atoms[site] for site in subset) == wanted
                # Two equal halves are listed once, since both elements are tried on each.
                and (2 * wanted < part.atoms or part.sites[0] in subset)
            )
            for subset in islice(subsets, _MOST_DIVISIONS):
                rest = tuple(site for site in part.sites if site not in subset)
                pieces = (
                    Part(part.sublattice, sites, atoms, atoms / part.atoms)
                    for sites, atoms in ((subset, wanted), (rest, part.atoms - wanted))
                )
                yield (*parts[:place], *pieces, *parts[place + 1 :])

    def _add(self, kind: int, library: TypeLibrary) -> None:
        site_atoms = library.site_atoms[library.sites(kind)].tolist()
        sites = defaultdict(list)
        for site, sublattice in enumerate(library.site_sublattices[library.sites(kind)].tolist()):
            sites[sublattice].append(site)
        parts = tuple(
            Part(sublattice, tuple(own), sum(site_atoms[site] for site in own))
            for sublattice, own in sorted(sites.items())
        )
        self._site_atoms.append(site_atoms)
        self.parts.append(parts)
        sizes = [part.atoms for part in parts]
        self._kinds[stoichiometry(sizes)].append(kind)
        for first, second in combinations(range(len(sizes)), 2):
            rest = [size for i, size in enumerate(sizes) if i not in (first, second)]
            merged = stoichiometry([*rest, sizes[first] + sizes[second]])
            self._mergers[merged].append((kind, first, second))


def stoichiometry(counts: Sequence[int]) -> Stoichiometry:
    divisor = gcd(*counts)
    return tuple(sorted(count // divisor for count in counts))


def type_label(counts: Stoichiometry, pearson_symbol: str, space_group: int) -> str:
    """Such as `AB2C4 oP28 (62)`."""
    formula = "".join(x + subscript(n) for x, n in zip(ascii_uppercase, counts, strict=False))
    return f"{formula} {pearson_symbol} ({space_group})"


def _matches(sizes: Sequence[int], composition: Composition) -> Iterator[tuple[int, ...]]:
    """Each order of the elements in which their amounts are in proportion to `sizes`."""
    divisor = gcd(*sizes)
    wanted = [size // divisor for size in sizes]
    counts = dict(zip(composition.numbers, composition.counts, strict=True))
    return (
        numbers
        for numbers in permutations(composition.numbers)
        if [counts[z] for z in numbers] == wanted
    )
