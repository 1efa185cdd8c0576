"""A triage job's cells in the database.

A row first holds a cell as it was given, then its relaxed answer, and last its triaged one. The
caller's known structures have the negative positions, so they come first.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import sqlalchemy as sa

from hullcast.storage.database import Database
from hullcast.storage.tables import job_cells

_COLUMNS = job_cells.c
_PAGE = 200
_SINCE_FORMAT = 5


def add(connection: sa.Connection, job_id: str, cells: Iterable[tuple[int, int, str]]) -> None:
    """Each is a position, the task that is to take it, and its text."""
    rows = ({"position": position, "task": task, "text": text} for position, task, text in cells)
    while page := list(islice(rows, _PAGE)):
        connection.execute(job_cells.insert().values(job_id=job_id), page)


def update(connection: sa.Connection, job_id: str, rows: Iterable[dict[str, object]]) -> None:
    """Each has its position as `at`."""
    is_row = (_COLUMNS.job_id == job_id) & (_COLUMNS.position == sa.bindparam("at"))
    rows = iter(rows)
    while page := list(islice(rows, _PAGE)):
        connection.execute(job_cells.update().where(is_row), page)


class CellStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of_task(self, job_id: str, task: int, *, known: bool | None = None) -> Iterator[Any]:
        """Positions and texts in order, a page at a time."""
        query = _texts(job_id).where(_COLUMNS.task == task).limit(_PAGE)
        if known is not None:
            query = query.where(_COLUMNS.position < 0 if known else _COLUMNS.position >= 0)
        page = self._read(query)
        while page:
            yield from page
            page = self._read(query.where(_COLUMNS.position > page[-1].position))

    def settled(
        self, job_id: str, offset: int, limit: int, *, only_survivors: bool
    ) -> tuple[int, Sequence[str]]:
        """How many have their final answer, and one page of those."""
        query = _texts(job_id).where(_COLUMNS.task.is_(None))
        query = query.where(_COLUMNS.survives) if only_survivors else query
        ((total,),) = self._read(query.with_only_columns(sa.func.count()).order_by(None))
        return total, [text for _, text in self._read(query.offset(offset).limit(limit))]

    def counts(self, job_id: str) -> dict[str, int]:
        """Of the settled cells, those for which each flag is known, and those where it is true."""
        flags = ("is_stable", "is_unique", "is_new", "survives")
        columns = {"total": sa.func.count()}
        columns |= {f"has_{name}": sa.func.count(_COLUMNS[name]) for name in flags}
        columns |= {name: sa.func.count(sa.case((_COLUMNS[name], 1))) for name in flags}
        query = sa.select(*columns.values()).where(_COLUMNS.job_id == job_id)
        (row,) = self._read(query.where(_COLUMNS.task.is_(None)))
        return dict(zip(columns, row, strict=True))

    def _read(self, query: sa.Executable) -> list[Any]:
        return self._database.read(query, since_format=_SINCE_FORMAT)


def _texts(job_id: str) -> sa.Select[Any]:
    query = sa.select(_COLUMNS.position, _COLUMNS.text).where(_COLUMNS.job_id == job_id)
    return query.order_by(_COLUMNS.position)
