"""What any release stored opens whole."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hullcast.core.composition import Composition
from hullcast.io.requests import CampaignRequest
from hullcast.jobs import campaigns, triage
from hullcast.jobs.handle import TriageHandle
from hullcast.jobs.places import Local
from hullcast.storage.database import Database
from hullcast.storage.jobs import JobTask
from hullcast.storage.migrations.older_formats import upgraded_result
from hullcast.storage.tables import FORMAT, VERSION_TABLE, metadata
from hullcast.thermo.hull import Phase
from hullcast.thermo.references import NO_REFERENCES
from support.environment import ROOT

PHASES = {
    "lab": [
        Phase(Composition.of({12: 1, 8: 1}), -3.05),
        Phase(Composition.of({3: 1, 27: 2, 8: 4}), -1.5),
    ]
}


def restore(folder, number):
    with closing(sqlite3.connect(folder / "hullcast.db")) as connection:
        connection.executescript((ROOT / f"tests/data/database_format_{number}.sql").read_text())
    return folder / "hullcast.db"


def restore_at(url, folder, name):
    """The dumps are SQLite's, so their rows are copied into the tables of their own format."""
    source, tables = sa.create_engine(f"sqlite:///{restore(folder, name)}"), sa.MetaData()
    tables.reflect(source)
    (folder / "new/folder").mkdir(parents=True)
    with source.connect() as dump, sa.create_engine(url, poolclass=sa.NullPool).begin() as target:
        settings = config.Config(attributes={"connection": target})
        settings.set_main_option("script_location", "hullcast.storage:migrations")
        command.upgrade(settings, str(name)[0])
        for table in tables.sorted_tables:
            if table.name != VERSION_TABLE and (rows := dump.execute(table.select()).all()):
                target.execute(table.insert(), [row._asdict() for row in rows])
    source.dispose()


def everything_in(backend):
    references = backend.references
    found = [references.sets(), references.lists(), references.load().phases]
    for job in campaigns.newest(backend, 0, 10).jobs:
        if job.kind == "triage":
            handle = TriageHandle(Local(backend), job.id)
            found += [job, handle.triage(), handle.triage(only_survivors=True)]
        else:
            found += [job, campaigns.results(backend, job.id, 0, 10)]
    return [*found, backend.jobs.unclaimed(10)]


@pytest.mark.parametrize("name", [*range(1, FORMAT + 1), "5_finished"])
def test_a_migration_changes_no_answer(make_backend, database_url, tmp_path, name):
    restore_at(database_url, tmp_path, name)
    before = everything_in(make_backend(url=database_url))
    with closing(Database(database_url)) as database, database.transaction():
        pass
    assert everything_in(make_backend(url=database_url)) == before
    assert before[2] == PHASES


@pytest.mark.parametrize(("number", "progress", "cells"), [(5, 0.9, 3), (7, 0.45, 2)])
def test_an_unfinished_triage_goes_on_to_its_end(
    make_backend, database_url, tmp_path, number, progress, cells
):
    restore_at(database_url, tmp_path, number)
    backend = make_backend(url=database_url)
    (job,) = campaigns.newest(backend, 0, 10).jobs
    assert (job.progress, job.cells.total) == (progress, cells)
    while tasks := backend.jobs.unclaimed(1):
        work = triage.work(backend, NO_REFERENCES, *tasks, backend.jobs.claim(*tasks).job)
        backend.jobs.finish(*tasks, work)
    stored = backend.jobs.find(job.id)
    assert (stored.status, stored.cells_relaxed) == ("finished", cells)
    assert (stored.tasks_done, stored.systems) == (2 * stored.tasks_per_round, 0)
    summary = TriageHandle(Local(backend), job.id).triage().summary
    assert (summary.total, summary.unique) == (cells, 1)


def test_a_retired_warning_is_renamed_in_a_result_that_a_later_release_rewrote():
    notice = {"code": "shallow_minimum", "message": "As it was."}
    fields = {"verdict": "uncertain", "is_computed": False, "warnings": [notice]}
    upgraded = json.loads(upgraded_result(json.dumps(fields, separators=(",", ":"))))
    assert upgraded == fields | {"warnings": [notice | {"code": "not_converged"}]}


def test_the_migrations_give_the_tables_that_the_code_expects(database_url):
    with closing(Database(database_url)) as database, database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == str(FORMAT)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_references_are_read_without_a_write_and_survive_the_migration(
    backend, tmp_path, make_backend, number
):
    stored = restore(tmp_path, number).read_bytes()
    assert backend.references.load().phases == PHASES
    backend.jobs.unclaimed(1)
    assert (tmp_path / "hullcast.db").read_bytes() == stored

    job = campaigns.submit(backend, CampaignRequest(elements=["Mg", "O"]))
    assert campaigns.find(backend, job.id) == job
    assert make_backend().references.load().phases == PHASES


def test_the_jobs_of_format_2_open_whole(backend, tmp_path):
    restore(tmp_path, 2)
    (job,) = campaigns.newest(backend, 0, 10).jobs
    assert (job.status, job.request.elements) == ("running", [["Mg", "Ca"], "O"])
    assert (job.systems.done, job.systems.total, job.progress) == (1, 2, 0.5)
    (best,) = campaigns.results(backend, job.id, 0, 10).candidates
    assert (best.formula, best.formation_energy_per_atom, best.reference.set) == (
        "MgO",
        -3.05,
        "lab",
    )
    assert (job.request.structures, best.searched, best.computed) == (0, False, None)
    assert backend.jobs.claim(*backend.jobs.unclaimed(10)).system == "Ca-O"


def test_writers_that_meet_a_new_database_together_all_succeed(make_backend, database_url):
    backends = [make_backend(url=database_url) for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        list(
            threads.map(lambda n: backends[n].references.save(str(n), "", PHASES["lab"]), range(3))
        )
    assert len(backends[0].references.sets()) == 3


def test_the_computed_phases_of_format_4_open_whole(backend, tmp_path):
    restore(tmp_path, 4)
    computed = backend.references.load().computed
    assert computed.of(Composition.of({12: 1, 8: 1})) == [(0.0, 225), (None, 1)]


def test_the_candidates_of_earlier_formats_gain_their_verdicts(backend, tmp_path):
    restore(tmp_path, 2)
    (job,) = campaigns.newest(backend, 0, 10).jobs
    assert campaigns.results(backend, job.id, 0, 10).candidates[0].verdict == "stable"


def test_the_triage_of_format_5_opens_whole_and_goes_on(backend, tmp_path):
    restore(tmp_path, 5)
    job = next(job for job in campaigns.newest(backend, 0, 10).jobs if job.kind == "triage")
    assert (job.status, job.cells.done, job.request.max_hull_distance) == ("running", 3, 0.05)
    (failure,) = TriageHandle(Local(backend), job.id).triage().results
    assert failure.error.code == "invalid_structure"
    task = JobTask(job.id, 1)
    backend.jobs.finish(task, triage.work(backend, NO_REFERENCES, task, backend.jobs.find(job.id)))
    first, _, second = TriageHandle(Local(backend), job.id).triage().results
    assert (first.formula, second.duplicate_of) == ("MgO", 0)


@pytest.mark.parametrize("is_migrated", [False, True])
def test_the_finished_jobs_of_format_5_open_whole(backend, tmp_path, is_migrated):
    restore(tmp_path, "5_finished")
    if is_migrated:
        backend.references.save("other", "", PHASES["lab"])
    jobs = {job.kind: job.id for job in campaigns.newest(backend, 0, 10).jobs}
    found = TriageHandle(Local(backend), jobs["triage"]).triage(only_survivors=True)
    (survivor,), summary = found.results, found.summary
    assert (survivor.formula, survivor.joint_hull_distance) == ("CaO", None)
    assert (summary.total, summary.stable_unique_new, summary.likely_stable) == (2, 1, None)
    candidates = campaigns.results(backend, jobs["screen"], 0, 10).candidates
    assert [(c.formula, c.is_computed) for c in candidates] == [("MgO", True), ("MgO2", False)]
    (notice,) = candidates[1].warnings
    assert (notice.code, notice.message[:25]) == ("reference_gap", "The references lack Mg2O3")
    assert survivor.is_computed is False


def test_the_triage_of_format_6_opens_whole(backend, tmp_path):
    restore(tmp_path, 6)
    job = next(job for job in campaigns.newest(backend, 0, 10).jobs if job.kind == "triage")
    found = TriageHandle(Local(backend), job.id).triage(only_survivors=True)
    assert [(r.formula, bool(r.ordering)) for r in found.results] == [
        ("KBr", False),
        ("KNaCl2", True),
    ]
    assert (found.summary.stable_unique_new, found.summary.ordered_survivors) == (2, 1)
