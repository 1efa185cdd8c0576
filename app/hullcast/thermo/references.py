"""Named sets of reference phases, and the hull that they form together."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import combinations, islice
from typing import NamedTuple

from hullcast.core.composition import Composition
from hullcast.thermo import public_phases
from hullcast.thermo.computed_phases import ComputedPhases
from hullcast.thermo.phases import HullPoint, Phase, PhaseTable

# A set with this many phases, and this many pure elements, is a whole database's stable phases.
_DATABASE_PHASES = 20_000
_DATABASE_ELEMENTS = 80
# Missing phases are sought in this many subsystems, the smallest first: all, up to 12 elements.
_MOST_SUBSYSTEMS = 4096


class SetEntry(NamedTuple):
    set_name: str
    phase: Phase


class References:
    """All sets at one moment, with any list of computed phases.

    `fault` says why there are none, where they could not be read.
    """

    def __init__(
        self,
        phases: Mapping[str, Sequence[Phase]],
        versions: Mapping[str, str] | None = None,
        computed: ComputedPhases | None = None,
        fault: str | None = None,
    ) -> None:
        self.phases, self.computed, self.fault = phases, computed, fault
        versions = versions or {name: version_of(members) for name, members in phases.items()}
        self.versions = dict(sorted(versions.items()))
        # The public table's doubtful rows stay in their set, and out of the hull.
        self.suspects: list[Phase] = []
        self._entries: dict[Composition, SetEntry] = {}
        for name in self.versions:
            for phase in phases[name]:
                if public_phases.is_suspect(phase):
                    self.suspects.append(phase)
                    continue
                _, known = self._entries.setdefault(phase.composition, SetEntry(name, phase))
                if phase.formation_energy < known.formation_energy:
                    self._entries[phase.composition] = SetEntry(name, phase)
        self.elements = {z for composition in self._entries for z in composition.numbers}

    @property
    def fingerprint(self) -> str:
        return f"{self.versions} {self.computed and self.computed.version} {self.fault}"

    def entry(self, composition: Composition) -> SetEntry | None:
        """The lowest phase at this composition."""
        return self._entries.get(composition)

    def suspects_in(self, system: Collection[int]) -> list[Phase]:
        return [p for p in self.suspects if all(z in system for z in p.composition.numbers)]

    def suspects_at(self, composition: Composition) -> list[Phase]:
        """Those that would be part of the hull at this composition."""
        if not (suspects := self.suspects_in(composition.numbers)):
            return []
        (point,) = self._table_with_suspects(composition.numbers).hull_at([composition])
        return [phase for phase, _ in point.products if phase in suspects]

    @cached_property
    def table(self) -> PhaseTable:
        return PhaseTable(phase for _, phase in self._entries.values())

    def leaves_out(self, composition: Composition) -> bool:
        """Whether the public table has a row for it, which is kept out of the hull."""
        is_faulty = public_phases.is_left_out(composition)
        return is_faulty and self.published_name is not None and not self.entry(composition)

    def missing_in(self, system: tuple[int, ...], at: HullPoint | None = None) -> list[Composition]:
        """Stable phases of the computed list that the references lack.

        With a point of the hull, only those that would lower it there.
        """
        if self.computed is None or not self.versions:
            return []
        around = at and {phase.composition for phase, _ in at.products}
        return [c for c, products in self._missing_in(system) if not around or products <= around]

    @cached_property
    def published_name(self) -> str | None:
        """Of the set that holds the Materials Project's own phases."""
        names = self._databases or self.versions.keys() & {public_phases.NAME}
        return min(names) if len(names) == 1 else None

    def published_hull(self, composition: Composition, hull: float) -> float | None:
        """The energy of that set's hull, given that of all sets. A user's own don't move it."""
        if self.published_name is None:
            return None
        return hull if len(self.versions) == 1 else self._published.hull_at([composition])[0].energy

    @cached_property
    def _published(self) -> PhaseTable:
        return PhaseTable(self.phases[self.published_name or ""])

    @cached_property
    def _missing_in(
        self,
    ) -> Callable[[tuple[int, ...]], list[tuple[Composition, set[Composition]]]]:
        @lru_cache(maxsize=4096)
        def missing_in(system: tuple[int, ...]) -> list[tuple[Composition, set[Composition]]]:
            assert self.computed
            sizes = range(2, len(system) + 1)
            parts = (part for size in sizes for part in combinations(system, size))
            stable = (
                c for part in islice(parts, _MOST_SUBSYSTEMS) for c in self.computed.stable_of(part)
            )
            missing = [c for c in stable if not self.entry(c)]
            pairs = zip(missing, self.table.hull_at(missing), strict=True)
            return [(c, {phase.composition for phase, _ in point.products}) for c, point in pairs]

        return missing_in

    @property
    def hold_a_database(self) -> bool:
        """If so, few competing phases are missing. A lab's own set lacks most of them."""
        return bool(self._databases)

    @cached_property
    def _databases(self) -> set[str]:
        return {
            name
            for name, members in self.phases.items()
            if len(members) >= _DATABASE_PHASES
            and len({c for c, _ in members if len(c.numbers) == 1}) >= _DATABASE_ELEMENTS
        }

    @cached_property
    def _table_with_suspects(self) -> Callable[[tuple[int, ...]], PhaseTable]:
        @lru_cache(maxsize=32)
        def table_of(system: tuple[int, ...]) -> PhaseTable:
            return PhaseTable([*self.table.phases_in(system), *self.suspects_in(system)])

        return table_of


NO_REFERENCES = References({})


def version_of(phases: Sequence[Phase]) -> str:
    """Changes with any phase, but not with their order."""
    facts = sorted((c.numbers, c.counts, c.spelling or "", energy) for c, energy in phases)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
