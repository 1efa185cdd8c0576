"""Cao et al.'s cross-validation and learning curves."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
from sklearn.model_selection import RepeatedKFold

from hullcast_training.reproduce.cao_data import Sample
from hullcast_training.reproduce.cao_learners import LEARNERS, Settings, Trained, train_and_predict
from hullcast_training.reproduce.scores import Scores

logger = logging.getLogger(__name__)

# The paper gives neither the kernels nor any scaling, so these take the plainest reading.
PUBLISHED_SETTINGS: dict[str, Settings] = {
    "svr-ofm": {"scaling": "none", "C": 100, "epsilon": 1e-6, "gamma": 1.0},
    "svr-magpie": {"scaling": "none", "C": 1000, "epsilon": 1e-6, "gamma": 1e-7},
    "krr-ofm": {"scaling": "none", "kernel": "rbf", "alpha": 45.98, "gamma": 84.14},
    "krr-magpie": {"scaling": "none", "kernel": "rbf", "alpha": 0.2428, "gamma": 855.5},
    "rf-ofm": {"n_estimators": 879, "max_features": 105},
    "rf-magpie": {"n_estimators": 500, "max_features": 28},
}
_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)


@dataclass(frozen=True)
class Validation:
    """The folds' scores, in the same order for every learner."""

    tuned: dict[str, list[Scores]]
    published: dict[str, list[Scores]]
    curves: dict[str, dict[int, float]]  # MAE by number of training crystals
    errors: dict[str, np.ndarray]  # absolute, of every crystal in every fold
    first_filters: np.ndarray | None


def cross_validate(
    sample: Sample,
    names: Sequence[str],
    tuned: Mapping[str, Settings],
    *,
    checkpoints: Path,
    folds: int,
    repeats: int,
    curve_folds: int,
    epochs: int,
    seed: int,
) -> Validation:
    remembered = joblib.Memory(checkpoints, verbose=0).cache(_train)
    splitter = RepeatedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    splits = list(splitter.split(sample.energies))

    def run(name: str, settings: Settings, fold: int, share: float = 1) -> tuple[Scores, Trained]:
        train, test = splits[fold]
        # The sample is in random order, so its start is a fair part of it.
        train = train[: round(share * len(train))]
        trained: Trained = remembered(
            name, settings, sample.take(train), sample.take(test), seed + fold
        )
        scores = Scores.of(sample.energies[test], trained.predicted)
        logger.info("%s, fold %d, %d crystals: MAE %.4f", name, fold + 1, len(train), scores.mae)
        return scores, trained

    scores, published, curves, errors, filters = {}, {}, {}, {}, None
    for name in names:
        settings = tuned[name] | ({"epochs": epochs} if LEARNERS[name].is_network else {})
        runs = [run(name, settings, fold) for fold in range(len(splits))]
        scores[name] = [fold_scores for fold_scores, _ in runs]
        errors[name] = np.concatenate(
            [
                abs(t.predicted - sample.energies[test])
                for (_, t), (_, test) in zip(runs, splits, strict=True)
            ]
        )
        if name == "cnn-ofm":
            filters = runs[0][1].first_filters
        if name in PUBLISHED_SETTINGS:
            published[name] = [
                run(name, PUBLISHED_SETTINGS[name], fold)[0] for fold in range(len(splits))
            ]
        curves[name] = {
            round(share * len(splits[0][0])): float(
                np.mean(
                    [run(name, settings, f, share)[0].mae for f in range(min(curve_folds, folds))]
                )
            )
            for share in _CURVE_SHARES
        }
    return Validation(scores, published, curves, errors, filters)


def _train(name: str, settings: Settings, train: Sample, test: Sample, seed: int) -> Trained:
    return train_and_predict(LEARNERS[name], settings, train, test, seed)
