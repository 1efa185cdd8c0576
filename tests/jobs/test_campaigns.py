"""Campaigns over HTTP, run by the service itself."""

import csv
import io
import time
from threading import Event

import pytest
from fastapi.testclient import TestClient

from hullcast.io.requests import CampaignRequest
from hullcast.jobs import campaigns, tasks
from hullcast.jobs.campaign_systems import campaign_systems
from hullcast.server.application import create_app
from hullcast.storage import jobs as stored_jobs
from hullcast.storage.imports import import_references
from support.servers import free_port, wait_until

SMALL = {
    "elements": [["Mn", "Ni", "Fe"], ["Mn", "Ni"], "O"],
    "max_subscript": 4,
    "limit": 25,
    "structures": 0,
}
VAST = {"elements": ["alkali metals", "3d metals", "P, Si, S", "O"]}


def finished(client, campaign):
    place = client.post("/jobs/screen", json=campaign).headers["location"]
    wait_until(lambda: client.get(place).json()["ended_at"])
    return place


def submit(backend, **fields):
    job = campaigns.submit(backend, CampaignRequest(**{"structures": 0} | fields))
    return job.id, backend.jobs.unclaimed(100)


@pytest.mark.parametrize("options", [{}, {"in_references": False, "include_subsystems": True}])
def test_a_campaign_gives_the_best_of_its_systems_screens(
    make_backend, database_url, oxides_file, options
):
    backend = make_backend(url=database_url)
    import_references(backend, oxides_file)
    with TestClient(create_app(backend)) as client:
        place = finished(client, SMALL | options)
        everything = {}
        for system in ("Mn-Ni-O", "Mn-Fe-O", "Fe-Ni-O"):
            screen = {
                "system": system,
                "max_subscript": 4,
                "limit": 1000,
                "structures": 0,
            } | options
            everything |= {
                c["formula"]: c for c in client.post("/screen", json=screen).json()["candidates"]
            }
        best = sorted(
            everything.values(), key=lambda c: (-(c["probability_stable"] or 0), c["hull_distance"])
        )[:25]

        job = client.get(place).json()
        assert (job["status"], job["progress"], job["matched"]) == ("finished", 1, len(everything))
        pages = [client.get(f"{place}/results?offset={n}&limit=10").json() for n in (0, 10, 20)]
        kept = [candidate for page in pages for candidate in page["candidates"]]
        assert [page["total"] for page in pages] == [25] * 3
        assert {c["formula"]: c["probability_stable"] for c in kept} == pytest.approx(
            {c["formula"]: c["probability_stable"] for c in best}, abs=1e-4
        )
        table = csv.DictReader(io.StringIO(client.get(f"{place}/results?format=csv").text))
        assert [row["formula"] for row in table] == [c["formula"] for c in kept]


def test_a_cancelled_job_stops_keeps_its_results_and_can_then_be_deleted(client):
    place = client.post("/jobs/screen", json=VAST).headers["location"]
    wait_until(lambda: client.get(place).json()["systems"]["done"])
    assert client.delete(place).json()["code"] == "job_unfinished"
    cancelled = client.post(f"{place}/cancel").json()
    assert cancelled["status"] == "cancelled"
    assert 0 < cancelled["progress"] < 1

    finished(client, SMALL)
    assert client.get("/jobs").json()["jobs"][1] == cancelled
    assert client.get(f"{place}/results").json()["total"] == 1000
    assert client.delete(place).status_code == 204
    assert client.get(place).status_code == client.get(f"{place}/results").status_code == 404


def test_cancelling_a_finished_job_changes_nothing(client):
    place = finished(client, SMALL)
    assert client.get(place).json() == client.post(f"{place}/cancel").json()


def test_a_job_resumes_after_a_restart(make_backend):
    campaign = {"elements": ["Li", "3d metals", "O"], "max_subscript": 9, "structures": 0}
    with TestClient(create_app(make_backend())) as client:
        place = client.post("/jobs/screen", json=campaign).headers["location"]
        wait_until(lambda: client.get(place).json()["systems"]["done"])
    backend = make_backend()
    (stopped,) = campaigns.newest(backend, 0, 1).jobs
    assert len(backend.jobs.unclaimed(100)) == 10 - stopped.systems.done > 0
    with TestClient(create_app(backend)) as client:
        undisturbed = finished(client, campaign)
        assert (
            client.get(f"{place}/results?format=csv").text
            == client.get(f"{undisturbed}/results?format=csv").text
        )


def test_a_claim_holds_until_it_lapses_and_a_system_counts_once(
    make_backend, database_url, monkeypatch
):
    backend = make_backend(url=database_url)
    job_id, (task, other) = submit(backend, elements=[["Mg", "Ca"], "O"])
    assert backend.jobs.claim(task)
    assert backend.jobs.claim(task) is None
    assert backend.jobs.unclaimed(10) == [other]

    later = time.time() + stored_jobs.CLAIM_SECONDS + 1
    monkeypatch.setattr(stored_jobs.time, "time", lambda: later)
    assert tasks.run_task(backend, task, Event())
    before = campaigns.find(backend, job_id), campaigns.results(backend, job_id, 0, 100)
    assert not backend.jobs.renew(task)
    backend.jobs.finish(
        task, stored_jobs.campaign_store(task, backend.references.load(), 43, 43, [])
    )
    assert (campaigns.find(backend, job_id), campaigns.results(backend, job_id, 0, 100)) == before


def test_a_system_that_keeps_killing_workers_fails_the_job(backend, monkeypatch):
    monkeypatch.setattr(stored_jobs, "CLAIM_SECONDS", -1)
    job_id, (task,) = submit(backend, elements=["Mg", "O"])
    for _ in range(10):
        backend.jobs.claim(task)
    tasks.run_task(backend, task, Event())
    assert "10 workers died on Mg-O" in campaigns.find(backend, job_id).error


def test_a_worker_with_another_model_fails_the_job(backend, monkeypatch):
    job_id, (task,) = submit(backend, elements=["Mg", "O"])
    model = backend.models["composition"]
    monkeypatch.setattr(model, "card", model.card.model_copy(update={"sha256": "0" * 64}))
    tasks.run_task(backend, task, Event())
    job = campaigns.find(backend, job_id)
    assert (job.status, job.matched) == ("failed", 0)
    assert "the same models" in job.error


@pytest.mark.parametrize(
    ("elements", "systems", "left_out"),
    [
        (["Li", "any 3d metal", "P, Si or S", "O"], 30, []),
        (["Li", "3d", ["P", "Si", "S"], ["O"]], 30, []),
        (["3d transition metals", "3D-metals", "O"], 45, []),
        (["Lanthanide", "F Cl"], 28, ["Yb"]),
        (["alkaline-earth", ["halogens", "O", "F"]], 25, []),
    ],
)
def test_choices_give_each_system_once(models, elements, systems, left_out):
    plan = campaign_systems(models, CampaignRequest(elements=elements))
    assert (len(plan.systems), len(set(plan.systems)), plan.left_out) == (
        systems,
        systems,
        left_out,
    )


@pytest.mark.parametrize(
    ("campaign", "status", "message"),
    [
        ({"elements": ["Li"]}, 422, "2 to 6 choices"),
        ({"elements": ["Li", "CO"]}, 422, "Did you mean Co"),
        ({"elements": ["Li", "metals"]}, 422, "The groups are"),
        ({"elements": ["Li", []]}, 422, "empty"),
        ({"elements": ["Li", "Li"]}, 422, "no system"),
        ({"elements": ["Yb", "O"]}, 422, "training data for Yb"),
        ({"elements": ["Li", "O"], "max_atoms": 1}, 422, "Raise max_atoms"),
        ({"element": ["Li", "O"]}, 422, "Did you mean elements"),
        ({"elements": ["transition metals"] * 4}, 413, "combinations"),
        ({"elements": ["3d", "4d", "5d", "halogens", "O", "Li"]}, 413, "200,000,000"),
        ({"elements": ["Li", "Fe", "O"], "max_subscript": 100}, 413, "Lower max_subscript"),
    ],
)
def test_a_bad_campaign_is_refused_with_its_cause(client, campaign, status, message):
    reply = client.post("/jobs/screen", json=campaign)
    assert reply.status_code == status
    assert message in reply.json()["detail"]
    assert client.get("/jobs").json() == {"jobs": []}


def test_too_many_unfinished_jobs_give_503(client, monkeypatch):
    monkeypatch.setattr(campaigns, "UNFINISHED_JOBS", 1)
    assert client.post("/jobs/screen", json=VAST).status_code == 202
    reply = client.post("/jobs/screen", json=VAST)
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "60")


def test_without_the_database_jobs_give_503_and_no_address(make_backend):
    backend = make_backend(url=f"postgresql://me:secret@127.0.0.1:{free_port()}/db")
    with TestClient(create_app(backend)) as client:
        reply = client.post("/jobs/screen", json=SMALL)
        assert (reply.status_code, reply.json()["code"]) == (503, "database_unavailable")
        assert "127.0.0.1" not in reply.text
        wait_until(lambda: client.get("/health/ready").json()["jobs"]["state"] == "down")
