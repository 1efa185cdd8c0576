"""A job's best candidates: those that it lists, and those that it may search."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hullcast.discovery.screen import Floors
from hullcast.discovery.searches import most_searches
from hullcast.storage.tables import FORMAT, as_of, job_candidates

_COLUMNS = job_candidates.c
# The last two settle ties, so that the ranking doesn't depend on which system finished first.
_BEST_FIRST = (
    _COLUMNS.probability_stable.desc(),
    _COLUMNS.hull_distance,
    _COLUMNS.position,
    _COLUMNS.rank,
)


class RankedCandidate(NamedTuple):
    probability_stable: float
    hull_distance: float
    candidate: str
    is_listed: bool = True
    may_search: bool = False


def listed(
    job_id: str, *columns: sa.ColumnElement[Any], stored_format: int = FORMAT
) -> sa.Select[Any]:
    return _ranking(job_id, *columns).where(as_of(_COLUMNS.is_listed, stored_format))


def floors(connection: sa.Connection, job_id: str, most_kept: int, structures: int) -> Floors:
    return Floors(
        *(
            connection.scalar(query.offset(count - 1).limit(1)) or 0.0 if count else 0.0
            for query, count in _kept(job_id, most_kept, structures, _COLUMNS.probability_stable)
        )
    )


def add(
    connection: sa.Connection,
    job_id: str,
    position: int,
    found: Sequence[RankedCandidate],
    most_kept: int,
    structures: int,
) -> None:
    """Then drops those that can no longer be listed or searched."""
    if not found:
        return
    rows = [{"rank": rank, **candidate._asdict()} for rank, candidate in enumerate(found)]
    connection.execute(job_candidates.insert().values(job_id=job_id, position=position), rows)
    key = _COLUMNS.position, _COLUMNS.rank
    surplus: set[Any] = set(connection.execute(_ranking(job_id, *key)))
    for query, count in _kept(job_id, most_kept, structures, *key):
        surplus.difference_update(connection.execute(query.limit(count)))
    if surplus:
        keys = [{"at": position, "place": rank} for position, rank in surplus]
        connection.execute(job_candidates.delete().where(_has_key(job_id)), keys)


def assign_searches(
    connection: sa.Connection, job_id: str, structures: int, spent: int, first_task: int
) -> int:
    """Numbers a task for each of the best candidates that has had no search, and counts them."""
    columns = _COLUMNS.position, _COLUMNS.rank, _COLUMNS.search_task
    best = connection.execute(
        _ranking(job_id, *columns).where(_COLUMNS.may_search).limit(structures)
    )
    due = [row for row in best if row.search_task is None][: most_searches(structures) - spent]
    for task, row in enumerate(due, first_task):
        update = job_candidates.update().where(_has_key(job_id)).values(search_task=task)
        connection.execute(update, {"at": row.position, "place": row.rank})
    return len(due)


def candidate_of(connection: sa.Connection, job_id: str, task: int) -> str | None:
    found: str | None = connection.scalar(
        sa.select(_COLUMNS.candidate).where(_of_task(job_id, task))
    )
    return found


def replace_searched(
    connection: sa.Connection, job_id: str, task: int, candidate: RankedCandidate
) -> int:
    """Gives the change in the number of candidates that are listed."""
    query = sa.select(_COLUMNS.is_listed).where(_of_task(job_id, task))
    was_listed: bool = connection.execute(query).scalar_one()
    update = job_candidates.update().where(_of_task(job_id, task))
    connection.execute(update.values(candidate._asdict()))
    return candidate.is_listed - was_listed


def _kept(
    job_id: str, most_kept: int, structures: int, *columns: sa.ColumnElement[Any]
) -> list[tuple[sa.Select[Any], int]]:
    """The two rankings, with how many of each are kept. A search may take one off the list."""
    searches = most_searches(structures)
    searchable = _ranking(job_id, *columns).where(_COLUMNS.may_search)
    return [(listed(job_id, *columns), most_kept + searches), (searchable, searches)]


def _ranking(job_id: str, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
    return sa.select(*columns).where(_COLUMNS.job_id == job_id).order_by(*_BEST_FIRST)


def _has_key(job_id: str) -> sa.ColumnElement[bool]:
    is_row = (_COLUMNS.position == sa.bindparam("at")) & (_COLUMNS.rank == sa.bindparam("place"))
    return (_COLUMNS.job_id == job_id) & is_row


def _of_task(job_id: str, task: int) -> sa.ColumnElement[bool]:
    return (_COLUMNS.job_id == job_id) & (_COLUMNS.search_task == task)
