"""Bayesian optimisation of the learners' settings, on crystals that no fold scores."""

import logging
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import optuna
from optuna.trial import Trial, TrialState
from sklearn.model_selection import KFold

from hullcast_training.reproduce.cao_data import Sample
from hullcast_training.reproduce.cao_learners import Learner, Settings, train_and_predict

logger = logging.getLogger(__name__)

_FOLDS = 4
_RANDOM_TRIALS = 5
_TREES = 200


def tune(
    learner: Learner, spare: Sample, *, checkpoints: Path, trials: int, epochs: int
) -> Settings:
    """The best settings once `trials` have finished, counting those of earlier runs."""
    checkpoints.mkdir(parents=True, exist_ok=True)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # Only the same search on the same labels is resumed.
    name = f"{learner.name}-{epochs}epochs-{joblib.hash(spare.energies)[:8]}"
    study = optuna.create_study(
        study_name=name, storage=f"sqlite:///{checkpoints / 'tuning.db'}", load_if_exists=True
    )
    # A seed for each starting point, or a resumed search would draw its first trials again.
    study.sampler = optuna.samplers.TPESampler(
        n_startup_trials=_RANDOM_TRIALS, seed=len(study.trials)
    )
    finished = len(study.get_trials(states=[TrialState.COMPLETE]))
    study.optimize(partial(_error, learner, spare, epochs), n_trials=max(trials - finished, 0))
    return dict(study.best_params)


def _error(learner: Learner, spare: Sample, epochs: int, trial: Trial) -> float:
    _suggest(learner, trial)
    settings = trial.params | ({"epochs": epochs} if learner.is_network else {})
    folds = list(KFold(_FOLDS).split(spare.energies))
    errors = []
    # A network is too slow to train on every fold of every trial.
    for train, test in folds[:1] if learner.is_network else folds:
        trained = train_and_predict(learner, settings, spare.take(train), spare.take(test), seed=0)
        errors.append(np.abs(trained.predicted - spare.energies[test]).mean())
    error = float(np.mean(errors))
    logger.info(
        "%s trial %d: MAE %.4f with %s", learner.name, trial.number + 1, error, trial.params
    )
    return error


def _suggest(learner: Learner, trial: Trial) -> None:
    if learner.method == "rf":
        trial.suggest_int("n_estimators", _TREES, _TREES)
        trial.suggest_float("max_features", 0.03, 0.6, log=True)
    elif learner.is_network:
        _suggest_network(learner, trial)
    else:
        scalings = ["standard", "root"] if "ofm" in learner.descriptors else ["standard"]
        trial.suggest_categorical("scaling", scalings)
        trial.suggest_float("gamma", 1e-4, 1, log=True)
        if learner.method == "svr":
            trial.suggest_float("C", 0.3, 100, log=True)
            trial.suggest_float("epsilon", 1e-3, 0.1, log=True)
        else:
            trial.suggest_categorical("kernel", ["rbf", "laplacian"])
            trial.suggest_float("alpha", 1e-5, 1, log=True)


def _suggest_network(learner: Learner, trial: Trial) -> None:
    trial.suggest_float("learning_rate", 1.5e-3, 1e-2, log=True)
    trial.suggest_float("weight_decay", 0.01, 0.5, log=True)
    if learner.name != "cnn-magpie":
        trial.suggest_float("dropout", 0.005, 0.2, log=True)
    if learner.method == "cnn":
        trial.suggest_int("first_dense", 96, 256, step=32)
        trial.suggest_int("second_dense", 32, 128, step=32)
        if "ofm" in learner.descriptors:
            trial.suggest_categorical("ofm_root", [True, False])
        for descriptor in learner.descriptors:
            trial.suggest_int(f"{descriptor}_convolutions", 2, 5)
            trial.suggest_int(f"{descriptor}_filters", 8, 24, step=8)
