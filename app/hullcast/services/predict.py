"""Formation energies."""

from collections.abc import Iterable, Sequence

from hullcast.models.estimates import estimate
from hullcast.services.answers import answer_all
from hullcast.services.engine import Engine
from hullcast.services.entries import Entry
from hullcast.services.queries import Query
from hullcast.services.results import Failure, FormationEnergy, Version, interval


def predict_formation_energies(
    engine: Engine, entries: Iterable[Entry]
) -> list[FormationEnergy | Failure]:
    return answer_all(engine, entries, FormationEnergy, _compute)


def _compute(queries: Sequence[Query]) -> list[FormationEnergy]:
    estimates = estimate(queries[0].model, [query.material for query in queries])
    model = Version.of(estimates.card)
    return [
        FormationEnergy(
            formula=material.composition.formula,
            composition=material.composition.fractions_by_symbol,
            space_group=material.symmetry.space_group,
            basis=estimates.basis,
            formation_energy_per_atom=energy,
            formation_energy_interval=interval(energy, half_width),
            model=model,
            warnings=notices,
        )
        for material, energy, half_width, notices in zip(
            estimates.materials,
            estimates.energies.tolist(),
            estimates.half_widths().tolist(),
            estimates.notices,
            strict=True,
        )
    ]
