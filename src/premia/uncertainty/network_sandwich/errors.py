"""A network's sampling error. It leaves out whatever the network has failed to learn."""

from functools import partial
from typing import cast

import numpy as np

from premia.core.arrays import Floats
from premia.core.design import training_order
from premia.core.errors import FitError
from premia.core.estimation import Errors, Fitted
from premia.core.lowrank import LowRank, square_root
from premia.core.panel import Panel
from premia.uncertainty.network_sandwich.sandwich import Sandwich
from premia.uncertainty.network_sandwich.tangent import HasJacobian, Tangent
from premia.uncertainty.overlap import Overlap

PIVOTS = 192
RANK = 64  # of a month's covariance; the weaker directions join its diagonal
MAX_ROWS = 50_000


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
        self.sandwich = Sandwich.of(
            self._with_constant(features),
            targets - targets.mean(),
            targets - forecasts,
            months,
            scale=len(order) / len(rows),
        )

    def root(self, prior: float) -> Floats:
        """A square root of the sandwich, whose first columns move the forecasts most."""
        root = square_root(self.sandwich.covariance(prior))
        _, turn = np.linalg.eigh(root.T @ self.sandwich.gram @ root)
        return np.asarray(root @ turn[:, ::-1], np.float32)

    def error(self, month: Panel, root: Floats, prior: float) -> LowRank:
        """The covariance of one month's forecasts, given `root` for that prior variance."""
        features, rest = self.tangent(month, np.arange(month.n_rows))
        loadings = self._with_constant(features) @ root
        squares = np.square(loadings, dtype=np.float64)
        # What the features miss keeps its prior. That is huge where the Jacobian all but vanishes.
        missed = np.minimum(prior * rest.astype(np.float64), squares.sum(1))
        return LowRank(loadings[:, :RANK].copy(), squares[:, RANK:].sum(1) + missed)

    def _with_constant(self, features: Floats) -> Floats:
        return np.asarray(np.insert(features - self.centre, 0, 1, axis=1))


def estimate(fitted: Fitted) -> Errors:
    """The sandwich of the linearised network."""
    network, window = cast(HasJacobian, fitted.fit), fitted.window
    linearised = Linearised(network, window.train, np.random.default_rng(window.seed))
    prior = linearised.sandwich.prior()
    # Overlapping targets count each return `horizon` times.
    root = linearised.root(prior) * np.float32(window.horizon**0.5)
    dof = Overlap(window.horizon, linearised.months).dof
    return Errors(partial(linearised.error, root=root, prior=prior), dof)
