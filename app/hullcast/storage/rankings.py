"""A job's best candidates in the database. `discovery.ranking` says which those are."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from hullcast.discovery.joint_hull import with_joint_hull
from hullcast.discovery.ranking import ChanceCutoffs, Quotas, Standing, kept, next_searches
from hullcast.discovery.results import Candidate
from hullcast.discovery.screen import Contender
from hullcast.discovery.searches import SEARCHES_AT_ONCE
from hullcast.storage.migrations.older_formats import upgraded_result
from hullcast.storage.tables import job_candidates
from hullcast.thermo.references import References

_COLUMNS = job_candidates.c


class Ranking(NamedTuple):
    """Best first. Ties go by their keys, and not by which system finished first."""

    keys: list[tuple[int, int]]
    standings: list[Standing]

    @classmethod
    def of(cls, rows: Iterable[Any]) -> "Ranking":
        """From the rows of `standings_query`."""
        pairs = [((position, rank), Standing(*rest)) for position, rank, *rest in rows]
        pairs.sort(key=lambda pair: (pair[1].rank, pair[0]))
        return cls([key for key, _ in pairs], [standing for _, standing in pairs])


def standings_query(job_id: str) -> sa.Select[Any]:
    numbers = _COLUMNS["position", "rank", "probability_stable", "hull_distance"]
    kinds = _COLUMNS["is_listed", "is_new", "may_search"]
    later = _COLUMNS.search_task.is_not(None), _COLUMNS.is_outcompeted
    return sa.select(*numbers, *kinds, *later).where(_COLUMNS.job_id == job_id)


def texts_query(job_id: str, keys: Sequence[tuple[int, int]]) -> sa.Select[Any]:
    key = _COLUMNS.position, _COLUMNS.rank
    return sa.select(*key, _COLUMNS.candidate).where(
        _COLUMNS.job_id == job_id, sa.tuple_(*key).in_(keys)
    )


def read_candidate(text: str) -> Candidate:
    return Candidate.model_validate_json(upgraded_result(text))


def cutoffs(connection: sa.Connection, job_id: str, quotas: Quotas) -> ChanceCutoffs:
    return kept(_ranking(connection, job_id).standings, quotas)[1]


def add(
    connection: sa.Connection,
    job_id: str,
    position: int,
    found: Sequence[Contender],
    quotas: Quotas,
) -> None:
    """Stores one system's candidates, and drops any that can no longer be listed or searched."""
    if not found:
        return
    rows = [{"rank": rank, **_values(contender)} for rank, contender in enumerate(found)]
    connection.execute(job_candidates.insert().values(job_id=job_id, position=position), rows)
    keys, standings = _ranking(connection, job_id)
    if surplus := set(keys).difference(keys[place] for place in kept(standings, quotas)[0]):
        connection.execute(
            job_candidates.delete().where(_has_key(job_id)), list(map(_key, surplus))
        )


def assign_searches(
    connection: sa.Connection, job_id: str, quotas: Quotas, first_task: int
) -> tuple[int, range]:
    """Shares the next round among tasks. Gives the number of searches, and the tasks' numbers."""
    keys, standings = _ranking(connection, job_id)
    places = next_searches(standings, quotas)
    for count, place in enumerate(places):
        task = first_task + count - count % SEARCHES_AT_ONCE
        update = job_candidates.update().where(_has_key(job_id)).values(search_task=task)
        connection.execute(update, _key(keys[place]))
    return len(places), range(first_task, first_task + len(places), SEARCHES_AT_ONCE)


def candidates_of(connection: sa.Connection, job_id: str, task: int) -> list[str]:
    return [row.candidate for row in _of_task(connection, job_id, task)]


def replace_searched(
    connection: sa.Connection, job_id: str, task: int, found: Sequence[Contender]
) -> int:
    """Stores a task's searched candidates. Returns the change in how many pass the filters."""
    change = 0
    for row, contender in zip(_of_task(connection, job_id, task), found, strict=True):
        update = job_candidates.update().where(_has_key(job_id)).values(_values(contender))
        connection.execute(update, _key((row.position, row.rank)))
        change += contender.standing.is_listed - row.is_listed
    return change


def update_joint_hull(connection: sa.Connection, job_id: str, references: References) -> None:
    """Gives all that have been searched so far their joint hull distances."""
    query = job_candidates.select().where(
        _COLUMNS.job_id == job_id, _COLUMNS.search_task.is_not(None)
    )
    searched = {
        (r.position, r.rank): read_candidate(r.candidate) for r in connection.execute(query)
    }
    found = {key: candidate for key, candidate in searched.items() if candidate.structure}
    if changes := [
        _key(key) | {"candidate": after.model_dump_json(), "is_outcompeted": after.is_outcompeted}
        for key, after in zip(found, with_joint_hull(list(found.values()), references), strict=True)
        if after != found[key]
    ]:
        connection.execute(job_candidates.update().where(_has_key(job_id)), changes)


def _ranking(connection: sa.Connection, job_id: str) -> Ranking:
    return Ranking.of(connection.execute(standings_query(job_id)))


def _of_task(connection: sa.Connection, job_id: str, task: int) -> list[Any]:
    """The rows of the candidates that a task is to search, best first."""
    query = job_candidates.select().where(_COLUMNS.job_id == job_id, _COLUMNS.search_task == task)
    order = _COLUMNS.probability_stable.desc(), *_COLUMNS["hull_distance", "position", "rank"]
    return list(connection.execute(query.order_by(*order)))


def _values(contender: Contender) -> dict[str, object]:
    values = contender.standing._asdict() | {"candidate": contender.candidate.model_dump_json()}
    del values["is_searched"]
    return {"probability_stable": values.pop("chance"), **values}


def _has_key(job_id: str) -> sa.ColumnElement[bool]:
    is_row = (_COLUMNS.position == sa.bindparam("at")) & (_COLUMNS.rank == sa.bindparam("place"))
    return (_COLUMNS.job_id == job_id) & is_row


def _key(key: tuple[int, int]) -> dict[str, object]:
    return {"at": key[0], "place": key[1]}
