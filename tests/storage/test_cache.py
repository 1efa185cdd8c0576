import json
import shutil
import signal

import pytest
import redis

from hullcast.models.registry import SHIPPED_MODELS, Registry
from hullcast.services.answers import only
from hullcast.services.entries import material_entries
from hullcast.services.predict import predict_formation_energies
from hullcast.services.requests import MaterialRequest
from hullcast.storage.cache import MemoryCache
from hullcast.storage.redis_cache import RedisCache
from support.servers import free_port, redis_server, wait_until


def predict(engine, material):
    return only(predict_formation_energies(engine, material_entries([material], MaterialRequest)))


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def process(port):
    with redis_server(port) as process:
        yield process


@pytest.fixture
def store(port):
    with redis.Redis("127.0.0.1", port) as store:
        yield store


@pytest.fixture
def cached_engine(make_engine, port):
    return make_engine(RedisCache(f"redis://127.0.0.1:{port}"))


def test_the_memory_cache_is_bounded():
    cache = MemoryCache(capacity_bytes=100)
    cache.set_many({str(n): b"x" * 40 for n in range(3)})
    assert cache.get_many(["0", "1", "2"]) == [None, b"x" * 40, b"x" * 40]


def test_spellings_of_a_formula_share_an_entry_but_not_their_warnings(
    process, store, cached_engine
):
    assert predict(cached_engine, "α-Fe2O3").warnings[0].code == "label_ignored"
    (key,) = store.keys()
    assert store.ttl(key) > 0
    store.set(key, json.dumps(json.loads(store.get(key)) | {"formation_energy_per_atom": 9}))
    answer = predict(cached_engine, "O6Fe4")
    assert (answer.formation_energy_per_atom, answer.warnings) == (9, [])
    assert predict(cached_engine, "FeO1.5").formula == "FeO1.5"
    assert store.keys() == [key]


def test_different_questions_do_not(process, store, cached_engine):
    for extra in ({}, {"space_group": 167}, {"point_group": "-3m"}, {"model": "dnn-formula"}):
        predict(cached_engine, {"formula": "Fe2O3"} | extra)
    assert store.dbsize() == 4


def test_a_new_model_never_reads_an_old_ones_entry(
    process, store, cached_engine, make_engine, tmp_path
):
    old = predict(cached_engine, {"formula": "MgO", "model": "dnn-formula"})
    shutil.copytree(SHIPPED_MODELS / "cnn-magpie", tmp_path / "models/dnn-formula")
    shutil.copytree(SHIPPED_MODELS / "composition", tmp_path / "models/composition")
    card = tmp_path / "models/dnn-formula/card.json"
    card.write_text(card.read_text().replace("cnn-magpie", "dnn-formula"))
    renewed = make_engine(cached_engine.cache, models=Registry(tmp_path / "models", "cpu"))
    new = predict(renewed, {"formula": "MgO", "model": "dnn-formula"})
    assert (new.model.name, store.dbsize()) == (old.model.name, 2)
    assert new.model.version != old.model.version


def test_a_damaged_entry_is_computed_again(process, store, cached_engine):
    expected = predict(cached_engine, "MgO")
    store.set(store.keys()[0], b"\xff{")
    assert predict(cached_engine, "MgO") == expected


def test_caching_starts_when_redis_does(port, store, cached_engine):
    assert predict(cached_engine, "MgO").formula == "MgO"
    assert not cached_engine.cache.is_up()
    with redis_server(port):
        wait_until(cached_engine.cache.is_up)
        predict(cached_engine, "MgO")
        assert store.dbsize() == 1


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs POSIX signals")
def test_a_hanging_redis_is_waited_for_once(process, store, cached_engine):
    assert cached_engine.cache.is_up()
    store.config_resetstat()
    process.send_signal(signal.SIGSTOP)
    try:
        assert [predict(cached_engine, f"MgO{n}").composition["Mg"] for n in (1, 3, 4)] == [
            0.5,
            0.25,
            0.2,
        ]
    finally:
        process.send_signal(signal.SIGCONT)
    assert store.info("commandstats")["cmdstat_mget"]["calls"] == 1
    assert store.info("stats")["total_connections_received"] <= 2
    wait_until(cached_engine.cache.is_up)
    predict(cached_engine, "CaO")
    assert store.dbsize() == 1
