"""The squared bias of a network's forecasts, estimated without the truth.

A network finds a nonlinear premium only in part, so what it has found is a guide to what it has
missed. The validation months bound that guess: return noise is serially uncorrelated while a
stock's forecast error persists, so the residuals' autocovariance measures the error.
"""

from dataclasses import replace

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.design import predictors
from premia.core.lowrank import LowRank
from premia.core.panel import Panel
from premia.core.partialled import inverse_root

LAGS = range(2, 8)  # short-term reversal would swamp the first
# Calibrated on simulated markets (docs/networks.md).
MISSED = 0.6  # squared bias for each unit of the forecasts' nonlinear variance
PERSISTENCE = np.array([0.5, 0.25])  # the most and the least autocorrelation of errors over LAGS


def squared_bias(nonlinear: float, validation: Panel, forecasts: Floats) -> float:
    """The guess from `nonlinear_variance`, within three standard errors of what is measured."""
    mean, se = residual_autocovariance(validation, forecasts)
    least, most = np.maximum(mean + np.array([-3, 3]) * se, 0) / PERSISTENCE
    return float(np.clip(MISSED * nonlinear, least, most))


def nonlinear_variance(panel: Panel, rows: Ints, forecasts: Floats) -> float:
    """The forecasts' variance within months, less what is linear in the characteristics.

    `rows` are sorted by month. Industries count as characteristics; macro interactions do not.
    """
    both = np.column_stack([predictors(replace(panel, macro=panel.macro[:, :0]), rows), forecasts])
    for month in np.split(both, np.flatnonzero(np.diff(panel.month_of_row[rows])) + 1):
        month -= month.mean(0)
    products = both.T @ both
    explained = products[:-1, -1] @ inverse_root(products[:-1, :-1])
    return max(float(products[-1, -1] - explained @ explained), 0) / len(rows)


def residual_autocovariance(panel: Panel, forecasts: Floats) -> tuple[float, float]:
    """Of a stock's residuals less the month's mean, with its error clustered by pair of months."""
    wide = _deviations(panel, panel.target - forecasts)
    known = ~np.isnan(wide)
    sums = np.concatenate([np.nansum(wide[lag:] * wide[:-lag], axis=1) for lag in LAGS])
    if np.count_nonzero(sums) < 2 * len(LAGS):
        return 0.0, np.inf
    count = sum(np.count_nonzero(known[lag:] & known[:-lag]) for lag in LAGS)
    return float(sums.sum() / count), float(sums.std() * len(sums) ** 0.5 / count)


def with_bias(error: LowRank, bias: float) -> LowRank:
    """`error`, with the mean variance of a stock against the month's mean larger by `bias`.

    Half goes to the directions that are already uncertain, since bias is shared by like stocks and
    does not vanish in a portfolio. Half goes to each stock alone.
    """
    centred = error.loadings - error.loadings.mean(0, np.float64)
    shared = float(np.square(centred).sum(1).mean())
    if shared <= 1e-6 * bias:  # a constant forecast, or a month with one stock
        return LowRank(error.loadings, error.diagonal + bias)
    loadings = error.loadings + centred * (np.sqrt(1 + bias / 2 / shared) - 1)
    return LowRank(loadings.astype(error.loadings.dtype), error.diagonal + bias / 2)


def _deviations(panel: Panel, values: Floats) -> Floats:
    """Months x assets, less each month's mean; NaN where unknown."""
    known, months = ~np.isnan(values), panel.month_of_row
    counts = np.bincount(months, known, panel.n_months)
    means = np.bincount(months, np.nan_to_num(values), panel.n_months) / counts.clip(1)
    assets, columns = np.unique(panel.asset, return_inverse=True)
    wide = np.full((panel.n_months, len(assets)), np.nan)
    wide[months, columns] = values - means[months]
    return wide
