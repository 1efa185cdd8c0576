"""Who may reach a service."""

import pytest
from fastapi.testclient import TestClient

from hullcast.server.application import create_app
from hullcast.storage.imports import import_references


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8000"}, 200),
        ({"host": "127.0.0.1:8000", "origin": "http://127.0.0.1:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "api:8000"}, 200),
        ({"host": "192.0.2.7:8000"}, 200),
        ({"host": "Lab.example", "origin": "https://lab.example"}, 200),
        ({"host": "127.0.0.1:8000", "origin": "https://lab.example"}, 200),
        ({"host": "api", "origin": "https://proxy.example", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "foreign.example", "origin": "http://foreign.example"}, 403),
        ({"host": "foreign.example", "sec-fetch-site": "same-origin"}, 403),
        ({"host": "localhost.foreign.example"}, 403),
        ({"host": "localhost:8000", "origin": "http://foreign.example"}, 403),
        ({"host": "localhost:8000", "origin": "http://localhost:3000"}, 403),
        ({"host": "localhost:8000", "origin": "null"}, 403),
        ({"host": "["}, 403),
    ],
)
def test_without_a_key_foreign_pages_are_refused(backend, headers, status):
    with TestClient(create_app(backend, allowed_hosts=["", " lab.example"])) as client:
        reply = client.post(
            "/predict/ehull/files", files={"files": ("a.csv", "MgO")}, headers=headers
        )
        assert reply.status_code == client.get("/jobs", headers=headers).status_code == status
        assert status == 200 or "HULLCAST_ALLOWED_HOSTS" in reply.json()["detail"]


def test_a_key_opens_any_host_and_alone_shows_the_sets(backend, oxides_file):
    import_references(backend, oxides_file, name="secret project")
    headers = {"host": "lab.example", "x-api-key": "sesame"}
    with TestClient(create_app(backend, api_key="sesame")) as client:
        assert "secret" not in client.get("/health/ready").text
        assert "secret project" in client.get("/health/ready", headers=headers).text
        assert client.get("/jobs", headers=headers).is_success
