import asyncio
import gzip
import socket

import pytest

from hullcast.core.limits import REQUEST_BYTES
from hullcast.server.application import create_app
from support.structures import ROCK_SALT, cif

BATCH, FILES = "/predict/formation-energy/batch", "/predict/formation-energy/files"
# 1,920 atoms from ten lines.
LARGE = cif(
    "60", [f"C 0.{11 + i} 0.{37 + 2 * i}3 0.0{13 + 5 * i}" for i in range(10)], symbol="Fm-3m"
)


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        (BATCH, {"json": {"materials": [{"formula": "H"}] * 10_001}}, "10,001 materials"),
        (BATCH, {"json": {"materials": [{}] * 600_000}}, "10,000 materials"),
        (BATCH, {"json": {"materials": [{"cif": LARGE}] * 261}}, "limit is 500,000"),
        (BATCH, {"json": {"materials": [1] * 200_000}}, "10,000 materials"),
        ("/predict/ehull", {"json": dict.fromkeys(map(str, range(400_000)))}, "10,000 materials"),
        (
            FILES,
            {"files": {"files": ("a.gz", gzip.compress(bytes(REQUEST_BYTES + 1), 1))}},
            "unpacked",
        ),
        (FILES, {"files": {"files": ("a.csv", "formula\n" + "H\n" * 10_001)}}, "10,001 materials"),
        (FILES, {"files": [("files", ("a.csv", "H"))] * 10_001}, "10,001 materials"),
        ("/predict/ehull", {"json": {"cif": ROCK_SALT + "#" * 2**21}}, "limit is 2,097,152"),
        (
            "/screen",
            {"json": {"system": "Li-Fe-Mn-P-O-F", "max_subscript": 8}},
            "257,983 compositions",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_past_a_limit_gives_413_with_the_count(client, route, body, cause):
    reply = client.post(route, **body)
    assert (reply.status_code, reply.json()["code"]) == (413, "too_large")
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize("model", ["potential", "structure", "hybrid"])
@pytest.mark.parametrize("cell", ["300", "300 300 300 60 60 60", "1.1 300 300 90 90 90"])
def test_the_largest_cells_are_answered(client, cell, model):
    text = cif(cell, ["Si 0 0 0", "C 0.97 0.93 0.9"])
    answer = client.post("/predict/ehull", json={"cif": text, "model": model}).json()
    assert "sparse_cell" in {warning["code"] for warning in answer["warnings"]}


def test_the_limits_themselves_are_allowed(client):
    results = client.post(BATCH, json={"materials": [{"formula": "H2O"}] * 10_000}).json()[
        "results"
    ]
    assert [result["formula"] for result in results] == ["H2O"] * 10_000


@pytest.mark.parametrize(("declared", "most_read"), [(True, 0), (False, REQUEST_BYTES + 2**20)])
@pytest.mark.parametrize(
    ("route", "media_type"),
    [(BATCH, b"application/json"), (FILES, b"multipart/form-data; boundary=b")],
)
def test_an_endless_body_is_not_read_to_its_end(backend, route, media_type, declared, most_read):
    start = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.csv"\r\n\r\n'
    headers = [(b"content-type", media_type), *[(b"content-length", b"9999999999")] * declared]
    scope = {
        "type": "http",
        "method": "POST",
        "path": route,
        "headers": headers,
        "query_string": b"",
    }
    chunks, sent = [], []

    async def receive():
        chunks.append(2**20)
        assert sum(chunks) <= 2 * REQUEST_BYTES
        body = (start if len(chunks) == 1 else b"").ljust(2**20)
        return {"type": "http.request", "body": body, "more_body": True}

    async def send(message):
        sent.append(message)

    asyncio.run(create_app(backend)(scope, receive, send))
    assert sent[0]["status"] == 413
    assert sum(chunks) <= most_read


def test_a_connection_that_never_finishes_its_headers_is_closed(server):
    address = "127.0.0.1", int(server[0].rpartition(":")[2])
    starts = b"", b"POST /relax HTTP/1.1\r\nHost: localhost\r\nX-Slow: "
    with (
        socket.create_connection(address, 120) as idle,
        socket.create_connection(address, 120) as slow,
    ):
        for connection, start in zip((idle, slow), starts, strict=True):
            connection.sendall(start)
        assert (idle.recv(1), slow.recv(1)) == (b"", b"")


def test_running_out_of_memory_is_a_503_that_says_so(client, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("Failed to allocate memory for requested buffer of size 9663676416")

    monkeypatch.setattr("onnxruntime.InferenceSession.run", fail)
    reply = client.post("/relax", json={"cif": ROCK_SALT})
    assert (reply.status_code, reply.json()["code"]) == (503, "out_of_memory")
