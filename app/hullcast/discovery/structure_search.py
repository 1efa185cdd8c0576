"""From formulas to their likeliest crystal structures: the known types first, then random cells."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hullcast.core.composition import Composition
from hullcast.core.material import Material
from hullcast.discovery.race import PruningRules, Trial, race
from hullcast.models.assignments import Assignment
from hullcast.models.registry import Registry
from hullcast.structures.random_cells import random_cells

RankedTypes = list[tuple[Assignment, float]]

# After so many steps, a cell that lies so many eV/atom above the lowest is given up.
_MARGINS = {0: 2.0, 2: 0.7, 5: 0.3, 10: 0.16, 18: 0.1, 30: 0.06}
_MOST_STEPS = 40
# Random cells start far from any minimum, so they are thinned by rank.
_RANDOM_RULES = PruningRules(dict.fromkeys((3, 7, 12, 20, 32, 45), 9.0), 70, 6, largest_share=0.5)
# In eV/atom. When an unlikely type comes out just below a likely one, the potential is more often
# wrong than the ranker is. So the order of the results allows for a type's odds.
_DOUBT_PER_LOG_ODDS, _LARGEST_DOUBT = 0.002, 0.012
# A cell's cost against the budget is its number of sites, plus this.
_CELL_OVERHEAD = 2
# The library has probably missed where the ranker scores no type this high, and the best cell lies
# this many eV/atom above the learned hull.
_SURE_SCORE, _ABOVE_HULL = 16.0, 0.01


class Budget(NamedTuple):
    """Counted in work and not in seconds, so that every machine finds the same structures."""

    sites: int  # symmetry-distinct, in all the cells that are built from the library
    least_log_odds: float  # against the likeliest assignment
    fewest_cells: int  # however many sites they have


FULL = Budget(sites=300, least_log_odds=-12.0, fewest_cells=8)
DEEP = Budget(sites=1_500, least_log_odds=-20.0, fewest_cells=30)
QUICK = Budget(sites=70, least_log_odds=-8.0, fewest_cells=3)


class Search(NamedTuple):
    """One formula's structure search so far."""

    composition: Composition
    learned_hull: float  # the hull's energy at this composition, in eV/atom
    ranked: RankedTypes
    tried: int
    trials: list[Trial]  # relaxed, and the best first

    def with_more(self, tried: int, trials: Sequence[Trial]) -> "Search":
        ranked = sorted([*self.trials, *trials], key=ranking_energy)
        return self._replace(tried=self.tried + tried, trials=ranked)

    @property
    def seems_to_miss(self) -> bool:
        """Whether nothing was found, or no type suits the formula and the best cell lies high."""
        lowest = min((trial.energy for trial in self.trials), default=None)
        is_unsure = not self.ranked or self.ranked[0][1] < _SURE_SCORE
        return lowest is None or (is_unsure and lowest - self.learned_hull > _ABOVE_HULL)


def search_library(
    models: Registry,
    compositions: Sequence[Composition],
    budget: Budget,
    *,
    wanted: int = 1,
    space_group: int | None = None,
) -> list[Search]:
    """Builds and relaxes the likeliest known types, to find each formula's `wanted` lowest."""
    rankings = models.types.rank(compositions, space_group)
    hulls = models.composition.hull_energies(list(map(Material, compositions))).tolist()
    searches = [Search(*row, 0, []) for row in zip(compositions, hulls, rankings, strict=True)]
    return search_further(models, searches, budget, wanted)


def search_further(
    models: Registry, searches: Sequence[Search], budget: Budget, wanted: int = 1
) -> list[Search]:
    """Goes on down each formula's ranking, as far as the budget reaches."""
    built = [
        Trial(formula, models.types.library.build(a.kind, a.site_numbers), a.kind, log_odds)
        for formula, search in enumerate(searches)
        for a, log_odds in islice(_affordable(search.ranked, budget), search.tried, None)
    ]
    return _raced(models, searches, built, PruningRules(_MARGINS, _MOST_STEPS, 2 * wanted - 1))


def search_at_random(
    models: Registry, searches: Sequence[Search], orbits: int, space_group: int | None = None
) -> list[Search]:
    """Goes on with random cells, of about `orbits` symmetry-distinct sites for each formula."""
    materials = [Material(models.composition.learnt_like(s.composition)) for s in searches]
    likely = models.composition.run(materials)["top_space_groups"].tolist()
    built = [
        Trial(formula, cell)
        for formula, search in enumerate(searches)
        for cell in random_cells(
            models.types.library,
            search.composition,
            orbits,
            [space_group] if space_group else likely[formula],
            only_likely=bool(space_group),
        )
    ]
    return _raced(models, searches, built, _RANDOM_RULES)


def ranking_energy(trial: Trial) -> float:
    """The energy in eV/atom plus a small penalty for an unlikely type, only to sort trials by."""
    return trial.energy + min(-_DOUBT_PER_LOG_ODDS * trial.log_odds, _LARGEST_DOUBT)


def _raced(
    models: Registry, searches: Sequence[Search], built: Sequence[Trial], rules: PruningRules
) -> list[Search]:
    ends = race(built, models.potential, rules)
    return [
        search.with_more(
            sum(trial.formula == formula for trial in built),
            [end for end in ends if end.formula == formula],
        )
        for formula, search in enumerate(searches)
    ]


def _affordable(ranked: RankedTypes, budget: Budget) -> Iterator[tuple[Assignment, float]]:
    spent = 0
    for count, (assignment, score) in enumerate(ranked):
        spent += sum(len(part.sites) for part in assignment.parts) + _CELL_OVERHEAD
        log_odds = score - ranked[0][1]
        if count >= budget.fewest_cells and (
            spent > budget.sites or log_odds < budget.least_log_odds
        ):
            return
        yield assignment, log_odds
