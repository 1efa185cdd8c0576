"""Formulas that a screen would propose, and what a structure search makes of them.

No composition of the validation or test splits is ever proposed.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
from tqdm import tqdm

from hullcast.core.composition import Composition
from hullcast.core.elements import by_electronegativity
from hullcast.core.material import Material
from hullcast.discovery.structure_search import Effort, search_structures
from hullcast.models.networks import CompositionNetwork
from hullcast.models.registry import Registry
from hullcast.prediction.questions import relaxing_model
from hullcast_training.data import Rows, Searched, element_rows

_SIZES, _SIZE_CHANCES = (2, 3, 4, 5), (0.05, 0.45, 0.46, 0.04)
# How often an element of a known compound's system gives way to another.
_SWAP_CHANCE = 0.35
_MAX_SUBSCRIPT = 8
# Of a system's stoichiometries, how many are scored: from the grid, and from the known types.
_GRID_DRAWS, _TYPE_DRAWS = 300, 200
_PER_SYSTEM = 3
# Of the noise on the log-odds, which lets the second rank be labelled too.
_TEMPERATURE = 0.6
_EFFORT = Effort(sites=50, least_log_odds=-6.0, fewest_cells=2)


class Proposals:
    """Draws systems like those of `train`, with some elements changed at random."""

    def __init__(self, train: Rows, held_out: Collection[Composition], searcher: Registry) -> None:
        self._searcher = searcher
        self._excluded = {material.composition for material in train}.union(held_out)
        cards = [searcher[name].card for name in ("potential", "structure", "structure-types")]
        rows = {z: n for z, n in element_rows(train).items() if all(c.supports([z]) for c in cards)}
        self._elements, chances = np.array(list(rows)), np.sqrt(list(rows.values()))
        self._chances = chances / chances.sum()
        self._systems = sorted({material.composition.numbers for material in train})
        self._known = {size: np.array(searcher.types.known_subscripts(size)) for size in _SIZES}

    def searched(
        self, proposer: CompositionNetwork, count: int, rng: np.random.Generator
    ) -> list[Searched]:
        found: list[Searched] = []
        with tqdm(desc="searches", total=count, leave=False, disable=None) as bar:
            # A small data set's few systems may have nothing left to propose.
            for _ in range(count):
                if len(found) < count:
                    found += (self._search(*pair) for pair in self._proposed(proposer, rng))
                    bar.update(min(len(found), count) - bar.n)
        return found[:count]

    def _proposed(
        self, proposer: CompositionNetwork, rng: np.random.Generator
    ) -> Iterator[tuple[Composition, int]]:
        """With one of the space groups that the network expects of each."""
        system = self._system(rng)
        compositions = self._compositions(system, rng)
        if not compositions:
            return
        outputs = proposer.run(list(map(Material, compositions)))
        log_odds = outputs["stable_logit"] - np.logaddexp(0, -outputs["plausible_logit"])
        noisy = log_odds + _TEMPERATURE * rng.gumbel(size=len(log_odds))
        for row in np.argsort(-noisy)[:_PER_SYSTEM]:
            chances = outputs["top_probabilities"][row].astype(float)
            group = rng.choice(outputs["top_space_groups"][row], p=chances / chances.sum())
            yield compositions[row], int(group)

    def _system(self, rng: np.random.Generator) -> list[int]:
        size = min(rng.choice(_SIZES, p=_SIZE_CHANCES), len(self._elements))
        known = rng.permutation(self._systems[rng.integers(len(self._systems))]).tolist()
        system = [z for z in known if z in self._elements and rng.random() > _SWAP_CHANCE][:size]
        while len(system) < size:
            if (z := int(rng.choice(self._elements, p=self._chances))) not in system:
                system.append(z)
        return by_electronegativity(system)

    def _compositions(self, system: Sequence[int], rng: np.random.Generator) -> list[Composition]:
        counts = rng.integers(1, _MAX_SUBSCRIPT + 1, (_GRID_DRAWS, len(system))).tolist()
        if len(known := self._known[len(system)]):
            counts += known[rng.integers(len(known), size=_TYPE_DRAWS)].tolist()
        distinct = dict.fromkeys(Composition.of(dict(zip(system, c, strict=True))) for c in counts)
        return [composition for composition in distinct if composition not in self._excluded]

    def _search(self, composition: Composition, expected_group: int) -> Searched:
        model = relaxing_model(self._searcher, composition, None)
        estimates = search_structures(
            self._searcher.types, model, composition, wanted=1, effort=_EFFORT
        ).estimates
        if estimates is None:
            return Searched(composition, expected_group, 0, np.nan)
        row = int(estimates.energies.argmin())
        group = estimates.materials[row].symmetry.class_at("space_group")
        return Searched(composition, expected_group, group, float(estimates.energies[row]))
