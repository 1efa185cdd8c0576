"""Databases that hang, fill up, vanish or are corrupt."""

import os
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from hullcast.core.errors import UnavailableError
from hullcast.io.requests import CampaignRequest
from hullcast.jobs import campaigns, tasks
from hullcast.jobs.handle import Campaign
from hullcast.jobs.places import Local
from hullcast.server.application import create_app
from hullcast.storage import current_references, database, postgres
from hullcast.storage.database import DatabaseError
from hullcast.storage.imports import import_references, remove_references
from support.servers import wait_until

CAMPAIGN = CampaignRequest(elements=[["Mn", "Ni"], "O"], structures=0)


@contextmanager
def locked(url):
    with closing(sqlite3.connect(sa.make_url(url).database, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def suspended(url):
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend'"
        sessions = (
            connection.exec_driver_sql(f"{query} AND pid <> pg_backend_pid()").scalars().all()
        )
        postmaster = int(
            connection.exec_driver_sql("SELECT pg_read_file('postmaster.pid')").scalar().split()[0]
        )
    for process in (postmaster, *sessions):
        os.kill(process, signal.SIGSTOP)
    try:
        yield
    finally:
        for process in (*sessions, postmaster):
            os.kill(process, signal.SIGCONT)


def source_of_energy(client):
    return client.post("/predict/ehull", json={"formula": "NiO"}).json()["energy_source"]


def state(client):
    return client.get("/health/ready").json()["references"]["state"]


def test_predictions_go_on_while_the_database_hangs(
    make_backend, database_url, oxides_file, monkeypatch
):
    monkeypatch.setattr(postgres, "SILENCE_SECONDS", 3)
    monkeypatch.setattr(database, "_SQLITE_LOCK_SECONDS", 3)
    backend = make_backend(url=database_url)
    import_references(backend, oxides_file)
    with TestClient(create_app(backend)) as client:
        with (locked if database_url.startswith("sqlite") else suspended)(database_url):
            assert (source_of_energy(client), state(client)) == ("reference", "unreachable")
            assert client.get("/jobs").json()["code"] == "database_unavailable"
        wait_until(lambda: state(client) == "loaded")
        assert client.get("/jobs").is_success


def test_the_first_request_after_an_outage_sees_what_was_removed(
    make_backend, database_url, oxides_file, monkeypatch
):
    # Only so that a busy machine can't miss it.
    monkeypatch.setattr(current_references, "_RETURN_SECONDS", 2.0)
    backend = make_backend(url=database_url)
    import_references(backend, oxides_file, name="oxides")
    with TestClient(create_app(backend)) as client:
        with (locked if database_url.startswith("sqlite") else suspended)(database_url):
            assert state(client) == "unreachable"
        remove_references(make_backend(url=database_url), "oxides")
        assert (source_of_energy(client), state(client)) == ("predicted", "empty")


@pytest.mark.parametrize(
    ("fault", "cause"), [("corrupt", "not a database"), ("newer", "newer hullcast")]
)
def test_an_unreadable_database_is_not_taken_for_an_empty_one(
    run, make_backend, oxides_file, tmp_path, fault, cause
):
    run("references", "import", oxides_file)
    path = tmp_path / ".hullcast.db"
    if fault == "corrupt":
        path.write_bytes(b"spoilt" * 1000)
    else:
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("UPDATE hullcast_schema_version SET version_num = '99'")
    with pytest.raises(DatabaseError, match=cause):
        run("predict", "NiO", "--ehull")
    assert run("predict", "NiO").exit_code == 0
    with TestClient(create_app(make_backend(url=f"sqlite:///{path}"))) as client:
        (warning,) = client.post("/predict/ehull", json={"formula": "NiO"}).json()["warnings"]
    assert (warning["code"], cause in warning["message"]) == ("references_unreadable", True)
    assert str(tmp_path) not in warning["message"]


def test_a_deleted_file_drops_no_references(oxides_client, tmp_path):
    assert source_of_energy(oxides_client) == "reference"
    (tmp_path / "hullcast.db").unlink()
    assert oxides_client.post("/jobs/screen", json={"elements": ["Mg", "O"]}).status_code == 503
    assert (source_of_energy(oxides_client), state(oxides_client)) == ("reference", "unreachable")


def test_a_tilde_is_the_home_folder(run, oxides_file, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HULLCAST_DATABASE_URL", "sqlite:///~/h.db")
    run("references", "import", oxides_file)
    assert [path.name for path in tmp_path.rglob("*")] == ["home", "h.db"]


def test_a_full_disk_makes_a_job_wait_and_says_so(backend):
    job = campaigns.submit(backend, CAMPAIGN)

    def fill(connection, _):
        connection.execute("PRAGMA max_page_count = 1")  # no more than it has

    sa.event.listen(backend._database._engine, "connect", fill)
    for _ in range(12):
        with pytest.raises(DatabaseError):
            tasks.run_task(backend, *backend.jobs.unclaimed(1), Event())
    waiting = campaigns.find(backend, job.id)
    assert (waiting.status, "disk is full" in waiting.error) == ("running", True)
    sa.event.remove(backend._database._engine, "connect", fill)
    ended = Campaign(Local(backend), job.id).wait(progress=False).job
    assert (ended.status, ended.error) == ("finished", None)


def test_jobs_use_nothing_that_old_sqlite_lacks(backend):
    statements = []
    sa.event.listen(
        backend._database._engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )
    job = campaigns.submit(backend, CAMPAIGN.model_copy(update={"limit": 5, "structures": 1}))
    assert Campaign(Local(backend), job.id).wait(progress=False).job.status == "finished"
    assert not [s for s in statements if "RETURNING" in s and "hullcast_schema_version" not in s]


@pytest.mark.parametrize("is_removed", [True, False])
def test_references_that_change_during_a_campaign_are_never_silent(
    backend, oxides_file, is_removed
):
    import_references(backend, oxides_file, name="first")
    job = campaigns.submit(backend, CAMPAIGN)
    first, second = backend.jobs.unclaimed(2)
    tasks.run_task(backend, first, Event())
    if is_removed:
        remove_references(backend, "first")
    else:
        import_references(backend, oxides_file, name="second")
    tasks.run_task(backend, second, Event())
    job = campaigns.find(backend, job.id)
    assert job.status == ("failed" if is_removed else "finished")
    assert "while the job ran" in (job.error if is_removed else job.warning)
    found = campaigns.results(backend, job.id, 0, 1000).candidates
    assert {candidate.hull_method for candidate in found} == {"convex-hull"}


def test_concurrent_submissions_keep_to_the_limit(make_backend, database_url, monkeypatch):
    monkeypatch.setattr(campaigns, "UNFINISHED_JOBS", 3)
    backends = [make_backend(url=database_url) for _ in range(8)]
    campaigns.submit(backends[0], CAMPAIGN)
    with ThreadPoolExecutor(8) as threads:
        outcomes = [threads.submit(campaigns.submit, backend, CAMPAIGN) for backend in backends]
    assert sum(isinstance(outcome.exception(), UnavailableError) for outcome in outcomes) == 6
    assert len(campaigns.newest(backends[0], 0, 100).jobs) == 3
