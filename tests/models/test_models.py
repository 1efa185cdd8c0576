import hashlib
import json
import shutil

import pytest

from hullcast import Predictor
from hullcast.core.errors import SetupError
from hullcast.models.registry import SHIPPED_MODELS, Registry
from hullcast.models.sessions import CPU, CUDA
from support.structures import rock_salt

PAPER_MODELS = {
    *("cnn-ofm", "cnn-magpie", "hybrid", "dnn-ehull"),
    *("dnn-formula", "dnn-crystal-system", "dnn-point-group", "dnn-space-group"),
}


def test_every_model_ships_calibrated_and_scored(models):
    assert {model.card.name for model in models} == PAPER_MODELS | {
        "composition",
        "structure",
        "potential",
        "nequix-oam",
        "structure-types",
    }
    for model in models:
        card = model.card
        assert hashlib.sha256(model.network.read_bytes()).hexdigest() == card.sha256
        assert len(card.supported_elements) == 84 + (card.predicts == "energy_forces_stress")
        if card.predicts != "structure_types":
            assert card.calibration.log_half_widths
            assert card.test_figures[card.requires]["rows"] >= 1000


def test_the_models_stay_under_50_mb(models):
    assert sum(model.network.stat().st_size for model in models) < 50e6


def test_a_network_that_is_not_its_cards_is_refused(tmp_path):
    shutil.copytree(SHIPPED_MODELS / "dnn-formula", tmp_path / "dnn-formula")
    shutil.copy(SHIPPED_MODELS / "dnn-ehull/model.onnx", tmp_path / "dnn-formula")
    with pytest.raises(SetupError, match="not the file"):
        _ = Registry(tmp_path, "cpu")["dnn-formula"].session


def test_the_reported_provider_is_the_one_in_use(models):
    assert models["structure"].session.get_providers()[0] == models.provider
    assert Registry(device="cpu")["composition"].session.get_providers() == [CPU]


def test_demanding_cuda_gives_cuda_or_fails(models):
    demanding = Registry(device="cuda")
    if models.provider == CUDA:
        assert demanding.provider == CUDA
    else:
        with pytest.raises(SetupError, match="CUDA does not work"):
            _ = demanding.provider


def test_a_potential_that_was_calibrated_for_the_blend_answers_alone(tmp_path):
    shutil.copytree(SHIPPED_MODELS / "potential", tmp_path / "potential")
    card = json.loads((path := tmp_path / "potential/card.json").read_text())
    card["calibration"]["blend"] = {"constant": 0.3}
    card["calibration"]["log_half_widths"]["relaxed"] = {"log_structure_spread": 1.0}
    path.write_text(json.dumps(card))
    low, high = Predictor(tmp_path).relax(rock_salt()).formation_energy_interval
    assert low < -2.11 < high < low + 0.1


def test_an_outdated_copy_of_nequix_gives_way_to_the_shipped_one(tmp_path):
    card = json.loads((SHIPPED_MODELS / "nequix-oam/card.json").read_text())
    card["calibration"]["log_half_widths"]["relaxed"] = {"log_structure_spread": 1.0}
    (tmp_path / "nequix-oam").mkdir()
    (tmp_path / "nequix-oam/card.json").write_text(json.dumps(card))
    assert Registry(tmp_path)["nequix-oam"].network.is_relative_to(SHIPPED_MODELS)


def test_a_shipped_model_keeps_the_peers_that_it_was_calibrated_with(tmp_path):
    shutil.copytree(SHIPPED_MODELS / "composition", tmp_path / "composition")
    models = Registry(tmp_path)
    assert models.composition.peers["composition"] is models.composition
    assert models.potential.peers["composition"].network.is_relative_to(SHIPPED_MODELS)


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"name": "x", "calibration": 3}'])
def test_a_file_that_is_no_card_is_named(tmp_path, text):
    (tmp_path / "x").mkdir()
    (tmp_path / "x/card.json").write_text(text)
    with pytest.raises(SetupError, match="is not a model card"):
        Registry(tmp_path)
