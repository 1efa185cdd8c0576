"""The two fits behind a calibration: of the intervals' widths, and of the odds of stability."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression, QuantileRegressor

from hullcast.core.errors import InputError
from hullcast.models.cards import Weights
from hullcast.models.estimates import COVERAGE, Estimates
from hullcast.models.novelty import widening
from hullcast.prediction.hull_distances import HullDistances
from hullcast.thermo.stability import HullMethod

# Where new compounds set the widths, known ones must still be covered this often.
_LEAST_KNOWN_COVERAGE = 0.885


def fit_widths(cases: Sequence[tuple[Estimates, np.ndarray]], has_learnt_known: bool) -> Weights:
    """Quantile regression of the error's logarithm, less what warnings will add to the width.

    The first case is of known compounds. Any others, of new ones, set the widths' overall size.
    They alone set the slopes too for a model that has learnt the known ones, and so hardly errs.
    """
    names = ["constant", *cases[0][0].error_signals]
    features = [_features(e.error_signals, names, len(errors)) for e, errors in cases]
    targets = [
        np.log(((np.abs(errors) - e.added_errors) / widening(e.notices)).clip(min=1e-4))
        for e, errors in cases
    ]
    regression = QuantileRegressor(quantile=COVERAGE, alpha=0, fit_intercept=False)
    fitted = slice(1 if has_learnt_known and len(cases) > 1 else 0, None)
    regression.fit(np.vstack(features[fitted]), np.concatenate(targets[fitted]))
    coefficients = regression.coef_
    if len(cases) > 1:
        known, *new = (y - x @ coefficients for x, y in zip(features, targets, strict=True))
        coefficients[0] += max(
            np.quantile(np.concatenate(new), COVERAGE), np.quantile(known, _LEAST_KNOWN_COVERAGE)
        )
    return named(names, coefficients)


def fit_odds(cases: Sequence[tuple[HullDistances, np.ndarray]], method: HullMethod) -> Weights:
    """Logistic regression, on the rows whose distance came by `method`."""
    first = cases[0][0]
    names = ["constant", "margin", "shortfall"]
    names += ["has_reference"] if method == "convex-hull" else []
    names += [] if "given" in first.energy_sources else first.energies.signals
    features, labels = [], []
    for table, is_stable in cases:
        rows = table.verdicts.uses_references == (method == "convex-hull")
        features.append(_features(table.verdicts.signals, names, len(rows))[rows])
        labels.append(is_stable[rows])
    if len(np.unique(np.concatenate(labels))) < 2:
        detail = "The validation split needs both stable and unstable compounds, to fit their odds."
        raise InputError("invalid_file", detail)
    regression = LogisticRegression(fit_intercept=False, max_iter=1000)
    return named(names, regression.fit(np.vstack(features), np.concatenate(labels)).coef_[0])


def named(names: Sequence[str], coefficients: np.ndarray) -> Weights:
    return dict(zip(names, coefficients.round(5).tolist(), strict=True))


def _features(signals: Mapping[str, np.ndarray], names: Sequence[str], rows: int) -> np.ndarray:
    return np.column_stack([np.ones(rows), *(signals[name] for name in names[1:])])
