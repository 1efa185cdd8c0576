"""Jobs, the tasks that they have left, and their best candidates.

A job first screens each system, and then searches its best candidates in rounds. A worker claims a
task for a short while, and renews the claim as it goes, so a dead worker's task is soon free again.
A task's results are stored by the transaction that removes its row, so they count once, whoever
else ran it. Transactions lock the job's row first, and can't deadlock.
"""

import time
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from hullcast.discovery.ranking import ChanceCutoffs, Quotas, listed
from hullcast.discovery.results import Candidate
from hullcast.discovery.screen import Contender
from hullcast.storage import rankings
from hullcast.storage.database import Database, take_turns
from hullcast.storage.rankings import Ranking
from hullcast.storage.tables import as_of, job_candidates, job_cells, job_tasks, jobs
from hullcast.thermo.references import References

JobStatus = Literal["queued", "running", "finished", "cancelled", "failed"]
JobKind = Literal["screen", "triage"]
UNFINISHED = ("queued", "running")

CLAIM_SECONDS = 15.0
_SINCE_FORMAT = 2
_KEYS_AT_ONCE = 400  # an old SQLite takes 999 parameters


class StoredJob(NamedTuple):
    """A triage counts its two rounds of tasks as systems and searches, and its cells as
    compositions."""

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
    kind: JobKind = "screen"

    @classmethod
    def new(
        cls, kind: JobKind, request: str, model_version: str, tasks: int, size: int
    ) -> "StoredJob":
        fields = (request, model_version, "", 0, time.time(), None, tasks, 0, size, 0, 0)
        return cls(uuid.uuid4().hex, "queued", None, *fields, kind=kind)

    @property
    def quotas(self) -> Quotas:
        return Quotas(self.most_kept, self.structures)


class JobTask(NamedTuple):
    """One system of a job, or some structure searches."""

    job_id: str
    position: int


class Claim(NamedTuple):
    job: StoredJob
    system: str
    attempts: int
    cutoffs: ChanceCutoffs  # below which no candidate can be among the job's best
    candidates: list[str]  # to be searched


# Sees the job in the transaction that stores a task's results, and gives changes to its row.
Review = Callable[[StoredJob], dict[str, object]]
# Writes a task's results in that transaction, gives out any further tasks, and counts both.
Store = Callable[[sa.Connection, StoredJob], StoredJob]
# Writes a new job's own rows, given its id.
Fill = Callable[[sa.Connection, str], None]


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Tasks that this process gave up while the database could not be told.
        self._unreleased: set[JobTask] = set()

    def add(
        self, job: StoredJob, systems: Sequence[str], most_unfinished: int, fill: Fill | None = None
    ) -> bool:
        """False where `most_unfinished` jobs are unfinished already."""
        with self._database.transaction() as connection:
            take_turns(connection)
            unfinished = sa.select(sa.func.count()).where(jobs.c.status.in_(UNFINISHED))
            if connection.execute(unfinished).scalar_one() >= most_unfinished:
                return False
            connection.execute(jobs.insert().values(job._asdict()))
            add_tasks(connection, job.id, dict(enumerate(systems)))
            if fill:
                fill(connection, job.id)
        return True

    def find(self, job_id: str) -> StoredJob | None:
        rows = self._read(lambda stored: _jobs(stored).where(jobs.c.id == job_id))
        return StoredJob(*rows[0]) if rows else None

    def newest(self, offset: int, limit: int) -> list[StoredJob]:
        order = jobs.c.created_at.desc(), jobs.c.id
        rows = self._read(lambda stored: _jobs(stored).order_by(*order).offset(offset).limit(limit))
        return [StoredJob(*row) for row in rows]

    def candidates(self, job: StoredJob, offset: int, limit: int) -> tuple[int, list[Candidate]]:
        """How many the job lists, and one page of them."""
        keys, standings = Ranking.of(self._read(partial(rankings.standings_query, job.id)))
        keys = [keys[place] for place in listed(standings, job.most_kept)]
        page, texts = keys[offset : offset + limit], dict[tuple[int, int], str]()
        for start in range(0, len(page), _KEYS_AT_ONCE):
            query = rankings.texts_query(job.id, page[start : start + _KEYS_AT_ONCE])
            texts |= {(position, rank): text for position, rank, text in self._read(query)}
        # A job that still runs may have dropped some meanwhile.
        return len(keys), [rankings.read_candidate(texts[key]) for key in page if key in texts]

    def end(self, job_id: str, status: JobStatus, error: str | None = None) -> None:
        with self._database.transaction() as connection:
            _end(connection, job_id, status=status, error=error)

    def delete(self, job_id: str) -> None:
        """For a job that has ended, and so has no tasks."""
        with self._database.transaction() as connection:
            for table in (job_candidates, job_cells):
                connection.execute(table.delete().where(table.c.job_id == job_id))
            connection.execute(jobs.delete().where(jobs.c.id == job_id))

    def unclaimed(self, limit: int, job_id: str | None = None) -> list[JobTask]:
        """The jobs that have come least far go first, so a small one never waits for a vast one."""
        query = sa.select(job_tasks.c.job_id, job_tasks.c.position).where(
            job_tasks.c.claimed_until < time.time(),
            sa.true() if job_id is None else job_tasks.c.job_id == job_id,
        )
        rows = self._read(lambda _: query.order_by(job_tasks.c.position).limit(limit))
        return [JobTask(*row) for row in rows]

    def claim(self, task: JobTask) -> Claim | None:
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
            cutoffs = rankings.cutoffs(connection, job.id, job.quotas)
            candidates = rankings.candidates_of(connection, job.id, task.position)
            return Claim(job, row.system, row.attempts, cutoffs, candidates)

    def renew(self, task: JobTask) -> bool:
        """False once the task is no longer wanted."""
        return self._update(task, claimed_until=time.time() + CLAIM_SECONDS)

    def release(self, task: JobTask, warning: str | None = None) -> None:
        """The attempt doesn't count as a worker's death. `warning` says why the job waits."""
        self._unreleased.add(task)
        self._update(task, claimed_until=0, attempts=job_tasks.c.attempts - 1)
        self._unreleased.discard(task)
        if warning:
            with self._database.transaction() as connection:
                _change(connection, task.job_id, error=warning)

    def finish(self, task: JobTask, store: Store, review: Review = lambda _: {}) -> bool:
        """Stores a task's results, unless it was done or cancelled. True for a job's last."""
        with self._database.transaction() as connection:
            job = _lock(connection, task.job_id)
            if job is None or not connection.execute(job_tasks.delete().where(_is(task))).rowcount:
                return False
            if (changes := {"error": None} | review(job)).get("status") == "failed":
                _end(connection, job.id, **changes)
                return False
            job = store(connection, job)
            counts = ("systems_done", "searches", "searches_done", "evaluated", "matched")
            _change(connection, job.id, **changes, **{name: getattr(job, name) for name in counts})
            if is_last := _is_idle(job):
                _end(connection, job.id, status="finished")
            return is_last

    def _update(self, task: JobTask, **values: object) -> bool:
        with self._database.transaction() as connection:
            return bool(
                connection.execute(job_tasks.update().where(_is(task)).values(values)).rowcount
            )

    def _read(self, query: sa.Executable | Callable[[int], sa.Executable]) -> list[Any]:
        return self._database.read(query, since_format=_SINCE_FORMAT)


def campaign_store(
    task: JobTask, references: References, evaluated: int, matched: int, found: Sequence[Contender]
) -> Store:
    def store(connection: sa.Connection, job: StoredJob) -> StoredJob:
        change = matched
        if is_search := task.position >= job.systems:
            change = rankings.replace_searched(connection, job.id, task.position, found)
            rankings.update_joint_hull(connection, job.id, references)
        else:
            rankings.add(connection, *task, found, job.quotas)
        job = job._replace(
            systems_done=job.systems_done + (not is_search),
            searches_done=job.searches_done + is_search * len(found),
            evaluated=job.evaluated + evaluated,
            matched=job.matched + change,
        )
        more = _next_round(connection, job) if _is_idle(job) else 0
        return job._replace(searches=job.searches + more)

    return store


def _is_idle(job: StoredJob) -> bool:
    return (job.systems_done, job.searches_done) == (job.systems, job.searches)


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
    count, positions = rankings.assign_searches(connection, job.id, job.quotas, first)
    if count:
        add_tasks(connection, job.id, dict.fromkeys(positions, ""))
    return count


def add_tasks(connection: sa.Connection, job_id: str, systems: dict[int, str]) -> None:
    connection.execute(
        job_tasks.insert().values(job_id=job_id, claimed_until=0, attempts=0),
        [{"position": position, "system": system} for position, system in systems.items()],
    )


def _is(task: JobTask) -> sa.ColumnElement[bool]:
    return (job_tasks.c.job_id == task.job_id) & (job_tasks.c.position == task.position)
