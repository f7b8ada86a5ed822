"""A month for strategies to trade in."""

import numpy as np

from premia.api import Forecast, LowRank, Opportunity


def opportunity(assets=60, seed=0, factors=4):
    rng = np.random.default_rng(seed)
    loadings = 0.02 * rng.normal(size=(assets, factors))
    loadings[:, :1] += 0.05
    risk = LowRank(loadings.astype("f4"), (0.08 * rng.lognormal(0, 0.4, assets)).astype("f4") ** 2)
    error = LowRank.from_loadings((0.001 * rng.normal(size=(assets, 3))).astype("f4"))
    held = rng.normal(size=assets) * (rng.random(assets) < 0.7) / assets
    return Opportunity(Forecast(rng.normal(0.005, 0.005, assets), error, risk), held, cost=0.005)


def dense(covariance):
    loadings = covariance.loadings.astype(float)
    return loadings @ loadings.T + np.diag(covariance.diagonal)
