"""The papers' experiments, for a few steps on a sliver of the data."""

import json
import re

import numpy as np
import pytest

from hullcast.io.formulas.reader import read_formula
from support.environment import shared
from support.training import LIBRARY_WARNINGS, hullcast_train, sliver

# isort: split
import optuna

from hullcast_training.data import read_structures
from hullcast_training.reproduce import cao
from hullcast_training.reproduce.cao_data import draw, family_of

pytestmark = LIBRARY_WARNINGS


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return sliver(tmp_path_factory.mktemp("data"), "Mn|Ni|Ti|La|Ce|O|B")


def table_row(page, name):
    return re.search(rf"^\| {name} +\|(.*)\|$", page.read_text(), re.M)[1].split("|")


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("TiAu", "T-T"),
        ("LaNi5", "Ln-T"),
        ("Nd2Fe14B", "Ln-T-X"),
        ("TiO2", None),
        ("HgPt", None),
        ("LaFeSi", None),
        ("La2NiMnO6", None),
    ],
)
def test_the_families(formula, family):
    assert family_of(read_formula(formula)[0]) == family


def test_tuning_gets_the_crystals_that_scoring_does_not():
    scored, spare = draw(read_structures(shared("data"), None))
    assert (len(scored), len(spare)) == (4030, 1223)
    matrices = [{m.tobytes() for m in sample.descriptors["ofm"]} for sample in (scored, spare)]
    assert not matrices[0] & matrices[1]


def test_tuning_resumes_and_its_settings_are_used(data, tmp_path):
    common = ("--data", data, "--checkpoints", tmp_path, "--epochs", 1)
    settings = tmp_path / "settings.json"
    for names, trials in ((["svr-ofm"], 2), (["svr-ofm"], 3), (["hybrid", "krr-ofm"], 1)):
        hullcast_train("tune", *names, *common, "--trials", trials, "--output", settings)
    storage = optuna.storages.RDBStorage(f"sqlite:///{tmp_path}/tuning.db")
    studies = {s.study_name.rsplit("-", 2)[0]: s for s in optuna.get_all_study_summaries(storage)}
    storage.engine.dispose()
    assert studies["svr-ofm"].n_trials == 3
    tuned = json.loads(settings.read_text())
    assert tuned == {name: study.best_trial.params for name, study in studies.items()}

    page = tmp_path / "papers.md"
    settings.write_text(json.dumps({"krr-ofm": tuned["krr-ofm"] | {"alpha": 1e9}}))
    options = ("--folds", 2, "--page", page, "--settings", settings)
    hullcast_train("reproduce", "cao", "krr-ofm", "svr-ofm", *common, *options)
    assert float(table_row(page, "krr-ofm")[2]) < 0 < float(table_row(page, "svr-ofm")[2])


def test_cao_runs_every_kind_of_learner_and_resumes(data, tmp_path, monkeypatch):
    monkeypatch.setattr(cao, "_CURVE_SHARES", (1,))
    monkeypatch.setitem(cao.PUBLISHED_SETTINGS, "rf-magpie", {"n_estimators": 5})
    page = tmp_path / "papers.md"
    names = ["rf-magpie", "fnn-magpie", "cnn-ofm", "hybrid"]
    command = ("reproduce", "cao", *names, "--data", data, "--checkpoints", tmp_path)
    options = ("--page", page, "--folds", 2, "--epochs", 1)
    hullcast_train(*command, *options)
    for name in names:
        assert np.isfinite([float(cell) for cell in table_row(page, name)[:6]]).all()
    assert {path.name for path in tmp_path.glob("images/*")} == {
        "cao-curves.png",
        "cao-filters.png",
    }

    first = page.read_text()
    monkeypatch.delattr(cao, "train_and_predict")
    hullcast_train(*command, *options)
    assert page.read_text() == first


def test_torlao_runs_and_screens(data, tmp_path):
    page = tmp_path / "papers.md"
    hullcast_train(
        "reproduce",
        "torlao",
        "--data",
        data,
        "--checkpoints",
        tmp_path,
        "--page",
        page,
        "--epochs",
        1,
    )
    rows = [table_row(page, name)[0] for name in ("formula", "space group", "hull, DFT energy")]
    assert int(rows[0].replace(",", "")) < int(rows[1].replace(",", ""))
    assert rows[1] == rows[2]
    assert "Of 336 formulas" in page.read_text()
    assert float(table_row(page, "Mn2Ni3O")[0]) == pytest.approx(-0.74, abs=0.01)
    assert (tmp_path / "images/torlao-parity.png").is_file()
