"""Named sets of reference phases, in the database."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.models.registry import Registry
from hullcast.storage.database import Database
from hullcast.storage.tables import (
    computed_lists,
    measured_tables,
    reference_phases,
    reference_sets,
)
from hullcast.thermo import computed_phases, measured
from hullcast.thermo.computed_phases import ComputedPhases
from hullcast.thermo.hull import Phase
from hullcast.thermo.measured import MeasuredTable
from hullcast.thermo.references import References, version_of

# The public files that are no set of the hull, and are stored whole.
_LISTS = {computed_phases.NAME: computed_lists, measured.NAME: measured_tables}
_VERSIONS = sa.union_all(
    *(sa.select(t.c.name, t.c.version) for t in (reference_sets, *_LISTS.values()))
)


class StoredSet(NamedTuple):
    name: str
    version: str
    source: str
    phases: int


class ReferenceStore:
    def __init__(self, database: Database, models: Registry) -> None:
        self._database, self._models = database, models
        self.loaded: References | None = None
        self._loaded_versions: set[tuple[object, ...]] = set()
        self._loading = threading.Lock()

    @property
    def is_loading(self) -> bool:
        return self._loading.locked()

    def load(self) -> References:
        """What the database holds now. It is read again only after a change."""
        versions = set(map(tuple, self._database.read(_VERSIONS)))
        if self.loaded is None or versions != self._loaded_versions:
            with self._loading:
                if self.loaded is None or versions != self._loaded_versions:
                    self.loaded, self._loaded_versions = self._read_all(), versions
        return self.loaded

    def sets(self) -> list[StoredSet]:
        """The sets that form the hull."""
        query = sa.select(reference_sets, sa.func.count())
        query = query.where(reference_phases.c.set_name == reference_sets.c.name)
        query = query.group_by(*reference_sets.c).order_by(reference_sets.c.name)
        return [StoredSet(*row) for row in self._database.read(query)]

    def lists(self) -> list[StoredSet]:
        """The list of computed phases and the measured table, where they are stored."""
        queries = (sa.select(*table.c[StoredSet._fields]) for table in _LISTS.values())
        return [StoredSet(*row) for query in queries for row in self._database.read(query)]

    def save_list(self, name: str, source: str, rows: ComputedPhases | MeasuredTable) -> StoredSet:
        stored = StoredSet(name, rows.version, source, len(rows))
        with self._database.transaction() as connection:
            connection.execute(_LISTS[name].delete())
            connection.execute(_LISTS[name].insert().values(**stored._asdict(), lines=rows.text))
        return stored

    def remove_list(self, name: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(_LISTS[name].delete())

    def save(self, name: str, source: str, phases: Sequence[Phase]) -> StoredSet:
        """Store a set in one transaction, in place of any of the same name."""
        version = version_of(phases)
        rows = [
            {
                "set_name": name,
                "position": i,
                "formula": _stored_formula(phase.composition),
                "spelling": phase.composition.spelling,
                "formation_energy_per_atom": phase.formation_energy,
            }
            for i, phase in enumerate(phases)
        ]
        with self._database.transaction() as connection:
            _delete(connection, name)
            connection.execute(
                reference_sets.insert().values(name=name, version=version, source=source)
            )
            connection.execute(reference_phases.insert(), rows)
        return StoredSet(name, version, source, len(rows))

    def remove(self, name: str) -> None:
        with self._database.transaction() as connection:
            _delete(connection, name)

    def _read_all(self) -> References:
        # One query, so that an import in between can't pair new phases with an old version.
        columns = reference_phases.c
        values = columns.formula, columns.spelling, columns.formation_energy_per_atom
        query = sa.select(reference_sets.c.name, reference_sets.c.version, *values)
        query = query.where(columns.set_name == reference_sets.c.name).order_by(columns.position)
        phases: dict[str, list[Phase]] = {}
        versions = {}
        for name, version, formula, spelling, energy in self._database.read(query):
            versions[name] = version
            phases.setdefault(name, []).append(
                Phase(_stored_composition(formula, spelling), energy)
            )
        listed, tables = (self._database.read(sa.select(t.c.lines)) for t in _LISTS.values())
        computed = ComputedPhases(listed[0].lines) if listed else None
        table = MeasuredTable(tables[0].lines) if tables else None
        return References(phases, versions, computed, self._models.composition, table)


def _delete(connection: sa.Connection, name: str) -> None:
    connection.execute(reference_phases.delete().where(reference_phases.c.set_name == name))
    connection.execute(reference_sets.delete().where(reference_sets.c.name == name))


def _stored_formula(composition: Composition) -> str:
    """Whole counts in order of atomic number, such as `O3 Fe2`: exact, and quick to read back."""
    pairs = zip(composition.numbers, composition.counts, strict=True)
    return " ".join(f"{SYMBOLS[z]}{count}" for z, count in pairs)


@lru_cache(maxsize=4096)
def _stored_element(text: str) -> tuple[int, int]:
    symbol = text.rstrip("0123456789")
    return ATOMIC_NUMBERS[symbol], int(text[len(symbol) :])


def _stored_composition(formula: str, spelling: str | None) -> Composition:
    numbers, counts = zip(*map(_stored_element, formula.split()), strict=True)
    return Composition(numbers, counts, spelling=spelling)
