"""Named sets of reference phases, and the hull that they form together."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from hullcast.core.composition import Composition
from hullcast.thermo.phases import Phase, PhaseTable

# A set with this many phases, and this many pure elements, is a whole database's stable phases.
_DATABASE_PHASES = 20_000
_DATABASE_ELEMENTS = 80


class SetEntry(NamedTuple):
    set_name: str
    phase: Phase


class References:
    """All sets at one moment."""

    def __init__(
        self, phases: Mapping[str, Sequence[Phase]], versions: Mapping[str, str] | None = None
    ) -> None:
        self.phases = phases
        versions = versions or {name: version_of(members) for name, members in phases.items()}
        self.versions = dict(sorted(versions.items()))
        self._entries: dict[Composition, SetEntry] = {}
        for name in self.versions:
            for phase in phases[name]:
                _, known = self._entries.setdefault(phase.composition, SetEntry(name, phase))
                if phase.formation_energy < known.formation_energy:
                    self._entries[phase.composition] = SetEntry(name, phase)
        self.elements = {z for composition in self._entries for z in composition.numbers}

    def entry(self, composition: Composition) -> SetEntry | None:
        """The lowest phase at this composition."""
        return self._entries.get(composition)

    @cached_property
    def table(self) -> PhaseTable:
        return PhaseTable(phase for _, phase in self._entries.values())

    @cached_property
    def hold_a_database(self) -> bool:
        """If so, few competing phases are missing. A lab's own set lacks most of them."""
        return any(
            len(members) >= _DATABASE_PHASES
            and len({c for c, _ in members if len(c.numbers) == 1}) >= _DATABASE_ELEMENTS
            for members in self.phases.values()
        )


NO_REFERENCES = References({})


def version_of(phases: Sequence[Phase]) -> str:
    """Changes with any phase, but not with their order."""
    facts = sorted((c.numbers, c.counts, c.spelling or "", energy) for c, energy in phases)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
