import shutil
import subprocess
from contextlib import ExitStack, closing

import pandas as pd
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient
from hypothesis import settings
from typer.testing import CliRunner

from hullcast import Predictor
from hullcast.cli.main import app
from hullcast.models.registry import Registry
from hullcast.server.application import create_app
from hullcast.settings import Settings
from hullcast.storage.backend import Backend
from hullcast.storage.cache import MemoryCache
from hullcast.storage.database import Database
from hullcast.storage.imports import import_references
from support.environment import ROOT, shared
from support.servers import HULLCAST, environment, hullcast_server, postgres_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

PUBLIC_LISTS = ("data/computed-phases.json.gz", "data/measured-gibbs.json.gz")
SLOW_FILES = {"test_manual", "test_server", "test_accuracy", "test_training", "test_potential"}


def pytest_collection_modifyitems(items):
    """A file runs on one core, so a slow one that came last would leave the others idle."""
    items.sort(key=lambda item: item.path.stem not in SLOW_FILES)


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """No test touches the user's database, weights or Redis."""
    with pytest.MonkeyPatch.context() as patch:
        for name in Settings.model_fields:
            patch.delenv(f"HULLCAST_{name.upper()}", raising=False)
        patch.setenv("HULLCAST_DATA_DIR", str(tmp_path_factory.mktemp("empty")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def models():
    return Registry()


@pytest.fixture(scope="session")
def weights_file():
    return shared("data/nequix-oam-1.nqx")


@pytest.fixture(scope="session")
def nequix_models(weights_file):
    return Registry(data_dir=weights_file.parent)


@pytest.fixture(params=["potential", "nequix-oam"])
def potential(request):
    is_embedded = request.param == "potential"
    return request.getfixturevalue("models" if is_embedded else "nequix_models")[request.param]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs `hullcast` in an empty folder, with a database of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HULLCAST_DATABASE_URL", f"sqlite:///{tmp_path}/.hullcast.db")
    return lambda *arguments: CliRunner().invoke(
        app, [*map(str, arguments)], catch_exceptions=False
    )


@pytest.fixture
def make_backend(models, tmp_path):
    with ExitStack() as stack:

        def make(cache=None, url=f"sqlite:///{tmp_path}/hullcast.db", models=models):
            backend = Backend(models, cache or MemoryCache(), Database(url))
            return stack.enter_context(closing(backend))

        yield make


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as url:
        yield url


@pytest.fixture
def empty_postgres(postgres):
    with sa.create_engine(postgres, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/new/folder/hullcast.db"
    return request.getfixturevalue("empty_postgres")


@pytest.fixture
def backend(make_backend):
    return make_backend()


@pytest.fixture
def client(backend):
    with TestClient(create_app(backend)) as client:
        yield client


@pytest.fixture(scope="session")
def oxides_file():
    return ROOT / "tests/data/manganese_nickel_oxides.csv"


@pytest.fixture
def oxides_client(backend, client, oxides_file):
    import_references(backend, oxides_file, name="oxides")
    return client


@pytest.fixture(scope="session")
def public_file():
    return shared("data/MP_stable_formula_20220807.csv")


@pytest.fixture(scope="session")
def public_client(models, public_file, tmp_path_factory):
    """With the Materials Project's stable phases as references."""
    database = Database(f"sqlite:///{tmp_path_factory.mktemp('public')}/hullcast.db")
    backend = Backend(models, MemoryCache(), database)
    import_references(backend, public_file)
    with TestClient(create_app(backend)) as client:
        yield client


@pytest.fixture(scope="session")
def fetched_database(models, public_file, tmp_path_factory):
    """The file that `hullcast references fetch` leaves, with all three public files."""
    path = tmp_path_factory.mktemp("fetched") / "hullcast.db"
    with closing(Backend(models, MemoryCache(), Database(f"sqlite:///{path}"))) as backend:
        for file in (public_file, *map(shared, PUBLIC_LISTS)):
            import_references(backend, file)
    return path


@pytest.fixture(scope="session")
def fetched_backend(models, fetched_database, tmp_path_factory):
    path = shutil.copy(fetched_database, tmp_path_factory.mktemp("served"))
    return Backend(models, MemoryCache(), Database(f"sqlite:///{path}"))


@pytest.fixture(scope="session")
def fetched_client(fetched_backend):
    with TestClient(create_app(fetched_backend)) as client:
        yield client


@pytest.fixture(scope="session")
def fetched(fetched_backend):
    """A predictor with the public files, and no cache."""
    predictor = Predictor()
    predictor.references = fetched_backend.references.load()
    return predictor


@pytest.fixture(scope="session")
def public_predictor(public_file, weights_file):
    """With the same references, and with Nequix installed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HULLCAST_DATA_DIR", str(weights_file.parent))
        return Predictor(references=public_file)


@pytest.fixture(scope="session")
def phases():
    return pd.read_parquet(shared("data/mp-phases.parquet"))


@pytest.fixture(scope="session")
def server(tmp_path_factory, oxides_file):
    """The URL and the log of `hullcast serve`, with a few references."""
    folder = tmp_path_factory.mktemp("server")
    settings = {"database_url": f"sqlite:///{folder}/hullcast.db"}
    command = [*HULLCAST, "references", "import", oxides_file]
    subprocess.run(command, env=environment(settings), check=True)
    with hullcast_server(folder / "log", **settings) as (url, _):
        yield url, folder / "log"
