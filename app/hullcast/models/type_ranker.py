"""The model that says which structure types a formula is likeliest to take, and on which sites."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, permutations
from math import gcd

import numpy as np

from hullcast.core.arrays import offsets
from hullcast.core.composition import Composition
from hullcast.core.elements import WITH_STAND_INS
from hullcast.core.errors import SetupError
from hullcast.features.descriptors import Tensors
from hullcast.models.assignments import Assignment, Assignments
from hullcast.models.cards import LIBRARY_FILE
from hullcast.models.model import Model
from hullcast.models.sessions import RunSizes
from hullcast.models.type_library import TypeLibrary

# In log-odds. The network has seen no derived assignment, and rates each as it would its type.
_DERIVED_PENALTY = 3.0
# The commonest types come first, so this drops only the rarest, for formulas such as ABCDE.
_MOST_ASSIGNMENTS = 6_000
_ANION_ELECTRONEGATIVITY = 2.4
# A stoichiometry is worth screening once about this many compounds near the hull have it.
_LEAST_SUPPORT = 2.0
# Six elements have 720 orders, and hardly a stable compound.
_MOST_ORDERED_ELEMENTS = 5


class TypeRanker(Model):
    run_sizes = RunSizes(cpu=2_000, gpu=100_000, gpu_pays_from=2_000)  # assignments

    @cached_property
    def library(self) -> TypeLibrary:
        path = self.network.with_name(LIBRARY_FILE)
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.card.library_sha256:
            raise SetupError(f"{path} is not the file that its card describes.")
        return TypeLibrary.from_bytes(content)

    @cached_property
    def assignments(self) -> Assignments:
        return Assignments(self.library)

    def known_subscripts(self, size: int) -> list[tuple[int, ...]]:
        """The subscripts that known stable compounds of `size` elements have, in each likely order.

        The elements go from the least electronegative to the most, which gets any anion's sites.
        """
        return self._known_subscripts.get(size, [])

    @cached_property
    def _known_subscripts(self) -> dict[int, list[tuple[int, ...]]]:
        supports: dict[tuple[tuple[int, ...], int], float] = defaultdict(float)
        for kind, parts in enumerate(self.assignments.parts):
            chi = self.library.electronegativities[[part.sublattice for part in parts]]
            counts = [part.atoms // gcd(*(p.atoms for p in parts)) for part in parts]
            anions = counts[chi.argmax()] if chi.max() >= _ANION_ELECTRONEGATIVITY else 0
            if 1 < len(parts) <= _MOST_ORDERED_ELEMENTS:
                supports[tuple(sorted(counts)), anions] += self.library.supports[kind]
        orders = {
            order
            for (counts, anions), support in supports.items()
            if support >= _LEAST_SUPPORT
            for order in permutations(counts)
            if anions in (0, order[-1])
        }
        return {size: sorted(o for o in orders if len(o) == size) for size in set(map(len, orders))}

    def rank(
        self, compositions: Sequence[Composition], space_group: int | None = None
    ) -> list[list[tuple[Assignment, float]]]:
        """For each composition, every assignment that fits with its log-odds, likeliest first."""
        fitting = [self._fitting(composition, space_group) for composition in compositions]
        found, scores = list(chain.from_iterable(fitting)), [np.zeros(0)]
        for start in range(0, len(found), self.run_size):
            run = found[start : start + self.run_size]
            scores += self.run_network(ranker_inputs(run, self.library.profiles), len(run)).values()
        self.inference.count_runs(self.card.name, 0, len(compositions))
        penalties = _DERIVED_PENALTY * np.array([assignment.is_derived for assignment in found])
        # Rounded, so that the order of equivalent assignments doesn't hang on the processor.
        odds = (np.concatenate(scores) - penalties).round(3)
        by_formula = np.split(odds, offsets([len(own) for own in fitting])[1:-1])
        return [
            [(own[row], float(own_odds[row])) for row in np.argsort(-own_odds, stable=True)]
            for own, own_odds in zip(fitting, by_formula, strict=True)
        ]

    def _fitting(self, composition: Composition, space_group: int | None) -> list[Assignment]:
        groups = self.library.space_groups
        found = [
            assignment
            for ways in (self.assignments.direct, self.assignments.derived)
            for assignment in ways(composition)
            if space_group in (None, groups[assignment.kind])
        ]
        return sorted(found, key=lambda assignment: assignment.kind)[:_MOST_ASSIGNMENTS]


def ranker_inputs(assignments: Sequence[Assignment], profiles: np.ndarray) -> Tensors:
    """A row for each assignment, and a column for each of its parts."""
    lengths = np.array([len(assignment.parts) for assignment in assignments])
    is_used = np.arange(lengths.max()) < lengths[:, None]
    numbers, sublattices = np.zeros((2, *is_used.shape), np.int32)
    shares = np.zeros(is_used.shape, np.float32)
    numbers[is_used] = WITH_STAND_INS[[z for a in assignments for z in a.numbers]]
    sublattices[is_used] = [part.sublattice for a in assignments for part in a.parts]
    shares[is_used] = [part.share for a in assignments for part in a.parts]
    return {
        "part_elements": numbers,
        "part_shares": shares,
        "part_profiles": profiles[sublattices].astype(np.float32),
    }
