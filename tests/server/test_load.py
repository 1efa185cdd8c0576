"""Sharing, overload and shutdown. Work is held back by events, so nothing here is timed."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Semaphore

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from hullcast.core.errors import UnavailableError
from hullcast.operations import screens as screen_operations
from hullcast.prediction.tasks import FormationEnergyTask
from hullcast.server import lanes
from hullcast.server.lanes import Lane, SharedLane
from support.servers import hullcast_server, wait_until
from support.structures import ROCK_SALT, p1_cif, rock_salt

ENERGY = "/predict/formation-energy"


class Gate:
    """Holds calls of a function until it is opened."""

    def __init__(self, function):
        self.function, self.calls = function, []
        self.arrivals, self.opened = Semaphore(0), Event()

    def __call__(self, *arguments):
        self.calls.append(arguments)
        self.arrivals.release()
        assert self.opened.wait(60)
        return self.function(*arguments)

    def await_call(self):
        assert self.arrivals.acquire(timeout=60)


def total(text, name, **labels):
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_a_lone_item_starts_at_once_and_later_ones_share_a_run_up_to_a_bound():
    gate = Gate(lambda items: [1 / item for item in items])
    lane = SharedLane(gate, run_size=3, places=4)

    async def scenario():
        first = asyncio.create_task(lane.run(1))
        await asyncio.to_thread(gate.await_call)
        later = [asyncio.create_task(lane.run(item)) for item in (2, 0, 4, 5, 6)]
        await asyncio.sleep(0)
        gate.opened.set()
        return await asyncio.gather(first, *later, return_exceptions=True)

    one, half, fault, quarter, fifth, refused = asyncio.run(scenario())
    assert (one, half, quarter, fifth) == (1, 0.5, 0.25, 0.2)
    assert (type(fault), type(refused)) == (ZeroDivisionError, UnavailableError)
    assert [items for (items,) in gate.calls] == [[1], [2, 0, 4], [2], [0], [4], [5]]


def test_a_wait_that_grows_long_is_refused_but_work_that_has_begun_is_not(monkeypatch):
    monkeypatch.setattr(lanes, "LONGEST_WAIT_SECONDS", 0.05)
    gate, lane = Gate(lambda: "done"), Lane(threads=1, places=5)

    async def scenario():
        first = asyncio.create_task(lane.run(gate))
        await asyncio.to_thread(gate.await_call)
        with pytest.raises(UnavailableError):
            await lane.run(gate)
        gate.opened.set()
        return await first, await lane.run(gate)

    assert asyncio.run(scenario()) == ("done", "done")
    assert len(gate.calls) == 2


def test_concurrent_requests_share_model_runs_and_each_gets_its_own_answer(
    client, backend, monkeypatch
):
    gate = Gate(backend.models.composition.run)
    monkeypatch.setattr(backend.models.composition, "run", gate)
    waiting = client.app.state.service.singles[FormationEnergyTask]._formulas._waiting
    first, *later = [f"Li{n}Fe97O3" for n in range(1, 31)] + ["Xx"]
    with ThreadPoolExecutor(31) as threads:
        replies = [threads.submit(client.post, ENERGY, json={"formula": first})]
        gate.await_call()
        replies += [threads.submit(client.post, ENERGY, json={"formula": f}) for f in later]
        try:
            wait_until(lambda: len(waiting) == len(later))
        finally:
            gate.opened.set()
    assert [reply.result().json().get("formula") for reply in replies] == [first, *later[:-1], None]
    assert len(gate.calls) == 3  # the first alone, and the rest in two halves


def test_relaxations_hold_up_no_formula_and_large_cells_no_small_one(client, backend, monkeypatch):
    potential = backend.models["potential"]
    gate = Gate(potential.respond)
    monkeypatch.setattr(
        potential,
        "respond",
        lambda batch, rows=None: (gate if batch.atom_counts.max() > 8 else gate.function)(
            batch, rows
        ),
    )
    large = {"cif": p1_cif(rock_salt() * 3)}
    calls = [("/relax", large), *[("/relax/batch", {"materials": [large]})] * 2]
    with ThreadPoolExecutor(3) as threads:
        replies = [threads.submit(client.post, route, json=body) for route, body in calls]
        try:
            for _ in calls:
                gate.await_call()
            assert client.get("/health/ready").is_success
            assert client.post(f"{ENERGY}/batch", json={"materials": ["MgO"]}).is_success
            assert client.post("/relax", json={"cif": ROCK_SALT}).is_success
        finally:
            gate.opened.set()
    assert all(reply.result().is_success for reply in replies)


def test_full_lanes_refuse_screens_and_hold_up_nothing_else(client, monkeypatch):
    gate = Gate(screen_operations.screen_system)
    monkeypatch.setattr(screen_operations, "screen_system", gate)
    with ThreadPoolExecutor(17) as threads:
        screens = [
            threads.submit(client.post, "/screen", json={"system": "Mg-O", "structures": 0})
            for _ in range(17)
        ]
        try:
            wait_until(lambda: any(reply.done() for reply in screens))
            assert client.get("/health/live").is_success
            assert client.get("/health/ready").is_success
            assert client.post(ENERGY, json={"formula": "MgO"}).is_success
            assert client.post(ENERGY, json={"cif": ROCK_SALT}).is_success
            assert client.post(f"{ENERGY}/batch", json={"materials": ["MgO"]}).is_success
        finally:
            gate.opened.set()
    (refused,) = (reply.result() for reply in screens if not reply.result().is_success)
    assert (refused.status_code, refused.json()["code"]) == (503, "overloaded")
    assert refused.headers["retry-after"] == "5"
    assert client.post("/screen", json={"system": "Mg-O", "structures": 0}).is_success


def test_two_workers_add_up_their_metrics_and_finish_their_work_on_sigterm(tmp_path):
    log = tmp_path / "log"
    with hullcast_server(log, "--workers", "2") as (url, process):
        wait_until(lambda: log.read_text().count("startup complete") == 2, seconds=120)

        def scrape():
            return httpx2.get(f"{url}/metrics").text

        # Each on a connection of its own, so that both workers get some.
        with ThreadPoolExecutor(8) as threads:
            list(
                threads.map(lambda _: httpx2.post(url + ENERGY, json={"formula": "MgO"}), range(40))
            )
            counts = {total(scrape(), "hullcast_requests_total", route=ENERGY) for _ in range(10)}
            assert counts == {40}

            runs = total(scrape(), "hullcast_model_runs_total")
            body = {"system": "Li-Fe-P-O", "max_subscript": 10, "limit": 1, "structures": 0}
            screen = threads.submit(httpx2.post, f"{url}/screen", json=body, timeout=120)
            wait_until(lambda: total(scrape(), "hullcast_model_runs_total") > runs)
            process.terminate()
            assert screen.result().json()["evaluated"] == 9279
        process.wait(60)
    assert re.search("(?s)Shutting down.*POST /screen 200", log.read_text())
