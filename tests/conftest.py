import os
import subprocess
from contextlib import ExitStack, closing

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from hypothesis import settings

from hullcast.api.application import create_app
from hullcast.inference.registry import Registry
from hullcast.services.engine import Engine
from hullcast.services.references import import_references
from hullcast.storage.cache import MemoryCache
from hullcast.storage.database import Database
from support.environment import ROOT, shared
from support.servers import HULLCAST, free_port, running

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_settings(tmp_path_factory):
    """No test touches the user's database or Redis."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HULLCAST_REDIS_URL", raising=False)
        patch.delenv("HULLCAST_DEVICE", raising=False)
        patch.setenv("HULLCAST_DATABASE_URL", f"sqlite:///{tmp_path_factory.mktemp('db')}/none.db")
        yield


@pytest.fixture(scope="session")
def models():
    return Registry()


@pytest.fixture
def make_engine(models, tmp_path):
    with ExitStack() as stack:

        def make(cache=None, url=f"sqlite:///{tmp_path}/hullcast.db", models=models):
            engine = Engine(models, cache or MemoryCache(), Database(url))
            return stack.enter_context(closing(engine))

        yield make


@pytest.fixture
def engine(make_engine):
    return make_engine()


@pytest.fixture
def client(engine):
    with TestClient(create_app(engine)) as client:
        yield client


@pytest.fixture(scope="session")
def oxides_file():
    return ROOT / "tests/data/manganese_nickel_oxides.csv"


@pytest.fixture
def oxides_client(engine, client, oxides_file):
    import_references(engine, oxides_file, name="oxides")
    return client


@pytest.fixture(scope="session")
def public_file():
    return shared("data/MP_stable_formula_20220807.csv")


@pytest.fixture(scope="session")
def public_client(models, public_file, tmp_path_factory):
    """With the Materials Project's stable phases as references."""
    database = Database(f"sqlite:///{tmp_path_factory.mktemp('public')}/hullcast.db")
    engine = Engine(models, MemoryCache(), database)
    import_references(engine, public_file)
    with TestClient(create_app(engine)) as client:
        yield client


@pytest.fixture(scope="session")
def phases():
    return pd.read_parquet(shared("data/mp-phases.parquet"))


@pytest.fixture(scope="session")
def server(tmp_path_factory, oxides_file):
    """The URL and the log of `hullcast serve`, with a few references."""
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    env = os.environ | {"HULLCAST_DATABASE_URL": f"sqlite:///{folder}/hullcast.db"}
    subprocess.run([*HULLCAST, "references", "import", oxides_file], env=env, check=True)
    command = [*HULLCAST, "serve", "--port", str(port)]
    with (folder / "log").open("w") as log, running(command, port, env=env, stdout=log, stderr=log):
        yield f"http://127.0.0.1:{port}", folder / "log"
