"""The key, the logs and the metrics."""

import logging

import httpx2
import pytest
from fastapi.testclient import TestClient

from hullcast.server.application import create_app
from support.structures import ROCK_SALT

OPEN = {"/health/live", "/health/ready"}


@pytest.fixture
def locked(backend):
    with TestClient(create_app(backend, api_key="sesame")) as client:
        yield client


def test_every_route_but_health_needs_the_key(locked):
    for path, operations in locked.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            reply = locked.request(method, path)
            assert reply.status_code == (200 if path in OPEN else 401), path
            assert ("security" in operation) == (path not in OPEN)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"X-API-Key": "sesame"}, 200),
        ({"Authorization": "Bearer sesame"}, 200),
        ({"X-API-Key": "sesam"}, 401),
        ({"X-API-Key": "sésame".encode()}, 401),
        ({"Authorization": "Basic sesame"}, 401),
    ],
)
def test_the_key_comes_in_either_header(locked, headers, status):
    assert locked.get("/models", headers=headers).status_code == status


def test_logs_and_metrics_name_requests_and_nothing_that_they_hold(server):
    url, log = server
    with httpx2.Client(base_url=url, timeout=60) as client:
        replies = [
            client.post(
                "/predict/ehull", json={"formula": "Tc7Ir5"}, headers={"X-Request-ID": "run-7"}
            ),
            client.post("/predict/ehull", json={"cif": ROCK_SALT.replace("Na1", "Tc7 'Ir5")}),
            client.get("/phase-diagram/Tc-Ir?max_subscript=2", headers={"X-Request-ID": "a] Tc7"}),
            client.get("/Tc7Ir5?key=Tc7"),
        ]
        written = log.read_text() + client.get("/metrics").text
    assert replies[0].headers["x-request-id"] == "run-7"
    for reply, route in zip(
        replies, ["/predict/ehull"] * 2 + ["/phase-diagram/{system:path}", "other"], strict=True
    ):
        assert (
            f"[{reply.headers['x-request-id']}] {reply.request.method} {route} {reply.status_code} "
            in written
        )
    assert "Tc" not in written


def test_a_fault_is_logged_with_its_place_but_not_its_message(client, monkeypatch, caplog):
    def fail(_, materials):
        raise ValueError(materials[0].composition.formula)

    monkeypatch.setattr("hullcast.models.networks.CompositionNetwork.estimate", fail)
    with caplog.at_level(logging.INFO):
        reply = client.post("/predict/formation-energy", json={"formula": "Tc7Ir5"})
    assert (reply.status_code, reply.json()["code"]) == (500, "internal_error")
    assert reply.headers["x-request-id"] in reply.json()["detail"]
    assert "ValueError" in caplog.text
    assert "in fail" in caplog.text
    assert "Tc7" not in caplog.text + reply.text
