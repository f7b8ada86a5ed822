"""The portfolio algebra that strategies, risk models and their records share."""

import numpy as np

from premia.core.arrays import Floats
from premia.core.lowrank import LowRank


def neutral_bet(mean: Floats, covariance: LowRank) -> Floats:
    """The weights that maximise mean'w - w' covariance w / 2 and sum to zero."""
    if not np.ptp(mean):
        return np.zeros(len(mean))  # exactly, since rounding would be scaled up into a position
    bet, safest = covariance.solve(mean), covariance.solve(np.ones(len(mean)))
    return bet - safest * float(bet.sum() / safest.sum())


def covariances_with(weights: Floats, covariance: LowRank) -> Floats:
    """Sigma w: each asset's covariance with a portfolio, or with each column of `weights`."""
    return (
        covariance.loadings @ (covariance.loadings.T @ weights)
        + (covariance.diagonal * weights.T).T
    )
