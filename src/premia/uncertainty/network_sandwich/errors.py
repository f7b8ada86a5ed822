"""A network's error covariance: its sampling error, and its bias."""

from typing import cast

import numpy as np

from premia.core.arrays import Floats
from premia.core.design import training_order
from premia.core.errors import FitError
from premia.core.lowrank import LowRank, square_root
from premia.core.model import Errors, Fitted
from premia.core.panel import Panel
from premia.uncertainty.network_sandwich.bias import nonlinear_variance, squared_bias, with_bias
from premia.uncertainty.network_sandwich.sandwich import Sandwich
from premia.uncertainty.network_sandwich.tangent import HasJacobian, Tangent

PIVOTS = 192
RANK = 64  # of a month's covariance; the weaker directions join its diagonal
MAX_ROWS = 50_000

# Factor noise hides changes in the factors' premiums that are as large as their sampling error.
COMMON_WEIGHT = 2.0  # calibrated on simulated markets (docs/networks.md)


class Linearised:
    """A fitted network as a ridge regression on its own Jacobian."""

    def __init__(self, network: HasJacobian, train: Panel, rng: np.random.Generator) -> None:
        order = training_order(train)
        rows = order[np.sort(rng.permutation(len(order))[:MAX_ROWS])]
        months, targets = train.month_of_row[rows], train.target[rows]
        self.months = len(np.unique(months))
        if self.months < 2:
            raise FitError("Clustered errors need two or more training months: raise split.train.")
        self.tangent = Tangent(network, train, rng.permutation(rows)[:PIVOTS])
        features, _ = self.tangent(train, rows)
        self.centre = features.mean(0, np.float64).astype(np.float32)
        forecasts = network.predict_rows(train, rows)
        self.nonlinear = nonlinear_variance(train, rows, forecasts)
        self.sandwich = Sandwich.of(
            self._with_constant(features),
            targets - targets.mean(),
            targets - forecasts,
            months,
            scale=len(order) / len(rows),
        )

    def root(self, prior: float, common_weight: float) -> Floats:
        """A square root of the sandwich, whose first columns move the forecasts most."""
        root = square_root(self.sandwich.covariance(prior, common_weight))
        _, turn = np.linalg.eigh(root.T @ self.sandwich.gram @ root)
        return np.asarray(root @ turn[:, ::-1], np.float32)

    def error(self, month: Panel, root: Floats, prior: float) -> LowRank:
        features, rest = self.tangent(month, np.arange(month.n_rows))
        loadings = self._with_constant(features) @ root
        squares = np.square(loadings, dtype=np.float64)
        # What the features miss keeps its prior. That is huge where the Jacobian all but vanishes.
        missed = np.minimum(prior * rest.astype(np.float64), squares.sum(1))
        return LowRank(loadings[:, :RANK].copy(), squares[:, RANK:].sum(1) + missed)

    def _with_constant(self, features: Floats) -> Floats:
        return np.asarray(np.insert(features - self.centre, 0, 1, axis=1))


def estimate(fitted: Fitted) -> Errors:
    network, window = cast(HasJacobian, fitted.fit), fitted.window
    linearised = Linearised(network, window.train, np.random.default_rng(window.seed))
    prior = linearised.sandwich.prior()
    root = linearised.root(prior, COMMON_WEIGHT)
    held_out = [fitted.fit.predict(month) for month in window.validation.each_month()]
    bias = squared_bias(linearised.nonlinear, window.validation, np.concatenate(held_out))
    return Errors(
        lambda month: with_bias(linearised.error(month, root, prior), bias),
        linearised.months - 1,
        {"bias": bias**0.5},
    )
