import pytest
from fastapi.testclient import TestClient

from hullcast.core.errors import InputError, SetupError
from hullcast.models import nequix_file
from hullcast.models.registry import Registry
from hullcast.server.application import create_app
from support.servers import file_server, free_port
from support.structures import ROCK_SALT


def test_a_running_service_uses_the_weights_once_they_are_fetched(
    run, make_backend, weights_file, tmp_path, monkeypatch
):
    monkeypatch.setenv("HULLCAST_DATA_DIR", str(tmp_path / "new/data"))
    models = Registry(data_dir=tmp_path / "new/data")
    with TestClient(create_app(make_backend(models=models))) as client:

        def relax(**fields):
            return client.post("/relax", json={"cif": ROCK_SALT, **fields}).json()

        def uninstalled():
            return [m["name"] for m in client.get("/models").json()["models"] if not m["installed"]]

        assert (relax()["model"]["name"], uninstalled()) == ("potential", ["nequix-oam"])
        refusal = relax(model="nequix-oam")
        assert (refusal["status"], refusal["code"]) == (422, "model_not_installed")
        assert "hullcast models fetch" in refusal["detail"]

        with file_server(weights_file.parent) as url:
            assert run("models", "fetch", "--url", f"{url}/{weights_file.name}").exit_code == 0
        assert (relax()["model"]["name"], uninstalled()) == ("potential", [])
        assert relax(model="nequix-oam")["model"]["name"] == "nequix-oam"


def test_import_works_offline(run, weights_file, tmp_path, monkeypatch):
    monkeypatch.setenv("HULLCAST_DATA_DIR", str(tmp_path))
    assert "no" in run("models", "list").stdout.split()
    run("models", "import", weights_file)
    assert "no" not in run("models", "list").stdout.split()
    assert [file.name for file in tmp_path.iterdir()] == [nequix_file.NAME]


def test_another_file_is_never_installed(oxides_file, tmp_path):
    with file_server(oxides_file.parent) as url, pytest.raises(SetupError, match="checksum"):
        nequix_file.fetch_into(tmp_path, f"{url}/{oxides_file.name}")
    with pytest.raises(InputError, match="checksum"):
        nequix_file.import_into(tmp_path, oxides_file)
    with pytest.raises(SetupError, match=r"offline.*hullcast models import"):
        nequix_file.fetch_into(tmp_path, f"http://127.0.0.1:{free_port()}/weights")
    assert list(tmp_path.iterdir()) == []


def test_weights_that_were_damaged_since_are_not_run(tmp_path):
    (tmp_path / nequix_file.NAME).write_bytes(b"cut off")
    with pytest.raises(SetupError, match="damaged"):
        nequix_file.read_from(tmp_path)
