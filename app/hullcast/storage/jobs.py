"""Jobs, the tasks that they have left, and their best candidates.

A job first screens each system, and then searches its best candidates in rounds. A worker claims a
task for a short while, and renews the claim as it goes, so a dead worker's task is soon free again.
A task's results are stored by the transaction that removes its row, so they count once, whoever
else ran it. Transactions lock the job's row first, and can't deadlock.
"""

import time
import uuid
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from hullcast.discovery.screen import Floors
from hullcast.storage import rankings
from hullcast.storage.database import Database, take_turns
from hullcast.storage.rankings import RankedCandidate
from hullcast.storage.tables import as_of, job_candidates, job_tasks, jobs

JobStatus = Literal["queued", "running", "finished", "cancelled", "failed"]
UNFINISHED = ("queued", "running")

CLAIM_SECONDS = 15.0
_SINCE_FORMAT = 2


class StoredJob(NamedTuple):
    id: str
    status: JobStatus
    error: str | None
    request: str
    model_version: str
    left_out: str
    most_kept: int
    created_at: float
    ended_at: float | None
    systems: int
    systems_done: int
    compositions: int
    evaluated: int
    matched: int
    structures: int = 0  # how many of the best candidates are to be searched
    searches: int = 0  # that have been given out
    searches_done: int = 0
    reference_versions: str | None = None  # as JSON, from its first task on
    warning: str | None = None


class Task(NamedTuple):
    """One system of a job, or one structure search."""

    job_id: str
    position: int


class Claim(NamedTuple):
    job: StoredJob
    system: str
    attempts: int
    floors: Floors  # below which no candidate can be among the job's best
    candidate: str | None  # to be searched


# Sees the job in the transaction that stores a task's results, and gives changes to its row.
Review = Callable[[StoredJob], dict[str, object]]


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Tasks that this process gave up while the database could not be told.
        self._unreleased: set[Task] = set()

    def add(
        self,
        systems: Sequence[str],
        *,
        request: str,
        model_version: str,
        left_out: str,
        compositions: int,
        most_kept: int,
        structures: int,
        most_unfinished: int,
    ) -> StoredJob | None:
        """None where `most_unfinished` jobs are unfinished already."""
        job = StoredJob(
            id=uuid.uuid4().hex,
            status="queued",
            error=None,
            request=request,
            model_version=model_version,
            left_out=left_out,
            most_kept=most_kept,
            created_at=time.time(),
            ended_at=None,
            systems=len(systems),
            systems_done=0,
            compositions=compositions,
            evaluated=0,
            matched=0,
            structures=structures,
        )
        with self._database.transaction() as connection:
            take_turns(connection)
            unfinished = sa.select(sa.func.count()).where(jobs.c.status.in_(UNFINISHED))
            if connection.execute(unfinished).scalar_one() >= most_unfinished:
                return None
            connection.execute(jobs.insert().values(job._asdict()))
            _add_tasks(connection, job.id, 0, [{"system": system} for system in systems])
        return job

    def find(self, job_id: str) -> StoredJob | None:
        rows = self._read(lambda stored: _jobs(stored).where(jobs.c.id == job_id))
        return StoredJob(*rows[0]) if rows else None

    def newest(self, offset: int, limit: int) -> list[StoredJob]:
        order = jobs.c.created_at.desc(), jobs.c.id
        rows = self._read(lambda stored: _jobs(stored).order_by(*order).offset(offset).limit(limit))
        return [StoredJob(*row) for row in rows]

    def candidates(self, job_id: str, offset: int, limit: int) -> list[str]:
        def query(stored: int) -> sa.Executable:
            listed = rankings.listed(job_id, job_candidates.c.candidate, stored_format=stored)
            return listed.offset(offset).limit(limit)

        return [row.candidate for row in self._read(query)]

    def count_candidates(self, job_id: str) -> int:
        def query(stored: int) -> sa.Executable:
            return rankings.listed(job_id, sa.func.count(), stored_format=stored).order_by(None)

        return sum(count for (count,) in self._read(query))

    def end(self, job_id: str, status: JobStatus, error: str | None = None) -> None:
        with self._database.transaction() as connection:
            _end(connection, job_id, status=status, error=error)

    def delete(self, job_id: str) -> None:
        """For a job that has ended, and so has no tasks."""
        with self._database.transaction() as connection:
            connection.execute(job_candidates.delete().where(job_candidates.c.job_id == job_id))
            connection.execute(jobs.delete().where(jobs.c.id == job_id))

    def unclaimed(self, limit: int, job_id: str | None = None) -> list[Task]:
        """The jobs that have come least far go first, so a small one never waits for a vast one."""
        query = sa.select(job_tasks.c.job_id, job_tasks.c.position).where(
            job_tasks.c.claimed_until < time.time(),
            sa.true() if job_id is None else job_tasks.c.job_id == job_id,
        )
        rows = self._read(lambda _: query.order_by(job_tasks.c.position).limit(limit))
        return [Task(*row) for row in rows]

    def claim(self, task: Task) -> Claim | None:
        for earlier in list(self._unreleased):
            self.release(earlier)
        with self._database.transaction() as connection:
            if (job := _lock(connection, task.job_id)) is None:
                return None
            now = time.time()
            if not connection.execute(
                job_tasks.update()
                .where(_is(task), job_tasks.c.claimed_until < now)
                .values(claimed_until=now + CLAIM_SECONDS, attempts=job_tasks.c.attempts + 1)
            ).rowcount:
                return None
            row = connection.execute(job_tasks.select().where(_is(task))).one()
            floors = rankings.floors(connection, job.id, job.most_kept, job.structures)
            candidate = rankings.candidate_of(connection, job.id, task.position)
            return Claim(job, row.system, row.attempts, floors, candidate)

    def renew(self, task: Task) -> bool:
        """False once the task is no longer wanted."""
        return self._update(task, claimed_until=time.time() + CLAIM_SECONDS)

    def release(self, task: Task, warning: str | None = None) -> None:
        """The attempt doesn't count as a worker's death. `warning` says why the job waits."""
        self._unreleased.add(task)
        self._update(task, claimed_until=0, attempts=job_tasks.c.attempts - 1)
        self._unreleased.discard(task)
        if warning:
            with self._database.transaction() as connection:
                _change(connection, task.job_id, error=warning)

    def finish(
        self,
        task: Task,
        evaluated: int,
        matched: int,
        found: Sequence[RankedCandidate],
        review: Review = lambda _: {},
    ) -> bool:
        """Stores a task's results, unless it was done or cancelled. True for a job's last."""
        with self._database.transaction() as connection:
            job = _lock(connection, task.job_id)
            if job is None or not connection.execute(job_tasks.delete().where(_is(task))).rowcount:
                return False
            if (changes := {"error": None} | review(job)).get("status") == "failed":
                _end(connection, job.id, **changes)
                return False
            if is_search := task.position >= job.systems:
                matched = rankings.replace_searched(connection, job.id, task.position, *found)
            else:
                rankings.add(connection, *task, found, job.most_kept, job.structures)
            job = job._replace(
                systems_done=job.systems_done + (not is_search),
                searches_done=job.searches_done + is_search,
                evaluated=job.evaluated + evaluated,
                matched=job.matched + matched,
            )
            is_idle = (job.systems_done, job.searches_done) == (job.systems, job.searches)
            job = job._replace(searches=job.searches + (is_idle and _next_round(connection, job)))
            counts = ("systems_done", "searches", "searches_done", "evaluated", "matched")
            _change(connection, job.id, **changes, **{name: getattr(job, name) for name in counts})
            if is_last := is_idle and job.searches_done == job.searches:
                _end(connection, job.id, status="finished")
            return is_last

    def _update(self, task: Task, **values: object) -> bool:
        with self._database.transaction() as connection:
            return bool(
                connection.execute(job_tasks.update().where(_is(task)).values(values)).rowcount
            )

    def _read(self, query: Callable[[int], sa.Executable]) -> list[Any]:
        return self._database.read(query, since_format=_SINCE_FORMAT)


def _jobs(stored_format: int) -> sa.Select[Any]:
    return sa.select(*(as_of(column, stored_format) for column in jobs.c)).select_from(jobs)


def _lock(connection: sa.Connection, job_id: str) -> StoredJob | None:
    """None for a job that has ended. SQLite before 3.35 has no RETURNING."""
    if not _change(connection, job_id, status="running"):
        return None
    row: Any = connection.execute(jobs.select().where(jobs.c.id == job_id)).one()
    return StoredJob(*row)


def _change(connection: sa.Connection, job_id: str, **values: object) -> bool:
    update = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))
    return bool(connection.execute(update.values(values)).rowcount)


def _end(connection: sa.Connection, job_id: str, **values: object) -> None:
    _change(connection, job_id, ended_at=time.time(), **values)
    connection.execute(job_tasks.delete().where(job_tasks.c.job_id == job_id))


def _next_round(connection: sa.Connection, job: StoredJob) -> int:
    """Gives out searches for the best candidates that have had none, and counts them."""
    first = job.systems + job.searches
    count = rankings.assign_searches(connection, job.id, job.structures, job.searches, first)
    if count:
        _add_tasks(connection, job.id, first, [{"system": ""}] * count)
    return count


def _add_tasks(
    connection: sa.Connection, job_id: str, first: int, rows: Sequence[dict[str, str]]
) -> None:
    connection.execute(
        job_tasks.insert().values(job_id=job_id, claimed_until=0, attempts=0),
        [row | {"position": position} for position, row in enumerate(rows, first)],
    )


def _is(task: Task) -> sa.ColumnElement[bool]:
    return (job_tasks.c.job_id == task.job_id) & (job_tasks.c.position == task.position)
