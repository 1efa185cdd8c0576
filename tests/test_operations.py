"""What every declared operation must keep to, so that its interfaces can't drift apart."""

import inspect

import pytest

import hullcast
from hullcast.io.requests import CampaignRequest, TriageOptions
from hullcast.operations.catalogue import OPERATIONS

every_operation = pytest.mark.parametrize("operation", OPERATIONS, ids=lambda one: one.path)


def defaults_of(call):
    return {name: p.default for name, p in inspect.signature(call).parameters.items()}


@every_operation
def test_each_is_a_call_of_the_package_with_a_docstring_for_every_parameter(operation):
    name = operation.function.__name__
    assert name in hullcast.__all__
    call = getattr(hullcast, name)
    assert list(defaults_of(call)) == list(operation.parameters)
    assert all(f"\n    {parameter}: " in call.__doc__ for parameter in operation.parameters)
    assert ">>> " in call.__doc__


@every_operation
def test_a_call_takes_its_requests_fields_with_their_defaults(operation):
    defaults, fields = defaults_of(operation.function), operation.request.model_fields
    of_the_material = {*operation.material_request.model_fields, "materials", "reactants"}
    assert fields.keys() - of_the_material <= defaults.keys()
    for name in (fields.keys() & defaults.keys()) - {*operation.materials}:
        assert fields[name].description
        if not fields[name].is_required():
            default = defaults[name]
            assert fields[name].default == (list(default) if type(default) is tuple else default)


@pytest.mark.parametrize(
    ("call", "request_type"),
    [(hullcast.campaign, CampaignRequest), (hullcast.triage_job, TriageOptions)],
)
def test_a_jobs_call_does_too(call, request_type):
    for name, field in request_type.model_fields.items():
        assert field.is_required() or field.default == defaults_of(call)[name]


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("/predict/ehull/batch", lambda path: {"materials": [path]}),
        ("/predict/ehull/batch", lambda path: {"materials": [{"structure": path}]}),
        ("/triage", lambda path: {"materials": [path]}),
        ("/reaction", lambda path: {"reactants": [path, "MgO"]}),
        ("/stability-window", lambda path: {"formula": path, "element": "O"}),
        ("/diffraction", lambda path: {"cif": path}),
    ],
)
def test_a_clients_text_is_never_taken_for_a_path(oxides_client, oxides_file, route, body):
    reply = oxides_client.post(route, json=body(str(oxides_file))).json()
    (problem,) = [result["error"] for result in reply["results"]] if "results" in reply else [reply]
    assert problem["code"] in ("invalid_formula", "invalid_request", "invalid_structure")


def test_an_answers_table_is_the_same_by_every_route(oxides_client, run, oxides_file):
    run("references", "import", oxides_file)
    served = oxides_client.post("/reaction?format=csv", json={"reactants": ["MnO2", "Ni"]})
    called = hullcast.Predictor(references=oxides_file).react("MnO2", "Ni")
    assert (
        served.text == called.to_csv() == run("react", "MnO2", "Ni", "--csv").stdout_bytes.decode()
    )
    assert len(called.to_dataframe()) == len(called.reactions) > 0


def test_an_option_in_the_wrong_place_is_refused(client):
    body, files = {"formula": "MgO"}, {"files": ("list.csv", "formula\nMgO\n")}
    replies = [
        client.post("/predict/ehull?temperature=1000", json=body),
        client.post("/predict/ehull?format=csv", json=body),
        client.post("/predict/ehull/files?serch=true", files=files),
        client.post("/predict/ehull/files", files=files, data={"search": "true"}),
    ]
    assert all("was not expected there" in reply.json()["detail"] for reply in replies)
    assert client.post("/predict/ehull?format=json", json=body).status_code == 200
