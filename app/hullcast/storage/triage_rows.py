"""A triage job's cells in the database.

A row first holds a cell as it was given, then its relaxed answer, and last its triaged one. The
caller's known structures have the negative positions, so they come first.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sa

from hullcast.discovery.triage import Marks, Triaged
from hullcast.storage.database import Database
from hullcast.storage.tables import job_cells

_COLUMNS = job_cells.c
_PAGE = 200
# As `Triaged.rank` has it.
_BEST_FIRST = (
    _COLUMNS.stays_ordered.desc(),
    _COLUMNS.is_outcompeted,
    _COLUMNS.probability_stable.desc(),
    _COLUMNS.hull_distance,
)


def add(connection: sa.Connection, job_id: str, rows: Iterator[dict[str, object]]) -> None:
    """Each row has its `position`, the `task` that is to take it, and its `text`."""
    while page := list(islice(rows, _PAGE)):
        connection.execute(job_cells.insert().values(job_id=job_id), page)


def update(connection: sa.Connection, job_id: str, rows: Iterable[dict[str, object]]) -> None:
    """Each has its position as `at`."""
    is_row = (_COLUMNS.job_id == job_id) & (_COLUMNS.position == sa.bindparam("at"))
    rows = iter(rows)
    while page := list(islice(rows, _PAGE)):
        connection.execute(job_cells.update().where(is_row), page)


def finished_row(answer: Triaged) -> dict[str, object]:
    """A cell's final answer, as a row for `update`."""
    ranks = {
        name: getattr(answer, name)
        for name in ("is_outcompeted", "probability_stable", "hull_distance")
    }
    place = {"at": answer.place, "task": None, "text": answer.to_json(with_columns=True)}
    return place | answer.marks._asdict() | ranks


class TriageRows:
    def __init__(self, database: Database) -> None:
        self._read = database.read

    def of_task(self, job_id: str, task: int, *, known: bool | None = None) -> Iterator[Any]:
        """The positions and JSON of a task's cells, in order. `known` filters by that kind."""
        query = _texts(job_id).where(_COLUMNS.task == task)
        if known is not None:
            query = query.where(_COLUMNS.position < 0 if known else _COLUMNS.position >= 0)
        return self._in_pages(query)

    def own(self, job_id: str) -> Iterator[Any]:
        """The positions and texts of all but the known structures."""
        return self._in_pages(_texts(job_id), after=-1)

    def at(self, job_id: str, positions: Sequence[int]) -> Iterator[tuple[int, str]]:
        """Positions and texts, in the order that is given."""
        for start in range(0, len(positions), _PAGE):
            page = positions[start : start + _PAGE]
            rows = self._read(_texts(job_id).where(_COLUMNS.position.in_(page)))
            texts = dict(map(tuple, rows))
            yield from ((position, texts[position]) for position in page)

    def finished(
        self, job_id: str, offset: int, limit: int, *, only_survivors: bool
    ) -> tuple[int, Sequence[str]]:
        """How many have their final answer, and one page of those. Survivors come best first."""
        is_wanted = _is_finished(job_id) & (_COLUMNS.survives if only_survivors else sa.true())
        order = *(_BEST_FIRST if only_survivors else ()), _COLUMNS.position
        query = sa.select(_COLUMNS.position).where(is_wanted).order_by(*order)
        ((total,),) = self._read(sa.select(sa.func.count()).where(is_wanted))
        page = [position for (position,) in self._read(query.offset(offset).limit(limit))]
        return total, [text for _, text in self.at(job_id, page)]

    def counts(self, job_id: str) -> dict[Marks, int]:
        """Of the finished cells, the number that have each set of marks."""
        columns = _COLUMNS[Marks._fields]
        query = sa.select(sa.func.count(), *columns).where(_is_finished(job_id)).group_by(*columns)
        return {Marks(*marks): count for count, *marks in self._read(query)}

    def _in_pages(self, query: sa.Select[Any], after: int = -(2**31)) -> Iterator[Any]:
        while page := self._read(query.where(_COLUMNS.position > after).limit(_PAGE)):
            yield from page
            after = page[-1].position


def _is_finished(job_id: str) -> sa.ColumnElement[bool]:
    return (_COLUMNS.job_id == job_id) & _COLUMNS.task.is_(None)


def _texts(job_id: str) -> sa.Select[Any]:
    query = sa.select(_COLUMNS.position, _COLUMNS.text).where(_COLUMNS.job_id == job_id)
    return query.order_by(_COLUMNS.position)
