"""The whole pipeline, for a few steps on a sliver of the data."""

import numpy as np
import pytest

from hullcast.models.registry import SHIPPED_MODELS, Registry
from hullcast.services.entries import material_entries
from hullcast.services.requests import StabilityRequest
from hullcast.services.stability import predict_stabilities
from support.structures import ROCK_SALT
from support.training import LIBRARY_WARNINGS, hullcast_train, sliver

# isort: split
from hullcast_training import fit as fitting
from hullcast_training.export import check_export

pytestmark = LIBRARY_WARNINGS


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return sliver(tmp_path_factory.mktemp("data"), "Na|Mg|Al|Fe|Si|Cl|O|S")


def train(command, data, folder, *arguments):
    options = ["--checkpoints", folder / "checkpoints"] if command == "fit" else []
    hullcast_train(command, *arguments, "--data", data, "--models", folder / "models", *options)


def test_every_network_trains_exports_and_serves(data, tmp_path, make_engine, models):
    train("fit", data, tmp_path, "all", "--epochs", 1)
    train("calibrate", data, tmp_path)
    page = tmp_path / "accuracy.md"
    page.write_text("Prose.\n<!-- stability -->\nstale\n<!-- /stability -->\n")
    train("evaluate", data, tmp_path, "--page", page)
    assert page.read_text().startswith("Prose.\n<!-- stability -->\n| Input")
    assert (tmp_path / "images/parity.png").is_file()

    trained = Registry(tmp_path / "models")
    requests = [{"cif": ROCK_SALT, "model": model.card.name} for model in models]
    results = predict_stabilities(
        make_engine(models=trained), material_entries(requests, StabilityRequest)
    )
    for result in results:
        assert np.isfinite(result.hull_distance_interval).all()
        assert result.model.version == trained[result.model.name].card.version
        assert result.model.version != models[result.model.name].card.version


def test_an_interrupted_run_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    def weights(folder):
        (checkpoint,) = (folder / "checkpoints").iterdir()
        with np.load(checkpoint) as saved:
            return dict(saved)

    def interrupt(*_):
        raise InterruptedError

    arguments = ("cnn-ofm", "--epochs", 2)
    train("fit", data, tmp_path / "whole", *arguments)
    with monkeypatch.context() as patch:
        patch.setattr(fitting.logger, "info", interrupt)
        with pytest.raises(InterruptedError):
            train("fit", data, tmp_path / "broken", *arguments)
    assert weights(tmp_path / "broken")["epochs"] == 1
    train("fit", data, tmp_path / "broken", *arguments)
    np.testing.assert_equal(weights(tmp_path / "broken"), weights(tmp_path / "whole"))


def test_an_export_that_differs_from_keras_is_refused():
    network = (SHIPPED_MODELS / "dnn-formula/model.onnx").read_bytes()
    sample = {"element_fractions": np.eye(94, dtype="f")[:1]}
    with pytest.raises(AssertionError, match="differ in formation_energy"):
        check_export(network, [sample], [{"formation_energy": np.array([9.0])}])
