"""Jobs, the systems that they have left, and their best candidates.

A worker claims a system for a short while, and renews the claim as it goes, so a dead worker's
system is soon free again. A system's results are stored by the transaction that removes its row,
so they count once, whoever else ran it. Transactions lock the job's row first, and can't deadlock.
"""

import time
import uuid
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from hullcast.storage.database import Database
from hullcast.storage.tables import job_candidates, job_tasks, jobs

JobStatus = Literal["queued", "running", "finished", "cancelled", "failed"]
UNFINISHED = ("queued", "running")

CLAIM_SECONDS = 15.0
_SINCE_FORMAT = 2
# The last two settle ties, so that the ranking doesn't depend on which system finished first.
_BEST_FIRST = (
    job_candidates.c.probability_stable.desc(),
    job_candidates.c.hull_distance,
    job_candidates.c.position,
    job_candidates.c.rank,
)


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


class Task(NamedTuple):
    """One system of a job."""

    job_id: str
    position: int


class Claim(NamedTuple):
    job: StoredJob
    system: str
    attempts: int
    least_probability: float  # that could still be among the job's best


class RankedCandidate(NamedTuple):
    probability_stable: float
    hull_distance: float
    candidate: str


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        systems: Sequence[str],
        *,
        request: str,
        model_version: str,
        left_out: str,
        compositions: int,
        most_kept: int,
    ) -> StoredJob:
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
        )
        with self._database.transaction() as connection:
            connection.execute(jobs.insert().values(job._asdict()))
            connection.execute(
                job_tasks.insert().values(job_id=job.id, claimed_until=0, attempts=0),
                [{"position": i, "system": system} for i, system in enumerate(systems)],
            )
        return job

    def find(self, job_id: str) -> StoredJob | None:
        rows = self._read(jobs.select().where(jobs.c.id == job_id))
        return StoredJob(*rows[0]) if rows else None

    def newest(self, offset: int, limit: int) -> list[StoredJob]:
        query = jobs.select().order_by(jobs.c.created_at.desc(), jobs.c.id)
        return [StoredJob(*row) for row in self._read(query.offset(offset).limit(limit))]

    def count_unfinished(self) -> int:
        return self._count(jobs.c.status.in_(UNFINISHED))

    def candidates(self, job_id: str, offset: int, limit: int) -> list[str]:
        query = _ranking(job_id, job_candidates.c.candidate).offset(offset).limit(limit)
        return [row.candidate for row in self._read(query)]

    def count_candidates(self, job_id: str) -> int:
        return self._count(job_candidates.c.job_id == job_id)

    def end(self, job_id: str, status: JobStatus, error: str | None = None) -> None:
        with self._database.transaction() as connection:
            _update_unfinished(connection, job_id, status=status, error=error, ended_at=time.time())
            connection.execute(job_tasks.delete().where(job_tasks.c.job_id == job_id))

    def delete(self, job_id: str) -> None:
        """For a job that has ended, and so has no tasks."""
        with self._database.transaction() as connection:
            connection.execute(job_candidates.delete().where(job_candidates.c.job_id == job_id))
            connection.execute(jobs.delete().where(jobs.c.id == job_id))

    def unclaimed(self, limit: int) -> list[Task]:
        """The jobs that have come least far go first, so a small one never waits for a vast one."""
        query = sa.select(job_tasks.c.job_id, job_tasks.c.position).where(
            job_tasks.c.claimed_until < time.time()
        )
        return [Task(*row) for row in self._read(query.order_by(job_tasks.c.position).limit(limit))]

    def claim(self, task: Task) -> Claim | None:
        with self._database.transaction() as connection:
            if (job := _update_unfinished(connection, task.job_id, status="running")) is None:
                return None
            now = time.time()
            claimed = connection.execute(
                job_tasks.update()
                .where(_is(task), job_tasks.c.claimed_until < now)
                .values(claimed_until=now + CLAIM_SECONDS, attempts=job_tasks.c.attempts + 1)
                .returning(job_tasks.c.system, job_tasks.c.attempts)
            ).first()
            if claimed is None:
                return None
            ranking = _ranking(job.id, job_candidates.c.probability_stable)
            last_kept = connection.scalar(ranking.offset(job.most_kept - 1).limit(1))
            return Claim(job, claimed.system, claimed.attempts, last_kept or 0.0)

    def renew(self, task: Task) -> bool:
        """False once the system is no longer wanted."""
        return self._update(task, claimed_until=time.time() + CLAIM_SECONDS)

    def release(self, task: Task) -> None:
        self._update(task, claimed_until=0, attempts=job_tasks.c.attempts - 1)

    def finish(
        self, task: Task, evaluated: int, matched: int, best: Sequence[RankedCandidate]
    ) -> bool:
        """Stores a system's results, unless it was done or cancelled. True for a job's last."""
        with self._database.transaction() as connection:
            job = _update_unfinished(connection, task.job_id, status="running")
            if job is None or not connection.execute(job_tasks.delete().where(_is(task))).rowcount:
                return False
            if best:
                rows = [{"rank": rank, **c._asdict()} for rank, c in enumerate(best)]
                connection.execute(job_candidates.insert().values(task._asdict()), rows)
                key = job_candidates.c.position, job_candidates.c.rank
                surplus = sa.tuple_(*key).in_(_ranking(job.id, *key).offset(job.most_kept))
                connection.execute(
                    job_candidates.delete().where(job_candidates.c.job_id == job.id, surplus)
                )
            is_last = job.systems_done + 1 == job.systems
            _update_unfinished(
                connection,
                job.id,
                systems_done=job.systems_done + 1,
                evaluated=job.evaluated + evaluated,
                matched=job.matched + matched,
                **({"status": "finished", "ended_at": time.time()} if is_last else {}),
            )
            return is_last

    def _update(self, task: Task, **values: object) -> bool:
        with self._database.transaction() as connection:
            return bool(
                connection.execute(job_tasks.update().where(_is(task)).values(values)).rowcount
            )

    def _count(self, condition: sa.ColumnElement[bool]) -> int:
        return sum(count for (count,) in self._read(sa.select(sa.func.count()).where(condition)))

    def _read(self, query: sa.Executable) -> list[Any]:
        return self._database.read(query, since_format=_SINCE_FORMAT)


def _update_unfinished(
    connection: sa.Connection, job_id: str, **values: object
) -> StoredJob | None:
    update = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))
    row: Any = connection.execute(update.values(values).returning(jobs)).first()
    return None if row is None else StoredJob(*row)


def _is(task: Task) -> sa.ColumnElement[bool]:
    return (job_tasks.c.job_id == task.job_id) & (job_tasks.c.position == task.position)


def _ranking(job_id: str, *columns: sa.Column[Any]) -> sa.Select[Any]:
    query = sa.select(*columns).where(job_candidates.c.job_id == job_id)
    return query.order_by(*_BEST_FIRST).correlate(None)
