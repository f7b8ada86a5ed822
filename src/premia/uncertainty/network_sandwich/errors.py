"""A network's error covariance: its sampling error, then what validation shows to be missing."""

from typing import cast

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.design import training_order
from premia.core.lowrank import LowRank, square_root
from premia.core.model import Errors, Fitted
from premia.core.panel import Panel
from premia.uncertainty.network_sandwich.sandwich import Sandwich
from premia.uncertainty.network_sandwich.tangent import HasJacobian, Tangent

RANK = 192
MAX_ROWS = 50_000


class Linearised:
    """A fitted network as a ridge regression on its own Jacobian."""

    def __init__(self, network: HasJacobian, train: Panel, rng: np.random.Generator) -> None:
        order = training_order(train)
        rows = order[np.sort(rng.permutation(len(order))[:MAX_ROWS])]
        self.tangent = Tangent(network, train, rng.permutation(rows)[:RANK])
        features, _ = self.tangent(train, rows)
        self.centre = features.mean(0)
        targets = train.target[rows]
        self.sandwich = Sandwich.of(
            np.insert(features - self.centre, 0, 1, axis=1),
            targets - targets.mean(),
            targets - network.predict_rows(train, rows),
            train.month_of_row[rows],
            scale=len(order) / len(rows),
        )

    def features(self, panel: Panel, rows: Ints) -> tuple[Floats, Floats]:
        features, rest = self.tangent(panel, rows)
        return np.insert(features - self.centre, 0, 1, axis=1), rest


def estimate(fitted: Fitted) -> Errors:
    window = fitted.window
    rng = np.random.default_rng(window.seed)
    linearised = Linearised(cast(HasJacobian, fitted.fit), window.train, rng)
    prior = linearised.sandwich.likeliest_prior()
    root = square_root(linearised.sandwich.covariance(prior)).astype(np.float32)

    def covariance(month: Panel) -> LowRank:
        features, rest = linearised.features(month, np.arange(month.n_rows))
        return LowRank(features @ root, prior * rest.astype(np.float64))

    return Errors(covariance, dof=window.train.n_months - 1)
