import pytest

import hullcast
from support.structures import POSCAR, ROCK_SALT, cif

ROUTES = ["/predict/formation-energy", "/predict/ehull"]


@pytest.mark.parametrize(
    ("material", "basis", "model", "space_group"),
    [
        ({"formula": "NaCl"}, "formula", "composition", None),
        ({"formula": "NaCl", "space_group": "Fm-3m"}, "symmetry", "composition", 225),
        ({"formula": "NaCl", "point_group": "m-3m"}, "symmetry", "composition", None),
        ({"formula": "NaCl", "crystal_system": "Cubic"}, "symmetry", "composition", None),
        ({"cif": ROCK_SALT}, "structure", "potential", 225),
        ({"cif": ROCK_SALT, "relax": False}, "structure", "potential", 225),
        ({"cif": ROCK_SALT, "model": "structure"}, "structure", "structure", 225),
        ({"cif": ROCK_SALT, "model": "hybrid"}, "structure", "hybrid", 225),
        ({"cif": ROCK_SALT, "model": "cnn-ofm"}, "structure", "cnn-ofm", 225),
        ({"cif": ROCK_SALT, "model": "dnn-space-group"}, "symmetry", "dnn-space-group", 225),
        ({"formula": "NaCl", "model": "cnn-magpie"}, "formula", "cnn-magpie", None),
        ({"formula": "NaCl", "model": "dnn-formula"}, "formula", "dnn-formula", None),
        (
            {"formula": "NaCl", "space_group": 225, "model": "dnn-point-group"},
            "symmetry",
            "dnn-point-group",
            225,
        ),
        (
            {"formula": "NaCl", "point_group": "Oh", "model": "dnn-crystal-system"},
            "symmetry",
            "dnn-crystal-system",
            None,
        ),
    ],
)
@pytest.mark.parametrize("route", ROUTES)
def test_every_model_knows_table_salt(client, route, material, basis, model, space_group):
    answer = client.post(route, json=material).json()
    assert (answer["formula"], answer["composition"]) == ("NaCl", {"Na": 0.5, "Cl": 0.5})
    assert (answer["basis"], answer["model"]["name"], answer["space_group"]) == (
        basis,
        model,
        space_group,
    )
    energy, (low, high) = answer["formation_energy_per_atom"], answer["formation_energy_interval"]
    assert low < energy < high
    assert energy == pytest.approx(-2.1, abs=0.4 if "model" in material else 0.1)


def test_an_elements_lowest_polymorph_is_at_zero(client):
    assert client.post(ROUTES[0], json={"formula": "O2"}).json()["formation_energy_per_atom"] == 0


def test_input_that_a_model_ignores_is_pointed_out(client):
    answer = client.post(
        ROUTES[0], json={"formula": "MgO", "space_group": 221, "model": "dnn-formula"}
    )
    assert [warning["code"] for warning in answer.json()["warnings"]] == ["input_ignored"]


@pytest.mark.parametrize(
    ("material", "code", "cause"),
    [
        *[
            ({"formula": f"{e}F2"}, "unsupported_element", e)
            for e in ("Yb", "He", "Ne", "Ar", "Kr", "Po", "Og")
        ],
        ({"cif": cif("4", ["Kr 0 0 0"])}, "unsupported_element", "Kr"),
        ({"formula": "MgO", "model": "hybrid"}, "unsuitable_model", "needs a CIF"),
        ({"formula": "MgO", "model": "dnn-space-group"}, "unsuitable_model", "needs a space_group"),
        (
            {"formula": "MgO", "space_group": 207, "model": "dnn-space-group"},
            "unsuitable_model",
            "207",
        ),
        (
            {"formula": "MgO", "space_group": 225, "model": "dnn-ehull"},
            "unsuitable_model",
            "/predict/ehull",
        ),
        ({"formula": "MgO", "model": "best"}, "unknown_model", "hybrid"),
        ({"formula": "mgo"}, "invalid_formula", "MgO"),
        ({"formula": "MgO", "space_group": 231}, "invalid_symmetry", "1 to 230"),
        ({"formula": "MgO", "space_group": True}, "invalid_request", "space_group"),
        ({"formula": "MgO", "spacegroup": 225}, "invalid_request", "Did you mean space_group"),
        ({"formula": "MgO", "formation_energy_per_atom": -3}, "invalid_request", "not a field"),
        ({"formula": "MgO", "cif": ROCK_SALT}, "invalid_request", "not both"),
        ({"cif": ROCK_SALT, "space_group": 1}, "invalid_request", "own symmetry"),
        ({"cif": "data_x"}, "invalid_structure", "coordinates"),
        ({}, "invalid_request", "formula or a cif"),
    ],
)
def test_unusable_input_gets_a_problem_that_names_the_cause(client, material, code, cause):
    reply = client.post(ROUTES[0], json=material)
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")
    assert (reply.json()["code"], reply.json()["status"]) == (code, 422)
    assert cause in reply.json()["detail"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe\xfa",
        b"[" * 100_000,
        b'{"formula": "\\ud800"}',
        b'{"\\ud800": 1}',
        b'{"formula": "Fe", "model": "\\ud800"}',
        b'{"cif": "data_\\ud800"}',
        b'{"formula": "Fe", "formation_energy_per_atom": NaN}',
        b'{"formula": "Fe", "formation_energy_per_atom": 1e999}',
        b'{"formula": "Fe", "space_group": ' + b"9" * 5000 + b"}",
    ],
    ids=lambda body: repr(body[:50]),
)
@pytest.mark.parametrize(
    "route", [*ROUTES, "/predict/ehull/batch", "/predict/ehull/files", "/screen"]
)
def test_malformed_bodies_get_422(client, route, body):
    reply = client.post(route, content=body, headers={"content-type": "application/json"})
    assert (reply.status_code, reply.headers["content-type"]) == (422, "application/problem+json")


def test_unknown_routes_and_methods_get_problems(client):
    assert client.get("/nothing").json()["status"] == 404
    assert client.get("/screen").json()["status"] == 405


@pytest.mark.parametrize("route", ROUTES)
def test_a_bad_item_spoils_no_other(client, make_backend, route):
    good = [{"formula": "MgO"}, {"cif": ROCK_SALT}, {"formula": "CaTiO3", "space_group": 62}]
    materials = [good[0], {"formula": "Xx"}, good[1], {"formul": "MgO"}, 7, good[2]]
    results = client.post(f"{route}/batch", json={"materials": materials}).json()["results"]
    assert ["error" in result for result in results] == [False, True, False, True, True, False]
    for material, result in zip(good, (r for r in results if "error" not in r), strict=True):
        alone = hullcast.predict_formation_energy(**material)
        assert result["formula"] == alone.formula
        assert result["formation_energy_per_atom"] == pytest.approx(
            alone.formation_energy_per_atom, abs=1e-5
        )


@pytest.mark.parametrize("route", ROUTES)
def test_each_result_of_an_upload_says_where_it_is_from(client, route):
    two = ROCK_SALT + cif("4.2", ["Mg 0 0 0", "O .5 .5 .5"], symbol="Fm-3m", name="periclase")
    table = "Formula;Space group;Formation energy\nNaN;;\nfe;;\nCaO;225;-3,3\n"
    files = {
        "two.cif": two,
        "CONTCAR": POSCAR,
        "list.csv": table,
        "pasted": ROCK_SALT,
        "photo.png": "\x89PNG\0",
    }
    results = client.post(
        f"{route}/files", files=[("files", file) for file in files.items()]
    ).json()["results"]
    assert [(*result["source"].values(), result.get("formula")) for result in results] == [
        ("two.cif", "test", None, "NaCl"),
        ("two.cif", "periclase", None, "MgO"),
        ("CONTCAR", None, None, "CsCl"),
        ("list.csv", None, 2, "NaN"),
        ("list.csv", None, 3, None),
        ("list.csv", None, 4, "CaO"),
        ("pasted", "test", None, "NaCl"),
        ("photo.png", None, None, None),
    ]
    assert results[5]["space_group"] == 225
    assert (results[5]["formation_energy_per_atom"] == -3.3) == (route == "/predict/ehull")


def test_status_routes(oxides_client, models):
    assert oxides_client.get("/health/live").json() == {"status": "live"}
    ready = oxides_client.get("/health/ready").json()
    assert ready["execution_provider"] == models["composition"].session.get_providers()[0]
    assert ready["cache"] == {"backend": "memory", "state": "up"}
    assert (ready["references"]["state"], ready["references"]["phases"]) == ("loaded", 8)
    cards = {card["name"]: card for card in oxides_client.get("/models").json()["models"]}
    answered = oxides_client.post(ROUTES[0], json={"formula": "MgO"}).json()["model"]
    assert cards[answered["name"]]["version"] == answered["version"]
