"""Campaigns on `hullcast worker` processes, with a real Redis."""

import signal
import subprocess
import time
from contextlib import ExitStack, closing

import pytest
import redis
import sqlalchemy as sa
from fastapi.testclient import TestClient

from hullcast.core.errors import SetupError
from hullcast.jobs.broker import Broker
from hullcast.server.application import create_app
from hullcast.storage.imports import import_references
from hullcast.storage.redis_cache import RedisCache
from hullcast.storage.tables import job_tasks
from support.environment import require_program
from support.servers import HULLCAST, environment, free_port, redis_server, wait_until

CAMPAIGN = {
    "elements": ["Li", "3d metals", "P", "O"],
    "max_subscript": 6,
    "limit": 300,
    "structures": 2,
}


@pytest.fixture
def start_worker(tmp_path):
    with ExitStack() as stack:

        def start(**settings):
            command = [*HULLCAST, "worker"]
            log = stack.enter_context((tmp_path / "workers.log").open("a"))
            worker = stack.enter_context(
                subprocess.Popen(command, env=environment(settings), stderr=log)
            )
            stack.callback(worker.kill)
            return worker

        yield start


def outcome(client, place):
    wait_until(lambda: client.get(place).json()["ended_at"], seconds=120)
    job = client.get(place).json()
    totals = {
        name: job[name] for name in ("status", "systems", "compositions", "matched", "searches")
    }
    results = client.get(f"{place}/results?limit=1000").json()
    assert results.pop("id") == job["id"]
    return totals, results


def test_killing_one_of_two_workers_changes_no_result(
    make_backend, empty_postgres, oxides_file, start_worker, tmp_path
):
    backends = [make_backend(), make_backend(url=empty_postgres)]
    for backend in backends:
        import_references(backend, oxides_file)
    port = free_port()
    settings = {"broker_url": f"redis://127.0.0.1:{port}/0", "database_url": empty_postgres}
    database = sa.create_engine(empty_postgres, poolclass=sa.NullPool)

    def claimed():
        with database.connect() as connection:
            return set(
                connection.scalars(sa.select(job_tasks.c.position).where(job_tasks.c.attempts > 0))
            )

    with (
        redis_server(port),
        TestClient(create_app(backends[1], broker=Broker(settings["broker_url"]))) as client,
    ):
        victim, survivor = start_worker(**settings), start_worker(**settings)
        wait_until(lambda: (tmp_path / "workers.log").read_text().count("Waiting for jobs") == 2)
        place = client.post("/jobs/screen", json=CAMPAIGN).headers["location"]
        while True:
            # Frozen first, to be sure that it dies with a system in hand.
            victim.send_signal(signal.SIGSTOP)
            if len(claimed()) == 2:
                break
            victim.send_signal(signal.SIGCONT)
            assert client.get(place).json()["ended_at"] is None
            time.sleep(0.05)
        victim.kill()

        with TestClient(create_app(backends[0])) as alone:
            undisturbed = outcome(
                alone, alone.post("/jobs/screen", json=CAMPAIGN).headers["location"]
            )
        assert undisturbed[0]["status"] == "finished"
        assert len(undisturbed[1]["candidates"]) == 300
        assert outcome(client, place) == undisturbed
        survivor.terminate()
        assert survivor.wait(60) == 0


def test_jobs_outlast_a_broker_that_is_down_or_forgets(
    backend, tmp_path, start_worker, monkeypatch
):
    monkeypatch.setattr("hullcast.jobs.runner._RETRY_SECONDS", 0.1)
    port = free_port()
    url = f"redis://127.0.0.1:{port}/0"
    with TestClient(create_app(backend, broker=Broker(url))) as client:
        place = client.post(
            "/jobs/screen",
            json={"elements": ["halogens", "Na"], "max_subscript": 8, "structures": 0},
        ).headers["location"]
        wait_until(lambda: client.get("/health/ready").json()["jobs"]["state"] == "down")
        with redis_server(port), closing(redis.Redis(port=port)) as store:
            wait_until(lambda: store.llen("hullcast-jobs") == 4)
            assert client.get(place).json()["status"] == "queued"
            store.flushall()
            start_worker(broker_url=url, database_url=f"sqlite:///{tmp_path}/hullcast.db")
            totals, _ = outcome(client, place)
    assert totals["compositions"] == {"done": 4 * 43, "total": 4 * 43}


def test_a_worker_without_a_broker_says_so():
    run = subprocess.run([*HULLCAST, "worker"], capture_output=True, text=True)
    assert run.returncode == 1
    assert "needs HULLCAST_BROKER_URL" in run.stderr


def test_a_busy_worker_outlasts_a_restart_of_redis(backend, tmp_path, start_worker, monkeypatch):
    monkeypatch.setattr("hullcast.jobs.runner._RETRY_SECONDS", 0.1)
    port = free_port()
    url = f"redis://127.0.0.1:{port}/0"
    with TestClient(create_app(backend, broker=Broker(url))) as client:
        with redis_server(port) as first:
            worker = start_worker(broker_url=url, database_url=f"sqlite:///{tmp_path}/hullcast.db")
            place = client.post("/jobs/screen", json=CAMPAIGN).headers["location"]
            wait_until(lambda: client.get(place).json()["systems"]["done"], seconds=120)
            worker.send_signal(signal.SIGSTOP)
            first.kill()
        with redis_server(port):
            worker.send_signal(signal.SIGCONT)
            assert outcome(client, place)[0]["status"] == "finished"
            worker.terminate()
            assert worker.wait(60) == 0


def test_a_cache_that_has_filled_redis_gives_way_to_the_broker(make_backend, monkeypatch):
    monkeypatch.setattr("hullcast.jobs.runner._RETRY_SECONDS", 0.1)
    port = free_port()
    url = f"redis://127.0.0.1:{port}"
    with redis_server(port), closing(redis.Redis(port=port)) as store:
        store.set("another program's", "stays")
        store.mset({f"hullcast:0.1.0:{number:064x}": bytes(2000) for number in range(5000)})
        store.config_set("maxmemory", "8mb")
        backend = make_backend(RedisCache(f"{url}/0"))
        with TestClient(create_app(backend, broker=Broker(f"{url}/1"))) as client:
            client.post("/jobs/screen", json={"elements": ["Na", "Cl"]})
            with closing(redis.Redis(port=port, db=1)) as queues:
                wait_until(lambda: queues.llen("hullcast-jobs"))
        assert store.get("another program's") == b"stays"


def test_a_brokers_certificate_is_verified(backend, tmp_path):
    port, certificate, key = free_port(), tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [require_program("openssl"), *make.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    secure = f"--port 0 --tls-port {port} --tls-auth-clients no --tls-cert-file".split()
    with redis_server(port, *secure, certificate, "--tls-key-file", key):
        url = f"rediss://127.0.0.1:{port}/0"
        with pytest.raises(SetupError, match="certificate"):
            Broker(url).feed(backend)
        Broker(f"{url}?ssl_ca_certs={certificate}").feed(backend)
