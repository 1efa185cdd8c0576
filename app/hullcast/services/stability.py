"""How far materials lie from the convex hull, and what they would fall apart into."""

from collections.abc import Iterable, Sequence

import numpy as np

from hullcast.models.registry import COMPOSITION_MODEL
from hullcast.models.stability import ENERGY_MODEL_OF_HULL_NETWORK
from hullcast.services.answers import answer_all
from hullcast.services.assessment import Assessment
from hullcast.services.engine import Engine
from hullcast.services.entries import Entry
from hullcast.services.queries import Query
from hullcast.services.results import Failure, Stability


def predict_stabilities(engine: Engine, entries: Iterable[Entry]) -> list[Stability | Failure]:
    references = engine.references.current()

    def compute(queries: Sequence[Query]) -> list[Stability]:
        energies = [query.given_energy for query in queries]
        given = None if None in energies else np.array(energies, dtype=float)
        materials = [query.material for query in queries]
        assessment = Assessment(references, queries[0].model, materials, given)
        return [assessment.result(row) for row in range(len(queries))]

    hull_models = (COMPOSITION_MODEL, ENERGY_MODEL_OF_HULL_NETWORK)
    depends_on = references.versions, [engine.models[name].fingerprint for name in hull_models]
    return answer_all(engine, entries, Stability, compute, depends_on)
