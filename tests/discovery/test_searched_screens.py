"""Screens and campaigns whose best candidates get a structure search."""

import io
import json
import zipfile
from threading import Event

import httpx2
import pytest

import hullcast
from hullcast.io.requests import CampaignRequest
from hullcast.jobs import campaigns, tasks
from hullcast.jobs.handle import Campaign
from hullcast.jobs.places import Local
from hullcast.prediction.results import sortable_chance
from hullcast.storage import jobs as stored_jobs
from hullcast.storage.imports import import_references

VASP = ("POSCAR", "INCAR", "KPOINTS", "POTCAR.spec")
SMALL = {"max_subscript": 4, "structures": 2, "limit": 100}


def screen(client, **options):
    return client.post("/screen", json={"system": "Mn-Ni-O"} | SMALL | options).json()


def test_rank_and_chance_follow_what_the_searches_found(oxides_client):
    result = screen(oxides_client)
    candidates = result["candidates"]
    chances = [sortable_chance(candidate["probability_stable"]) for candidate in candidates]
    assert chances == sorted(chances, reverse=True)
    searched = [candidate for candidate in candidates if candidate["searched"]]
    assert 2 <= len(searched) == result["searched"] <= 6
    best_new = [candidate for candidate in candidates if not candidate["in_references"]][:2]
    assert result["searched"] == 6 or all(candidate["searched"] for candidate in best_new)
    for candidate in searched:
        structure = candidate["structure"]
        assert not candidate["in_references"]
        for name in ("hull_distance", "probability_stable", "verdict") if structure else ():
            assert candidate[name] == structure[name]
    assert any(candidate["structure"] for candidate in searched)
    assert all(c["structure"] is None for c in candidates if not c["searched"])


def test_limits_apply_after_the_searches(oxides_client):
    everything = screen(oxides_client)["candidates"]
    limit = next(c["hull_distance"] for c in everything if c["searched"])
    result = screen(oxides_client, max_hull_distance=limit)
    assert result["candidates"] == [c for c in everything if c["hull_distance"] <= limit]
    assert result["matched"] == len(result["candidates"])


def test_implausible_formulas_get_no_confidence(public_client):
    formulas = ["Na6Ti2S7O", "Na5ScPO7", "LiPSCl8", "LiPS8Cl", "Li7ZnO5"]
    answers = public_client.post("/predict/ehull/batch", json={"materials": formulas}).json()
    assert sum(answer["probability_stable"] or 0 for answer in answers["results"]) / 5 < 0.3


@pytest.mark.parametrize("options", [{}, {"min_probability": 0.2, "limit": 3}])
def test_a_campaign_of_one_system_equals_its_screen_though_workers_die(
    make_backend, database_url, oxides_file, monkeypatch, options
):
    backend = make_backend(url=database_url)
    import_references(backend, oxides_file)
    monkeypatch.setattr(stored_jobs, "CLAIM_SECONDS", -1)
    job = campaigns.submit(backend, CampaignRequest(elements=["Mn", "Ni", "O"], **SMALL | options))
    progress = []
    while unclaimed := backend.jobs.unclaimed(1):
        backend.jobs.claim(*unclaimed)  # by a worker that is never heard of again
        tasks.run_task(backend, *unclaimed, Event())
        progress.append(campaigns.find(backend, job.id).progress)

    expected = hullcast.Predictor(references=oxides_file).screen("Mn-Ni-O", **SMALL | options)
    job = campaigns.find(backend, job.id)
    assert (job.status, job.matched, job.searches.done) == (
        "finished",
        expected.matched,
        expected.searched,
    )
    assert progress == sorted(set(progress))
    assert list(Campaign(Local(backend), job.id).candidates) == expected.candidates


def test_a_screen_downloads_with_a_folder_for_each_structure(oxides_client):
    reply = oxides_client.post("/screen?format=zip", json={"system": "Mn-Ni-O"} | SMALL)
    found = [c["formula"] for c in screen(oxides_client)["candidates"] if c["structure"]]
    expected = {f"{name}/{file}" for name in found for file in (*VASP, f"{name}.cif")}
    assert set(zipfile.ZipFile(io.BytesIO(reply.content)).namelist()) == {"Mn-Ni-O.csv", *expected}


@pytest.mark.parametrize("is_remote", [False, True])
def test_campaigns_from_the_command_line(run, request, tmp_path, is_remote):
    where = ["--url", request.getfixturevalue("server")[0]] if is_remote else []
    options = ["K,Rb", "Br", "--max-subscript", 2, "--structures", 1, *where]
    job_id = run("campaign", "run", *options, "--detach").stdout.strip()
    found = json.loads(run("campaign", "results", job_id, "--json", "--out", "out", *where).stdout)
    assert (found["status"], found["total"]) == ("finished", 6)
    assert (tmp_path / "out" / found["candidates"][0]["formula"] / "POSCAR").is_file()
    assert f"{job_id}  finished" in run("campaign", "list", *where).stdout
    run("campaign", "delete", job_id, *where)
    with pytest.raises(hullcast.InputError, match="no job"):
        run("campaign", "cancel", job_id, *where)


def test_a_campaign_on_a_server_from_python(server):
    campaign = hullcast.campaign(["Na", ["F", "Cl"]], max_subscript=2, structures=0, url=server[0])
    assert set(campaign.to_dataframe().formula[:2]) == {"NaF", "NaCl"}
    archive = zipfile.ZipFile(
        io.BytesIO(httpx2.get(f"{server[0]}/jobs/{campaign.id}/results?format=zip").content)
    )
    assert archive.namelist() == [f"campaign-{campaign.id[:8]}.csv"]
    with pytest.raises(hullcast.InputError, match="Did you mean Na"):
        hullcast.campaign(["na", "F"], url=server[0])
