"""Clients that leave or stall, on real sockets."""

import json
import socket
from contextlib import ExitStack, contextmanager
from threading import Event, Thread

import httpx2
import pytest
import uvicorn

from hullcast.core.interruption import AbandonedError, checkpoint
from hullcast.server import bodies
from hullcast.server.application import create_app
from support.servers import free_port, hullcast_server, wait_until
from support.structures import ROCK_SALT

BATCH = "/predict/ehull/batch"


@pytest.fixture
def served(backend):
    """The port and the application of a server in this process, whose parts can be watched."""
    app, port = create_app(backend), free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, ws="none"))
    thread = Thread(target=server.run)
    thread.start()
    wait_until(lambda: server.started)
    yield port, app
    server.should_exit = True
    thread.join()


@contextmanager
def posting(port, route, body, declared=None):
    head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
        connection.sendall(f"{head}Content-Length: {declared or len(body)}\r\n\r\n".encode() + body)
        yield connection


@pytest.mark.parametrize(
    ("route", "body", "model", "method"),
    [
        ("/screen", {"system": "Li-Mn-Ni-Co-O-F"}, "composition", "run"),
        ("/predict/structures", {"formula": "MgO"}, "potential", "respond"),
        ("/relax", {"cif": ROCK_SALT}, "potential", "respond"),
        (BATCH, {"materials": [{"cif": ROCK_SALT}]}, "potential", "respond"),
    ],
)
def test_work_stops_when_its_client_leaves(
    served, backend, monkeypatch, route, body, model, method
):
    began, stopped = Event(), Event()

    def endless(*_):
        began.set()
        try:
            wait_until(checkpoint)
        except AbandonedError:
            stopped.set()
            raise

    monkeypatch.setattr(backend.models[model], method, endless)
    with posting(served[0], route, json.dumps(body).encode()):
        assert began.wait(60)
    assert stopped.wait(60)
    assert httpx2.get(f"http://127.0.0.1:{served[0]}/health/live").is_success


def test_unfinished_uploads_share_a_bound_and_free_it(served, monkeypatch):
    port, app = served
    monkeypatch.setattr(bodies, "_HELD_BYTES", 2**20)
    large = json.dumps({"materials": ["MgO"]}).ljust(600_000)
    url, headers = f"http://127.0.0.1:{port}{BATCH}", {"content-type": "application/json"}
    with posting(port, BATCH, b" " * 900_000, declared=10**6):
        wait_until(lambda: app.state.body_budget.held == 900_000)
        assert httpx2.post(url, content=large, headers=headers).json()["code"] == "overloaded"
        assert httpx2.post(url, json={"materials": ["MgO"]}, timeout=60).is_success
    wait_until(lambda: app.state.body_budget.held == 0)
    assert httpx2.post(url, content=large, headers=headers, timeout=60).is_success


def test_a_stalled_upload_is_refused_and_lets_the_server_exit(tmp_path):
    with ExitStack() as stack:
        url, process = stack.enter_context(hullcast_server(tmp_path / "log"))
        stalled = stack.enter_context(posting(httpx2.URL(url).port, BATCH, b"{", declared=1000))
        httpx2.get(f"{url}/health/live", timeout=60)
        process.terminate()
        assert stalled.recv(1000).startswith(b"HTTP/1.1 408")
        process.wait(60)
