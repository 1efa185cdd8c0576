"""A search's best distinct cells, each judged as it would be if it were sent back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice, tee

import numpy as np

from hullcast.core.material import Crystal, Material
from hullcast.core.notation import in_writing_order
from hullcast.core.space_group import (
    LOOSE_SYMPREC,
    TIGHT_SYMPREC,
    primitive_cell,
    reduced_cell,
    symmetrized,
)
from hullcast.discovery.ordering import orderings_of
from hullcast.discovery.race import Trial
from hullcast.discovery.structure_search import Search, ranking_energy
from hullcast.io.structures.writers import write_symmetric_cif
from hullcast.models.registry import Registry
from hullcast.prediction.evaluation import Evaluation, evaluate
from hullcast.prediction.plans import Plan
from hullcast.prediction.results import Ordering, PredictedStructure
from hullcast.prediction.rows import stability_fields
from hullcast.structures.matching import are_new
from hullcast.structures.naming import type_name
from hullcast.thermo.references import References


def judged(
    searches: Sequence[Search], plan: Plan, models: Registry, references: References, limit: int
) -> list[list[PredictedStructure]]:
    """For each search, its best distinct structures as primitive cells, each with its verdict."""
    waiting = [_distinct_cells(search.trials) for search in searches]
    batches = [list(islice(cells, limit)) for cells in waiting]
    found: list[list[_Judged]] = [[] for _ in searches]
    # Two cells may relax to one structure, so a second round tries as many more as are lacking.
    for _ in range(2):
        ends = _evaluated([trial for batch in batches for trial in batch], plan, references)
        for place in (place for place, batch in enumerate(batches) if batch):
            own = [*found[place], *filter(None, islice(ends, len(batches[place])))]
            own.sort(key=lambda end: ranking_energy(end.trial))
            found[place] = list(compress(own, are_new(end.trial.crystal for end in own)))
            lacking = max(limit - len(found[place]), 0)
            batches[place] = list(islice(waiting[place], lacking + bool(lacking)))
    likely = [e for own in found for e in own[:limit] if e.table.verdict(e.row) == "likely_stable"]
    cells = [end.trial.crystal for end in likely]
    orderings = dict(zip(likely, orderings_of(cells, models.potential), strict=True))
    return [
        [_structure(end, search, models, orderings.get(end)) for end in own[:limit]]
        for search, own in zip(searches, found, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class _Judged:
    trial: Trial
    table: Evaluation
    row: int


def _evaluated(
    trials: Sequence[Trial], plan: Plan, references: References
) -> Iterator[_Judged | None]:
    """Relaxes and judges each trial. Gives None for one that doesn't converge."""
    if not trials:
        return
    table = evaluate([Material.of(trial.crystal) for trial in trials], plan, references)
    assert table.estimates
    for row, (trial, end) in enumerate(zip(trials, table.relaxed, strict=True)):
        cell = _true_cell(end.crystal, TIGHT_SYMPREC)
        moved = trial._replace(crystal=cell, energy=float(table.estimates.energies[row]))
        yield _Judged(moved, table, row) if end.converged else None


def _distinct_cells(trials: Sequence[Trial]) -> Iterator[Trial]:
    cells, copies = tee(
        trial._replace(crystal=_true_cell(trial.crystal, LOOSE_SYMPREC)) for trial in trials
    )
    return compress(cells, are_new(trial.crystal for trial in copies))


def _true_cell(crystal: Crystal, symprec: float) -> Crystal:
    """The primitive cell, with the symmetry that it has within `symprec` Å, sorted by element."""
    cell = reduced_cell(primitive_cell(crystal, symprec))
    places = {z: place for place, z in enumerate(in_writing_order(cell.composition.numbers))}
    order = np.argsort([places[z] for z in cell.numbers.tolist()], stable=True)
    return symmetrized(Crystal(cell.lattice, cell.numbers[order], cell.frac_coords[order]))


def _structure(
    end: _Judged, search: Search, models: Registry, ordering: Ordering | None
) -> PredictedStructure:
    trial, table = end.trial, end.table
    cell, group = trial.crystal, table.space_groups[end.row] or 1
    return PredictedStructure.of(
        cell,
        **stability_fields(table, end.row)
        | {"formula": search.composition.as_written, "space_group": group},
        cif=write_symmetric_cif(cell),
        structure_type=type_name(cell, group, models.types.library, search.ranked, trial.kind),
        ordering=ordering,
    )
