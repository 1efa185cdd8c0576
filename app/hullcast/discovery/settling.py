"""What a structure search says of its formula. Each cell's own verdict is never changed."""

from collections.abc import Sequence

from hullcast.core.errors import Notice
from hullcast.discovery.structure_search import Search
from hullcast.prediction.results import PredictedStructure, Stability
from hullcast.thermo.stability import UNFAVOURABLE, after_failed_search

UPPER_BOUND = Notice(
    code="known_types_only",
    message="A search can miss a better structure, above all one of an unknown type, so the "
    "lowest energy here is an upper bound.",
)
# In eV/atom. Where a search misses a stable compound, its best cell mostly lies about this high.
_USUAL_MISS = 0.1


def best_of(structures: Sequence[PredictedStructure]) -> PredictedStructure | None:
    return min(structures, key=lambda structure: structure.rank, default=None)


def answer_after_search(
    formula: Stability, best: PredictedStructure | None, search: Search
) -> Stability:
    """The `best` cell's answer, unless DFT has settled the `formula` or the search has missed."""
    is_promising = best and best.is_usable and best.verdict not in UNFAVOURABLE
    if formula.energy_source != "predicted":
        # DFT's energy is an upper bound too, since it is only for the polymorphs that were run.
        return best if best and is_promising and formula.verdict in UNFAVOURABLE else formula
    if best and not best.is_usable and formula.verdict in UNFAVOURABLE:
        return formula
    if best and (is_promising or not search.seems_to_miss):
        return best
    is_open = formula.verdict not in (*UNFAVOURABLE, "withheld") or (
        best and best.is_usable and best.hull_distance < _USUAL_MISS
    )
    if best and not is_open:
        return best

    chance = formula.probability_stable
    if chance is not None:
        chance = round(after_failed_search(chance, sum(search.composition.counts)), 6)
    warnings = [w for w in formula.warnings if w.code not in ("chance_disagrees", "unsettled")]
    return formula.model_copy(
        update={
            "probability_stable": chance,
            "verdict": "uncertain" if is_open and chance is not None else formula.verdict,
            "warnings": [*warnings, _missed(best) if best else no_structure(search.tried)],
        }
    )


def no_structure(tried: int, space_group: int | None = None) -> Notice:
    where = f" in space group {space_group}" if space_group else ""
    cause = (
        f"None of the {tried} cells that were tried relaxed to a crystal{where}"
        if tried
        else f"No cell could be built for this stoichiometry{where}"
    )
    message = f"{cause}. A structure of an unknown type may still exist."
    return Notice(code="no_structure_found", message=message)


def _missed(best: PredictedStructure) -> Notice:
    message = (
        f"The best cell that was found lies {best.hull_distance:.2f} eV/atom above the hull, but "
        "no known type suits the formula well. The chance is for a structure that was missed, "
        "which a structure search with `effort` set to thorough may find."
    )
    return Notice(code="no_structure_found", message=message)
