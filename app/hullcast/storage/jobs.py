"""Jobs, the tasks that they have left, and their best candidates.

A job first screens each system, and then searches its best candidates in rounds. A worker claims a
task for a short while, and renews the claim as it goes, so a dead worker's task is soon free again.
A task's results are stored by the transaction that removes its row, so they count once, whoever
else ran it. Transactions lock the job's row first, and can't deadlock.
"""

import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import sqlalchemy as sa

from hullcast.discovery.ranking import ChanceCutoffs, Quotas, listed
from hullcast.discovery.results import Candidate
from hullcast.discovery.screen import Contender
from hullcast.storage import rankings
from hullcast.storage.database import Database, take_turns
from hullcast.storage.rankings import Ranking
from hullcast.storage.tables import job_candidates, job_cells, job_tasks, jobs
from hullcast.thermo.references import References

JobStatus = Literal["queued", "running", "finished", "cancelled", "failed"]
JobKind = Literal["screen", "triage"]
UNFINISHED = ("queued", "running")

CLAIM_SECONDS = 15.0
_KEYS_AT_ONCE = 400  # an old SQLite takes 999 parameters


class StoredJob(NamedTuple):
    """A row of the table `jobs`. The other kind's counts mean nothing."""

    id: str
    kind: JobKind
    request: str  # as JSON
    model_version: str
    created_at: float
    status: JobStatus = "queued"
    ended_at: float | None = None
    error: str | None = None
    warning: str | None = None
    reference_versions: str | None = None  # as JSON, from its first task on
    # A campaign's.
    left_out: str = ""  # symbols of the elements that the model lacks
    most_kept: int = 0  # the request's `limit`
    structures: int = 0  # how many of the best candidates are to be searched
    systems: int = 0
    systems_done: int = 0
    compositions: int = 0
    evaluated: int = 0  # compositions so far
    matched: int = 0  # those of them that pass the filters
    searches: int = 0  # that have been given out
    searches_done: int = 0
    # A triage's. It has two rounds of tasks: one relaxes the cells, and one compares them.
    cells: int = 0
    cells_relaxed: int = 0
    tasks_per_round: int = 0
    tasks_done: int = 0  # in both rounds

    @property
    def quotas(self) -> Quotas:
        return Quotas(self.most_kept, self.structures)


class JobTask(NamedTuple):
    """A share of a job's work: one system, some structure searches, or some of a triage's cells."""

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
# Writes a task's results in that transaction, gives out any further tasks, and returns new counts.
Store = Callable[[sa.Connection, StoredJob], dict[str, int]]
# Writes a new job's own rows, given its id.
Fill = Callable[[sa.Connection, str], None]


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database, self._read = database, database.read
        # Tasks that this process gave up while the database could not be told.
        self._unreleased: set[JobTask] = set()

    def add(
        self, job: StoredJob, systems: Sequence[str], most_unfinished: int, fill: Fill | None = None
    ) -> bool:
        """Stores a job with its tasks. False where `most_unfinished` are unfinished already."""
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
        rows = self._read(jobs.select().where(jobs.c.id == job_id))
        return StoredJob(**rows[0]._mapping) if rows else None

    def newest(self, offset: int, limit: int) -> list[StoredJob]:
        order = jobs.c.created_at.desc(), jobs.c.id
        rows = self._read(jobs.select().order_by(*order).offset(offset).limit(limit))
        return [StoredJob(**row._mapping) for row in rows]

    def candidates(self, job: StoredJob, offset: int, limit: int) -> tuple[int, list[Candidate]]:
        """How many the job lists, and one page of them."""
        keys, standings = Ranking.of(self._read(rankings.standings_query(job.id)))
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
        """Deletes a job that has ended, and so has no tasks."""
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
        rows = self._read(query.order_by(job_tasks.c.position).limit(limit))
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
        """Frees a task without counting the attempt as a worker's death. `warning` says why."""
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
            _change(connection, job.id, **changes, **store(connection, job))
            if is_last := not _has_tasks(connection, job.id):
                _end(connection, job.id, status="finished")
            return is_last

    def _update(self, task: JobTask, **values: object) -> bool:
        with self._database.transaction() as connection:
            update = job_tasks.update().where(_is(task)).values(values)
            return bool(connection.execute(update).rowcount)


def campaign_store(
    task: JobTask, references: References, evaluated: int, matched: int, found: Sequence[Contender]
) -> Store:
    def store(connection: sa.Connection, job: StoredJob) -> dict[str, int]:
        if task.position < job.systems:
            rankings.add(connection, *task, found, job.quotas)
            counts = {"systems_done": job.systems_done + 1, "matched": job.matched + matched}
        else:
            more = rankings.replace_searched(connection, *task, found)
            rankings.update_joint_hull(connection, job.id, references)
            counts = {
                "searches_done": job.searches_done + len(found),
                "matched": job.matched + more,
            }
        if not _has_tasks(connection, job.id):
            counts["searches"] = job.searches + _next_round(connection, job)
        return counts | {"evaluated": job.evaluated + evaluated}

    return store


def _has_tasks(connection: sa.Connection, job_id: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(job_tasks.c.job_id == job_id))))


def _lock(connection: sa.Connection, job_id: str) -> StoredJob | None:
    """Locks and reads the job's row, unless it has ended. SQLite before 3.35 has no RETURNING."""
    if not _change(connection, job_id, status="running"):
        return None
    return StoredJob(**connection.execute(jobs.select().where(jobs.c.id == job_id)).one()._mapping)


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
