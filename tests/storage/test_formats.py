"""What any release stored opens whole."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from hullcast.core.composition import Composition
from hullcast.jobs import campaigns
from hullcast.services.requests import CampaignRequest
from hullcast.storage.database import Database
from hullcast.storage.tables import FORMAT, VERSION_TABLE, metadata
from hullcast.thermo.phases import Phase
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


def test_the_migrations_give_the_tables_that_the_code_expects(database_url):
    with closing(Database(database_url)) as database, database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == str(FORMAT)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_references_are_read_without_a_write_and_survive_the_migration(
    engine, tmp_path, make_engine, number
):
    stored = restore(tmp_path, number).read_bytes()
    assert engine.references.load().phases == PHASES
    engine.jobs.unclaimed(1)
    assert (tmp_path / "hullcast.db").read_bytes() == stored

    job = campaigns.submit(engine, CampaignRequest(elements=["Mg", "O"]))
    assert campaigns.find(engine, job.id) == job
    assert make_engine().references.load().phases == PHASES


def test_the_jobs_of_format_2_open_whole(engine, tmp_path):
    restore(tmp_path, 2)
    (job,) = campaigns.newest(engine, 0, 10).jobs
    assert (job.status, job.request.elements) == ("running", [["Mg", "Ca"], "O"])
    assert (job.systems.done, job.systems.total, job.progress) == (1, 2, 0.5)
    (best,) = campaigns.results(engine, job.id, 0, 10).candidates
    assert (best.formula, best.formation_energy_per_atom, best.reference.set) == (
        "MgO",
        -3.05,
        "lab",
    )
    assert engine.jobs.claim(*engine.jobs.unclaimed(10)).system == "Ca-O"


def test_writers_that_meet_a_new_database_together_all_succeed(make_engine, database_url):
    engines = [make_engine(url=database_url) for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda n: engines[n].references.save(str(n), "", PHASES["lab"]), range(3)))
    assert len(engines[0].references.sets()) == 3
