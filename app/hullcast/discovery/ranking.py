"""Which candidates of a screen or a campaign are kept, searched and listed.

Each function takes candidates that are sorted already, and gives places among them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hullcast.prediction.results import WITHHELD
from hullcast.thermo.stability import CHANCE_GRADES

# As searches rule candidates out, a screen goes on, up to this many times the searches asked for.
_PERSISTENCE = 3


class Standing(NamedTuple):
    """What a ranking needs to know of a candidate."""

    chance: float  # of being stable, or -1 where that is withheld
    hull_distance: float
    is_listed: bool  # whether it is within the limits on the distance and the chance
    is_new: bool  # whether DFT has not computed it, as far as is known
    may_search: bool
    is_searched: bool = False
    is_outcompeted: bool = False  # by other candidates, on their joint hull

    @property
    def rank(self) -> tuple[float, float]:
        return -self.chance, self.hull_distance


class Quotas(NamedTuple):
    """How many candidates a request wants listed, and how many searched."""

    limit: int
    structures: int

    @property
    def most_searches(self) -> int:
        return _PERSISTENCE * self.structures

    @property
    def by_pool(self) -> tuple[int, int, int]:
        """How many to keep in each of the `pools`, with spares for those that searches drop."""
        return self.limit, self.limit + self.most_searches, self.most_searches


# For each of the `pools`, the least chance that a candidate needs to be kept.
ChanceCutoffs = tuple[float, ...]
NO_CUTOFFS: ChanceCutoffs = (WITHHELD,) * 3


def pools(is_listed: Any, is_new: Any, may_search: Any) -> tuple[Any, Any, Any]:
    """Whether it is a known phase to list, a new one to list, or one to search. Arrays work."""
    return is_listed > is_new, is_listed & is_new, may_search


def kept(ranked: Sequence[Standing], quotas: Quotas) -> tuple[list[int], ChanceCutoffs]:
    """The candidates that may yet be listed or searched, and the chances that others must beat."""
    members = [pools(s.is_listed, s.is_new, s.may_search) for s in ranked]
    places, cutoffs = set(), []
    for pool, quota in enumerate(quotas.by_pool):
        best = [place for place, own in enumerate(members) if own[pool]][:quota]
        places.update(best)
        cutoffs.append(ranked[best[-1]].chance if 0 < quota == len(best) else WITHHELD)
    return sorted(places), tuple(cutoffs)


def next_searches(ranked: Sequence[Standing], quotas: Quotas) -> list[int]:
    """The candidates to search next: at first the best, and later any that rank above a searched
    one or may well be stable."""
    places = [place for place, standing in enumerate(ranked) if standing.may_search]
    done = [place for place in places if ranked[place].is_searched]
    if not done:
        return places[: quotas.structures]
    last = done[: quotas.structures][-1]
    ahead = [
        place
        for place in places
        if not ranked[place].is_searched
        and (place < last or ranked[place].chance >= CHANCE_GRADES[0])
    ]
    return ahead[: quotas.most_searches - len(done)]


def listed(ranked: Sequence[Standing], limit: int) -> list[int]:
    """The candidates to list. Known phases displace no searched one, and leave half to new ones.

    Outcompeted ones come last, but are listed in preference to unlikely ones.
    """

    def chance(place: int) -> float:
        return min(ranked[place].chance, CHANCE_GRADES[0] if ranked[place].is_outcompeted else 1.0)

    places = [place for place, standing in enumerate(ranked) if standing.is_listed]
    places.sort(key=chance, reverse=True)
    new = [place for place in places if ranked[place].is_new][:limit]
    reserved = {*new[: limit // 2], *(place for place in new if ranked[place].is_searched)}
    others = [place for place in places if place not in reserved]
    best = [*reserved, *others[: limit - len(reserved)]]
    return sorted(best, key=lambda p: (ranked[p].chance == WITHHELD, ranked[p].is_outcompeted, p))
