"""Named sets of reference phases, and the hull that they form together."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from hullcast.core.collector import without_collections
from hullcast.core.composition import Composition
from hullcast.core.conditions import Conditions
from hullcast.core.errors import InputError
from hullcast.models.networks import CompositionNetwork
from hullcast.thermo import public_phases
from hullcast.thermo.anchors import measured_solids
from hullcast.thermo.computed_phases import ComputedPhases
from hullcast.thermo.gibbs import GibbsModel
from hullcast.thermo.hull import ON_HULL, Hull, HullPoint, Phase
from hullcast.thermo.measured import MeasuredTable
from hullcast.thermo.saved_amendments import saved_amendments

# A set with this many phases, and this many pure elements, is a whole database's stable phases.
_DATABASE_PHASES = 20_000
_DATABASE_ELEMENTS = 80
# In eV/atom. A computed phase that lies higher is not the solid that was measured.
_MEASURED_POLYMORPH = 0.1
_MEASURED = "table of measured Gibbs energies"


class SetEntry(NamedTuple):
    set_name: str
    phase: Phase


class References:
    """All sets at one moment, with any list of computed phases and table of measurements.

    The `model` helps to place the list's stable phases on the hull. `fault` says why there are no
    sets, where they could not be read.
    """

    def __init__(
        self,
        phases: Mapping[str, Sequence[Phase]],
        versions: Mapping[str, str] | None = None,
        computed: ComputedPhases | None = None,
        model: CompositionNetwork | None = None,
        measured: MeasuredTable | None = None,
        fault: str | None = None,
    ) -> None:
        self.measured = measured
        self.phases, self.computed, self._model, self.fault = phases, computed, model, fault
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
        lists = [None if one is None else one.version for one in (self.computed, self.measured)]
        return f"{self.versions} {lists} {self.fault}"

    def entry(self, composition: Composition) -> SetEntry | None:
        """The lowest phase at this composition."""
        return self._entries.get(composition)

    @cached_property
    def hull(self) -> Hull:
        """What every answer is measured against: all sets, and the list's amendments."""
        if not self._amendments:
            return Hull(entry.phase for entry in self._entries.values())
        sets = (self.phases[name] for name in self.versions if name != self.published_name)
        own = [phase for phases in sets for phase in phases if not public_phases.is_suspect(phase)]
        amended = {phase.composition: phase for phase in self._amendments}
        # A user's own result replaces an estimate, unless it is for a polymorph above the hull.
        replaced = {
            c
            for c, energy, *_ in own
            if c in amended
            and amended[c].is_estimated
            and energy <= self._table_hull.at([c])[0].energy + ON_HULL
        }
        return Hull([*(p for p in self._published_phases() if p.composition not in replaced), *own])

    def hull_at(self, conditions: Conditions | None) -> Hull:
        """The same hull with Gibbs energies, and open to the atmosphere. None means 0 K."""
        return self.gibbs.hull_at(conditions) if conditions else self.hull

    def heated(self, phases: Sequence[Phase], conditions: Conditions | None) -> list[Phase]:
        """The phases as they would compete on that hull."""
        return self.gibbs.heated(phases, conditions) if conditions and phases else list(phases)

    @cached_property
    @without_collections()
    def gibbs(self) -> GibbsModel:
        """Raises `InputError` without the public table or the measured one."""
        if self.measured is None or self.published_name is None:
            lacking = "Materials Project's phases" if self.published_name is None else _MEASURED
            remedy = "Run `hullcast references fetch`, or give that file to `references import`."
            detail = f"A temperature needs the {lacking}. {self.fault or remedy}"
            raise InputError("missing_references", detail)
        rows = list(self.measured.rows())
        compositions = [composition for composition, *_ in rows]
        dft = {c: phase for c in compositions if (phase := self.hull.phase_of(c))}
        if computed := self.computed:
            distances = {c: computed.lowest_distance(c) for c in compositions if c not in dft}
            near = {c: d for c, d in distances.items() if d is not None and d < _MEASURED_POLYMORPH}
            hull = self.hull if len(self.versions) == 1 else self._published
            for (c, distance), point in zip(near.items(), hull.at(list(near)), strict=True):
                dft[c] = Phase(c, point.energy + distance, "computed")
        return GibbsModel(self.hull, list(measured_solids(rows, dft)))

    @property
    def is_amended(self) -> bool:
        """Whether the list of computed phases has filled the holes of the public table."""
        return bool(self.computed and self.published_name)

    def leaves_out(self, composition: Composition) -> bool:
        """Whether the public table has a row for it, which is kept out of the hull."""
        is_faulty = composition in public_phases.LEFT_OUT
        return is_faulty and self.published_name is not None and not self.entry(composition)

    def suspects_at(self, composition: Composition) -> list[Phase]:
        """The suspect rows that would be on the hull at this composition, had they been kept."""
        point = self.with_suspects_at(composition)
        return [phase for phase, _ in point.products if phase in self.suspects] if point else []

    def with_suspects_at(self, composition: Composition) -> HullPoint | None:
        """The table's hull with its suspect rows. None where the elements allow for no such row."""
        hull = self._hull_with_suspects(composition.numbers) if self.suspects else None
        return hull.at([composition])[0] if hull else None

    def unestimated_at(self, composition: Composition, point: HullPoint) -> HullPoint:
        """That point of the hull or, where it rests on an estimate, the public table's own."""
        is_estimated = any(phase.is_estimated for phase, _ in point.products)
        return self._table_hull.at([composition])[0] if is_estimated else point

    @cached_property
    def published_name(self) -> str | None:
        """The name of the set that holds the Materials Project's own phases, if there is one."""
        names = self._databases or self.versions.keys() & {public_phases.NAME}
        return min(names) if len(names) == 1 else None

    def published_at(self, composition: Composition, of_all_sets: HullPoint) -> HullPoint | None:
        """The amended hull of the Materials Project's set alone, without a user's own sets."""
        if self.published_name is None:
            return None
        return of_all_sets if len(self.versions) == 1 else self._published.at([composition])[0]

    @property
    def hold_a_database(self) -> bool:
        """Whether a set is a whole database's stable phases, and so lacks few competitors."""
        return bool(self._databases)

    @cached_property
    def _databases(self) -> set[str]:
        return {
            name
            for name, members in self.phases.items()
            if len(members) >= _DATABASE_PHASES
            and len({c for c, *_ in members if len(c.numbers) == 1}) >= _DATABASE_ELEMENTS
        }

    @cached_property
    def _amendments(self) -> list[Phase]:
        if not (self.computed and (name := self.published_name)):
            return []
        assert self._model
        return saved_amendments(self.phases[name], self.versions[name], self.computed, self._model)

    @cached_property
    def _table(self) -> list[Phase]:
        """The published set's sound rows."""
        rows = self.phases[self.published_name] if self.published_name else ()
        return [phase for phase in rows if not public_phases.is_suspect(phase)]

    @cached_property
    def _table_hull(self) -> Hull:
        return Hull(self._table) if self.published_name else self.hull

    def _published_phases(self) -> list[Phase]:
        amended = {phase.composition for phase in self._amendments}
        return [*(p for p in self._table if p.composition not in amended), *self._amendments]

    @cached_property
    def _published(self) -> Hull:
        return Hull(self._published_phases())

    @cached_property
    def _hull_with_suspects(self) -> Callable[[tuple[int, ...]], Hull | None]:
        @lru_cache(maxsize=256)
        def hull_of(system: tuple[int, ...]) -> Hull | None:
            suspects = [p for p in self.suspects if {*p.composition.numbers} <= {*system}]
            if not suspects:
                return None
            return Hull([*self._table_hull.phases_in(system), *suspects])

        return hull_of


NO_REFERENCES = References({})


def version_of(phases: Sequence[Phase]) -> str:
    """Changes with any phase, but not with their order."""
    facts = sorted((c.numbers, c.counts, c.spelling or "", energy) for c, energy, *_ in phases)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
