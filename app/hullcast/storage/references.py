"""Named sets of reference phases, in the database."""

import logging
import threading
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from hullcast.core.composition import Composition
from hullcast.core.elements import ATOMIC_NUMBERS, SYMBOLS
from hullcast.storage.database import Database, DatabaseError
from hullcast.storage.tables import reference_phases, reference_sets
from hullcast.thermo.phases import Phase
from hullcast.thermo.references import NO_REFERENCES, References, version_of

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 10.0
_SPELLINGS_SINCE_FORMAT = 3


class StoredSet(NamedTuple):
    name: str
    version: str
    source: str
    phases: int


class ReferenceStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded = NO_REFERENCES
        self._loading = threading.Lock()
        self._retry_at: float | None = None

    @property
    def is_reachable(self) -> bool:
        """As of the last call to `current`."""
        return self._retry_at is None

    def current(self) -> References:
        """What the database holds now or, while it is down, what it held last."""
        if self._retry_at is None or time.monotonic() > self._retry_at:
            try:
                self.load()
                self._retry_at = None
            except DatabaseError as error:
                logger.warning("%s", error)
                self._retry_at = time.monotonic() + _RETRY_SECONDS
        return self._loaded

    def load(self) -> References:
        rows = self._database.read(sa.select(reference_sets.c.name, reference_sets.c.version))
        with self._loading:
            if {row.name: row.version for row in rows} != self._loaded.versions:
                self._loaded = self._read_all()
            return self._loaded

    def sets(self) -> list[StoredSet]:
        query = sa.select(reference_sets, sa.func.count()).join(reference_phases)
        rows = self._database.read(
            query.group_by(*reference_sets.c).order_by(reference_sets.c.name)
        )
        return [StoredSet(*row) for row in rows]

    def save(self, name: str, source: str, phases: Sequence[Phase]) -> StoredSet:
        """Store a set in one transaction, in place of any of the same name."""
        version = version_of(phases)
        rows = [
            {
                "set_name": name,
                "position": i,
                "formula": _stored_formula(composition),
                "spelling": composition.spelling,
                "formation_energy_per_atom": energy,
            }
            for i, (composition, energy) in enumerate(phases)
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
        def query(stored_format: int) -> sa.Executable:
            columns = reference_phases.c
            spelling = columns.spelling if stored_format >= _SPELLINGS_SINCE_FORMAT else sa.null()
            values = columns.formula, spelling, columns.formation_energy_per_atom
            selected = sa.select(reference_sets.c.name, reference_sets.c.version, *values)
            return selected.join_from(reference_sets, reference_phases).order_by(columns.position)

        phases: dict[str, list[Phase]] = {}
        versions = {}
        for name, version, formula, spelling, energy in self._database.read(query):
            versions[name] = version
            phases.setdefault(name, []).append(
                Phase(_stored_composition(formula, spelling), energy)
            )
        return References(phases, versions)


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
