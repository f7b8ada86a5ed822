"""The squared error that the validation months reveal, bias included.

Return noise is serially uncorrelated, while a stock's forecast error persists. So the
autocovariance of residuals measures the forecast error, though the truth is never seen.
"""

import numpy as np

from premia.core.arrays import Floats
from premia.core.lowrank import LowRank
from premia.core.panel import Panel

LAGS = range(2, 8)  # short-term reversal would swamp the first
MIN_PERSISTENCE = 0.5


def persistent_error(panel: Panel, forecasts: Floats) -> float:
    """The cross-sectional variance of forecast less premium, less its own stock-level noise."""
    residuals = _deviations(panel, panel.target - forecasts)
    if not len(products := _lagged_products(residuals)):
        return 0.0
    autocovariance = (products.sum() - np.sqrt(products @ products)) / len(products)

    # Errors are taken to fade as fast as the forecasts do.
    spreads = _deviations(panel, forecasts)
    persistence = _lagged_products(spreads).mean() / (np.nanmean(spreads**2) or 1.0)
    return float(max(autocovariance, 0) / np.clip(persistence, MIN_PERSISTENCE, 1))


def raised(error: LowRank, floor: float) -> LowRank:
    """`error`, with the mean variance of a stock against the month's mean at least `floor`.

    Half of any shortfall goes to the directions that are already uncertain, since bias is shared
    by like stocks and does not vanish in a portfolio. Half goes to each stock alone.
    """
    shortfall = floor - error.centred_variance().mean()
    if shortfall <= 0:
        return error
    centred = error.loadings - error.loadings.mean(0, np.float64)
    shared = float(np.square(centred).sum(1).mean())
    if shared < 1e-6 * floor:  # a constant forecast, or a month with one stock
        return LowRank(error.loadings, error.diagonal + shortfall)
    loadings = error.loadings + centred * (np.sqrt(1 + shortfall / 2 / shared) - 1)
    return LowRank(loadings.astype(error.loadings.dtype), error.diagonal + shortfall / 2)


def _deviations(panel: Panel, values: Floats) -> Floats:
    """Months x assets, less each month's mean; NaN where unknown."""
    known, months = ~np.isnan(values), panel.month_of_row
    counts = np.bincount(months, known, panel.n_months)
    means = np.bincount(months, np.nan_to_num(values), panel.n_months) / counts.clip(1)
    assets, columns = np.unique(panel.asset, return_inverse=True)
    wide = np.full((panel.n_months, len(assets)), np.nan)
    wide[months, columns] = values - means[months]
    return wide


def _lagged_products(wide: Floats) -> Floats:
    products = (wide[lag:] * wide[:-lag] for lag in LAGS)
    return np.concatenate([product[~np.isnan(product)] for product in products])
