"""Labelling and training, on a sliver of the data."""

import shutil

import numpy as np
import pytest

import hullcast
from support.structures import rock_salt
from support.training import LIBRARY_WARNINGS, hullcast_train, sliver

# isort: split
from hullcast_training.data import held_out_compositions, read_structures
from hullcast_training.potentials.candidates import Substitutions

pytestmark = LIBRARY_WARNINGS


@pytest.fixture
def options(tmp_path, weights_file):
    shutil.copy(weights_file, sliver(tmp_path, "Na|Mg|Al|Fe|Si|Cl|O|S"))
    return ["--data", tmp_path, "--checkpoints", tmp_path / "checkpoints"]


def test_no_held_out_composition_is_drawn(options, tmp_path):
    held_out = held_out_compositions(tmp_path)
    cells = Substitutions(
        read_structures(tmp_path, "train"), [8, 11, 12, 13, 14, 16, 17, 26], held_out
    )
    rng = np.random.default_rng(0)
    drawn = {cells.draw(rng).composition for _ in range(1500)}
    assert len(drawn) > 100
    assert drawn.isdisjoint(held_out)


def test_the_shipped_potential_learns_on_exports_and_relaxes(options, tmp_path):
    folders = ["--data", tmp_path, "--models", tmp_path / "models"]
    size = ["--steps", 4, "--batch-centres", 128, "--from-shipped"]
    hullcast_train("fit", "potential", *options, *folders[2:], *size)
    hullcast_train("calibrate", *folders)
    hullcast_train("evaluate", *folders)
    predictor = hullcast.Predictor(tmp_path / "models")
    result, shipped = predictor.relax(rock_salt(6.2)), hullcast.relax(rock_salt(6.2))
    card = predictor.models["potential"].card
    assert result.model.version == card.version != shipped.model.version
    assert shipped.model.version in card.data.source
    assert 0 < abs(result.formation_energy_per_atom - shipped.formation_energy_per_atom) < 0.05


def test_nequix_exports_without_its_weights(options, tmp_path, models):
    hullcast_train("fit", "nequix-oam", *options, "--models", tmp_path / "models")
    graph = (tmp_path / "models/nequix-oam/model.onnx").stat().st_size
    assert graph == pytest.approx(models["nequix-oam"].network.stat().st_size, rel=0.1)
    assert graph < 1e6  # the weights take 2.9 MB
