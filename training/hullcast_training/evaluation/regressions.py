"""The fits behind a calibration: of elements' offsets, intervals' widths and odds of stability."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from hullcast.core.elements import SYMBOLS
from hullcast.core.errors import InputError
from hullcast.models.cards import Weights
from hullcast.models.estimates import COVERAGE, Estimates
from hullcast.models.flags import Effect, have, widening
from hullcast.prediction.evaluation import Evaluation
from hullcast.thermo.stability import HullMethod

# Where new compounds set the widths, known ones must still be covered this often.
_LEAST_KNOWN_COVERAGE = 0.885

Errors = tuple[Estimates, np.ndarray]


def fit_widths(
    known: Errors,
    new: Sequence[Errors] = (),
    searched: Sequence[Errors] = (),
    *,
    has_learnt_known: bool = False,
) -> Weights:
    """Quantile regression of the error's logarithm, less what warnings will add to the width.

    New compounds set the widths' overall size. They alone set the slopes too for a model that has
    learnt the known ones, and so hardly errs. Searched energies are no DFT results, so they bear on
    the slopes alone.
    """
    names = ["constant", *known[0].error_signals]

    def table(cases: Sequence[Errors]) -> tuple[np.ndarray, np.ndarray]:
        features = np.vstack([_features(e.error_signals, names, len(x)) for e, x in cases])
        sizes = np.concatenate(
            [(np.abs(x) - e.added_errors) / widening(e.notices) for e, x in cases]
        )
        has_label = ~np.isnan(sizes)
        return features[has_label], np.log(sizes[has_label].clip(min=1e-4))

    fitted = new if has_learnt_known and new else [known, *new, *searched]
    regression = QuantileRegressor(quantile=COVERAGE, alpha=0, fit_intercept=False)
    coefficients = regression.fit(*table(fitted)).coef_

    def shift(cases: Sequence[Errors], coverage: float) -> float:
        features, targets = table(cases)
        return float(np.quantile(targets - features @ coefficients, coverage))

    if new:
        coefficients[0] += max(shift(new, COVERAGE), shift([known], _LEAST_KNOWN_COVERAGE))
    elif searched:
        coefficients[0] += shift([known], COVERAGE)
    return named(names, coefficients)


class Outcomes(NamedTuple):
    table: Evaluation
    is_stable: np.ndarray
    weight: float = 1.0  # of each row


def fit_odds(cases: Sequence[Outcomes], method: HullMethod) -> Weights:
    """Logistic regression, on the rows whose distance came by `method`."""
    first = cases[0].table
    names = ["constant", "margin", "shortfall"]
    names += ["has_reference"] if method == "convex-hull" else []
    names += [] if "given" in first.sources else first.energies.signals
    features, labels, weights = [], [], []
    for table, is_stable, weight in cases:
        rows = table.distances.uses_references == (method == "convex-hull")
        if table.estimates and "given" not in table.sources:
            rows &= ~have(Effect.WITHHOLDS, table.estimates.notices)
        features.append(_features(table.distances.signals, names, len(rows))[rows])
        labels.append(is_stable[rows])
        weights.append(np.full(rows.sum(), weight))
    if len(np.unique(np.concatenate(labels))) < 2:
        detail = "The validation split needs both stable and unstable compounds, to fit their odds."
        raise InputError("invalid_file", detail)
    regression = LogisticRegression(fit_intercept=False, max_iter=1000)
    regression.fit(np.vstack(features), np.concatenate(labels), np.concatenate(weights))
    return named(names, regression.coef_[0])


def fit_offsets(fractions: np.ndarray, residuals: np.ndarray) -> Weights:
    """In eV for an atom of each element, from hydrogen on, with the least absolute error."""
    regression = QuantileRegressor(alpha=1e-5, fit_intercept=False).fit(fractions, residuals)
    offsets = named(list(SYMBOLS.values())[: fractions.shape[1]], regression.coef_)
    return {symbol: offset for symbol, offset in offsets.items() if offset}


def named(names: Sequence[str], coefficients: np.ndarray) -> Weights:
    return dict(zip(names, coefficients.round(5).tolist(), strict=True))


def _features(signals: Mapping[str, np.ndarray], names: Sequence[str], rows: int) -> np.ndarray:
    return np.column_stack([np.ones(rows), *(signals[name] for name in names[1:])])
