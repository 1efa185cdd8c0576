import sys
from subprocess import DEVNULL

import pytest
from fastapi.testclient import TestClient

from hullcast.core.composition import Composition
from hullcast.core.errors import InputError, SetupError
from hullcast.server.application import create_app
from hullcast.services.references import fetch_references, import_references, remove_references
from hullcast.storage.database import DatabaseError
from hullcast.thermo.phases import Phase
from support.servers import free_port, running


@pytest.fixture
def write(tmp_path):
    def write(rows, name="lab.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("formula,formation_energy_per_atom\n" + rows.replace(" ", "\n"))
        return path

    return write


def summary(engine):
    return {stored.name: stored.phases for stored in engine.references.sets()}


def test_a_running_service_follows_imports_and_removals(
    make_engine, database_url, oxides_file, write
):
    admin = make_engine(url=database_url)
    with TestClient(create_app(make_engine(url=database_url))) as client:

        def ask():
            body = {"formula": "Mn4O5", "formation_energy_per_atom": -2.0}
            return client.post("/predict/ehull", json=body).json()

        assert ask()["hull_method"] == "learned"
        import_references(admin, oxides_file, name="oxides")
        before = ask()
        for energy in (-2.1, -2.2):
            import_references(admin, write(f"Mn4O5,{energy}"))
            assert ask()["hull_distance"] == pytest.approx(-2.0 - energy)
        assert summary(admin) == {"lab": 1, "oxides": 8}
        remove_references(admin, "lab")
        assert ask() == before


def test_an_import_can_be_repeated(make_engine, database_url, oxides_file):
    engine = make_engine(url=database_url)
    assert import_references(engine, oxides_file) == import_references(engine, oxides_file)
    assert summary(engine) == {"manganese_nickel_oxides": 8}


def test_a_failed_write_leaves_the_old_set(make_engine, database_url, write):
    engine = make_engine(url=database_url)
    import_references(engine, write("MgO,-3.05 CaO,-3.3"))
    with pytest.raises(DatabaseError):
        engine.references.save("lab", "test", [Phase(Composition.of({8: 1}), None)])
    assert summary(engine) == {"lab": 2}


def test_reading_creates_nothing(engine, tmp_path):
    assert summary(engine) == engine.references.current().versions == {}
    assert list(tmp_path.iterdir()) == []


def test_the_service_answers_while_its_database_is_down(make_engine):
    engine = make_engine(url=f"postgresql://me:secret@127.0.0.1:{free_port()}/db")
    with TestClient(create_app(engine)) as client:
        assert (
            client.post("/predict/ehull", json={"formula": "MgO"}).json()["hull_method"]
            == "learned"
        )
        assert client.get("/health/ready").json()["references"]["state"] == "unreachable"
    with pytest.raises(DatabaseError) as error:
        engine.references.sets()
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("MgO,-3.05 mgo,-3", "Row 3: The formula 'mgo'"),
        ("MgO,-3.05 CaO,", "Row 3: It has no value"),
        ("MgO,-3.05 CaO,NaN", "Row 3: It has no value"),
        ("MgO,-601.6", "Row 2: .* kJ/mol"),
        ("Fe2O3,-6.7", "Row 2: .* total energy"),
        ("Na,-1.3", "Row 2: .* total energy"),
        ("NaCl,-3.4 KCl,-3.3 LiBr,-3.3", "Row .* total energies"),
        ("MgO,3.05 CaO,3.3 SrO,3.1", "Row .* another scale"),
        ("MnO,-2.08 Mn3O4,-2.15 MnO2,-1.91", "another energy scale"),
        ("MnO,-1.2 Mn3O4,-1.4 MnO2,-1.3", "another energy scale"),
        ("MnO,-2.4", "another energy scale"),
        ("", "no usable rows"),
    ],
)
def test_a_bad_import_names_its_cause_and_stores_nothing(engine, oxides_file, write, rows, cause):
    import_references(engine, oxides_file, name="oxides")
    with pytest.raises(InputError, match=cause):
        import_references(engine, write(rows))
    assert summary(engine) == {"oxides": 8}


def test_metastable_phases_and_unsupported_elements_are_welcome(engine, oxides_file, write):
    import_references(engine, oxides_file, name="oxides")
    import_references(engine, write("MnO,-1.97 MnO,-1.5 NiO,-1.1 MnO2,-1.8 Yb2O3,-3.4 NaN,0.9"))
    import_references(engine, write("MnO,-1.7 NiO,-0.9 MnO2,-1.6", "high.csv"), same_scale=True)
    assert summary(engine) == {"high": 3, "lab": 6, "oxides": 8}
    assert engine.references.load().entry(Composition.of({25: 1, 8: 1})).set_name == "oxides"


def test_another_file_of_the_same_name_replaces_nothing(engine, write):
    import_references(engine, write("MgO,-3.05 CaO,-3.3", "alkaline/results.csv"))
    with pytest.raises(InputError, match="another file"):
        import_references(engine, write("NaCl,-2.1", "halides/results.csv"))
    assert summary(engine) == {"results": 2}


def serving(folder, port):
    command = [sys.executable, "-m", "http.server", str(port), "--bind", "127.0.0.1"]
    return running(command, port, cwd=folder, stdout=DEVNULL, stderr=DEVNULL)


def test_fetch_leaves_out_the_corrupt_rows_as_import_does(engine, public_file):
    port = free_port()
    with serving(public_file.parent, port):
        fetched = fetch_references(engine, f"http://127.0.0.1:{port}/{public_file.name}")
    imported = import_references(engine, public_file)
    assert (fetched.notices, fetched.stored.version) == (imported.notices, imported.stored.version)
    assert "5 rows with corrupt energies" in fetched.notices[0]
    assert summary(engine) == {"materials-project": 35_458}


def test_fetch_refuses_another_file(engine, oxides_file):
    port = free_port()
    with serving(oxides_file.parent, port), pytest.raises(SetupError, match="checksum"):
        fetch_references(engine, f"http://127.0.0.1:{port}/{oxides_file.name}")
    assert summary(engine) == {}


def test_fetch_offline_points_to_import(engine):
    with pytest.raises(SetupError, match=r"offline.*hullcast references import"):
        fetch_references(engine, f"http://127.0.0.1:{free_port()}/phases.csv")
