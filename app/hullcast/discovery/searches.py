"""What a structure search does to a screen's candidate."""

from collections.abc import Sequence

import numpy as np

from hullcast.discovery.results import Candidate
from hullcast.discovery.structure_search import QUICK
from hullcast.discovery.structures import lowest_structures, no_structure
from hullcast.io.formulas.reader import read_formula
from hullcast.models.registry import POTENTIAL_MODEL, STRUCTURE_MODEL, TYPES_MODEL, Registry
from hullcast.prediction.results import Stability
from hullcast.thermo.references import References
from hullcast.thermo.stability import NO_VERDICT

# A screen goes on down its list as candidates fall, up to this many times the searches asked for.
_PERSISTENCE = 3
# By the atoms in a formula: how often a stable compound's structure is of no known type.
_MISS_RATES = {8: 0.1, 20: 0.25, 40: 0.5}


def most_searches(structures: int) -> int:
    return _PERSISTENCE * structures


def can_search(models: Registry, system: Sequence[int]) -> bool:
    """A user's own `composition` may know elements that the rest don't."""
    names = (TYPES_MODEL, POTENTIAL_MODEL, STRUCTURE_MODEL)
    return all(models[name].card.supports(system) for name in names)


def searched(models: Registry, references: References, candidate: Candidate) -> Candidate:
    """With the energy of the best structure that was found, and a chance to match."""
    composition, _ = read_formula(candidate.formula)
    tried, structures = lowest_structures(models, references, composition, 1, QUICK)
    # Bayes's rule gives the chance of a stable structure that the search missed. Nobody could
    # compute that one, so it never earns a verdict.
    miss_rate = np.interp(sum(composition.counts), list(_MISS_RATES), list(_MISS_RATES.values()))
    unseen = candidate.probability_stable * float(miss_rate)
    missed = min(unseen / (unseen + 1 - candidate.probability_stable), NO_VERDICT)
    update: dict[str, object]
    if not structures:
        update = {"warnings": [*candidate.warnings, no_structure(tried)]}
        found = 0.0
    else:
        (best,) = structures
        update = {name: getattr(best, name) for name in Stability.model_fields} | {
            "structure": best
        }
        found = best.probability_stable
    chance = round(found + (1 - found) ** 2 * missed, 6)
    return candidate.model_copy(update=update | {"searched": True, "probability_stable": chance})
