"""Which relaxed cells are one structure with each other, or with one that the caller knows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from hullcast.core.elements import ATOMIC_NUMBERS, VACANCY
from hullcast.core.interruption import checkpoint
from hullcast.prediction.results import RelaxedStructure
from hullcast.structures.matching import Comparable, StructureIndex
from hullcast.structures.shared_sites import solid_solution

Placed = tuple[int, RelaxedStructure]
Mixtures = tuple[tuple[str, ...], ...]


class Kind(NamedTuple):
    """Only cells of one kind can be duplicates."""

    composition: str
    is_disordered: bool
    # So that a cell without a verdict never stands for one that has one.
    is_usable: bool

    @classmethod
    def of(cls, result: RelaxedStructure) -> "Kind":
        composition = str(sorted(result.composition.items()))
        return cls(composition, result.basis == "disordered", result.is_usable)


def matching_order(result: RelaxedStructure) -> tuple[Kind, float]:
    """A key that sorts by kind and then energy, so that the input's order changes nothing."""
    return Kind.of(result), _energy(result)


def duplicates(results: Iterable[Placed]) -> Iterator[tuple[int, RelaxedStructure, int | None]]:
    """Each result, with the place of any lower copy of it. They must come in `matching_order`."""
    for _, alike in groupby(results, lambda placed: Kind.of(placed[1])):
        seen = StructureIndex()
        for place, result in alike:
            checkpoint()
            cell = _comparable(result, _mixtures(result))
            seen.forget_below(cell.energy)
            if (lowest := seen.find(cell)) is None:
                seen.add(place, cell)
            yield place, result, lowest


class KnownStructures:
    """The caller's known structures. A disordered one also matches every ordering of itself."""

    def __init__(self, known: Iterable[Placed]) -> None:
        self._indices: dict[str, dict[Mixtures | None, StructureIndex]] = defaultdict(dict)
        for place, result in known:
            checkpoint()
            indices, mixtures = self._indices[Kind.of(result).composition], _mixtures(result)
            indices.setdefault(mixtures, StructureIndex()).add(place, _comparable(result, mixtures))

    def find(self, result: RelaxedStructure) -> int | None:
        """The place of the known structure that matches this result, if any."""
        indices = self._indices.get(Kind.of(result).composition, {})
        places = (index.find(_comparable(result, mixed)) for mixed, index in indices.items())
        return next((place for place in places if place is not None), None)


def _mixtures(result: RelaxedStructure) -> Mixtures | None:
    return tuple(map(tuple, result.shared_sites or ())) if result.basis == "disordered" else None


def _comparable(result: RelaxedStructure, mixtures: Mixtures | None) -> Comparable:
    if mixtures is None:
        return Comparable(result.crystal(), _energy(result))
    # The orderings of one solid solution differ in energy, so that tells nothing here.
    numbers = [[ATOMIC_NUMBERS.get(name, VACANCY) for name in mixture] for mixture in mixtures]
    return Comparable(solid_solution(result.crystal(), numbers))


def _energy(result: RelaxedStructure) -> float:
    """The predicted energy even where one was given, so that all are on one model's scale."""
    predicted = result.predicted_formation_energy_per_atom
    return result.formation_energy_per_atom if predicted is None else predicted
