"""The whole pipeline, for a few steps on a sliver of the data."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from pymatgen.core import Lattice, Structure

from hullcast import Predictor
from hullcast.core.composition import Composition
from hullcast.core.material import Crystal
from hullcast.features.magpie import element_properties
from hullcast.models.registry import SHIPPED_MODELS
from support.structures import ROCK_SALT, rutile
from support.training import LIBRARY_WARNINGS, hullcast_train, sliver

# isort: split
from hullcast_training import fit as fitting
from hullcast_training.data import composition_of, held_out_compositions, read_phases
from hullcast_training.datasets.folder import split_compositions
from hullcast_training.export import check_export
from hullcast_training.structure_types.alignment import overlay
from hullcast_training.structure_types.standard_cells import StandardCell

pytestmark = LIBRARY_WARNINGS


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return sliver(tmp_path_factory.mktemp("data"), "Na|Mg|Al|Fe|Si|Cl|O|S")


def train(command, data, folder, *arguments):
    options = ["--checkpoints", folder / "checkpoints"] if command == "fit" else []
    hullcast_train(command, *arguments, "--data", data, "--models", folder / "models", *options)


def test_every_network_learns_exports_and_serves(data, tmp_path, models):
    train("fit", data, tmp_path, "all", "--epochs", 8, "--searches", 24)
    shards = tmp_path.glob("checkpoints/*/round*.parquet")
    labelled = [composition_of(f) for shard in shards for f in pd.read_parquet(shard).composition]
    assert len(labelled) == 24
    assert held_out_compositions(data).isdisjoint(labelled)
    train("calibrate", data, tmp_path)
    page = tmp_path / "accuracy.md"
    page.write_text("Prose.\n<!-- stability -->\nstale\n<!-- /stability -->\n")
    train("evaluate", data, tmp_path, "--page", page)
    assert page.read_text().startswith("Prose.\n<!-- stability -->\n| Input")
    assert (tmp_path / "images/parity.png").is_file()

    predictor = Predictor(tmp_path / "models")
    assert len(predictor.models.own) == 10
    for model in predictor.models.own:
        result = predictor.predict_ehull(cif=ROCK_SALT, model=model.card.name)
        assert np.isfinite(result.hull_distance_interval).all()
        assert result.model.version == predictor.models[result.model.name].card.version
        assert result.model.version != models[result.model.name].card.version

    # A network that learnt nothing does no better than the best constant.
    rows = read_phases(data, "test")
    for model in predictor.models.own:
        is_hull = model.card.predicts == "hull_distance"
        labels = rows.energy_above_hull if is_hull else rows.formation_energy
        error = model.card.test_figures[model.card.requires][
            "ehull_mae_given_energy" if is_hull else "mae"
        ]
        assert error < 0.8 * np.abs(labels - np.median(labels)).mean(), model.card.name


def test_structure_types_are_fitted_and_found(data, tmp_path):
    train("fit", data, tmp_path, "structure-types", "--epochs", 2)
    predictor = Predictor(tmp_path / "models")
    assert 3 <= predictor.models.types.library.members.min() < len(predictor.models.types.library)
    assert predictor.predict_structures("MgS", limit=1).structures[0].space_group == 225


def test_a_crystal_is_laid_over_its_type_whatever_its_setting():
    def cell(structure):
        numbers = np.array(structure.atomic_numbers)
        return StandardCell.of(Crystal(structure.lattice.matrix, numbers, structure.frac_coords))

    other = Structure.from_spacegroup(
        136, Lattice.tetragonal(4.9, 3.3), ["Mg", "F"], [[0, 0, 0], [0.31, 0.31, 0]]
    )
    other.translate_sites(range(6), [0.1, 0.6, 0.5])
    laid = overlay(cell(other * [[0, 1, 0], [0, 1, 2], [1, 0, 0]]), target := cell(rutile()))
    assert set(zip(laid.numbers.tolist(), target.crystal.numbers.tolist(), strict=True)) == {
        (12, 22),
        (9, 8),
    }
    assert np.abs(laid.offsets).max() == pytest.approx(0.005, abs=1e-4)
    flat = Structure.from_spacegroup(
        136, Lattice.tetragonal(4.6, 3.0), ["Mg", "F"], [[0, 0, 0], [0.15, 0.15, 0]]
    )
    assert overlay(cell(flat), target) is None


def test_the_magpie_table_is_matminers(tmp_path):
    hullcast_train("magpie-table", "--out", tmp_path / "magpie.csv")
    built = np.loadtxt(tmp_path / "magpie.csv", delimiter=",")
    np.testing.assert_allclose(built, element_properties()[1:])


def test_a_growing_data_set_moves_no_composition():
    compositions = [
        Composition.of({3: a, 8: b, 26: 401}) for a in range(1, 401) for b in range(1, 201)
    ]
    splits = split_compositions(set(compositions))
    for count in (400, 40_000):
        assert split_compositions(set(compositions[:count])).items() <= splits.items()
    assert Counter(splits.values()) == pytest.approx(
        {"train": 64e3, "validation": 8e3, "test": 8e3}, rel=0.05
    )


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
