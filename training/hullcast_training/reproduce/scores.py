"""The three figures that both papers report."""

from typing import NamedTuple, Self

import numpy as np
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error


class Scores(NamedTuple):
    rmse: float
    mae: float
    r2: float

    @classmethod
    def of(cls, actual: np.ndarray, predicted: np.ndarray) -> Self:
        metrics = (root_mean_squared_error, mean_absolute_error, r2_score)
        return cls(*(float(metric(actual, predicted)) for metric in metrics))


def cells(scores: Scores | None) -> list[str]:
    return [f"{value:.4f}" for value in scores] if scores else ["", "", ""]
