"""Labelling and training, on a sliver of the data."""

import shutil

import numpy as np
import pytest

import hullcast
from hullcast.core.composition import Composition
from support.structures import rock_salt
from support.training import LIBRARY_WARNINGS, hullcast_train, sliver

# isort: split
from hullcast_training.cli import models as commands
from hullcast_training.data import held_out_compositions
from hullcast_training.potentials.examples import Examples
from hullcast_training.potentials.rounds import Round

pytestmark = LIBRARY_WARNINGS

ROUNDS = (
    Round(3, None, 0, 12, 3e-3, 1e-3, 0),
    Round(1, 1, 3e-3, 6, 2e-3, 0, 0.5, starts_afresh=True),
)


@pytest.fixture
def options(tmp_path, weights_file, monkeypatch):
    monkeypatch.setattr(commands, "ROUNDS", ROUNDS)
    shutil.copy(weights_file, sliver(tmp_path, "Na|Mg|Al|Fe|Si|Cl|O|S"))
    return ["--data", tmp_path, "--checkpoints", tmp_path / "checkpoints", "--shard-cells", 100]


def compositions(examples):
    owners = np.arange(len(examples)).repeat(examples.centre_counts)
    counts = np.zeros((len(examples), 100), dtype=int)
    np.add.at(counts, (owners, examples.numbers), examples.orbit_sizes)
    return {Composition.of({z: n for z, n in enumerate(row) if n}) for row in counts.tolist()}


def test_labelling_resumes_and_leaves_held_out_compositions_alone(options, tmp_path):
    assert "Round 2 needs a network" in hullcast_train("label", *options, "--part", 2, "--parts", 2)
    (second,) = tmp_path.glob("checkpoints/*/labels/*")
    made_alone = Examples.read([second])
    second.unlink()
    hullcast_train("label", *options, "--part", 1, "--parts", 2)
    written = {path: path.stat().st_mtime_ns for path in second.parent.iterdir()}
    hullcast_train("label", *options)
    assert {path: path.stat().st_mtime_ns for path in written} == written
    np.testing.assert_equal(vars(Examples.read([second])), vars(made_alone))

    labelled = compositions(Examples.read([second, *written]))
    assert len(labelled) > 100
    assert labelled.isdisjoint(held_out_compositions(tmp_path))


def test_a_potential_learns_exports_and_relaxes(options, tmp_path):
    folders = ["--data", tmp_path, "--models", tmp_path / "models"]
    hullcast_train("fit", "potential", *options, *folders[2:], "--rounds", 2)
    hullcast_train("calibrate", *folders)
    hullcast_train("evaluate", *folders)
    predictor = hullcast.Predictor(tmp_path / "models")
    result = predictor.relax(rock_salt(6.2))
    assert result.model.version == predictor.models["potential"].card.version
    assert result.model.version != hullcast.relax(rock_salt()).model.version
    assert result.relaxation.volume_change < -0.05
    (labels,) = tmp_path.glob("checkpoints/*/labels")
    last = Examples.read([*labels.glob("round2-*"), labels / "dft-train.npz"])
    assert predictor.models["potential"].card.data.rows == len(last)

    # An untrained network gives 0, so its error is the energy itself, which is about -2 eV/atom.
    as_given = predictor.predict_formation_energy(rock_salt(), relax=False)
    assert as_given.formation_energy_per_atom == pytest.approx(-2.1, abs=0.6)


def test_nequix_exports_without_its_weights(options, tmp_path, models):
    hullcast_train("fit", "nequix-oam", *options, "--models", tmp_path / "models")
    graph = (tmp_path / "models/nequix-oam/model.onnx").stat().st_size
    assert graph == pytest.approx(models["nequix-oam"].network.stat().st_size, rel=0.1)
    assert graph < 1e6  # the weights take 2.9 MB
