"""The convex program behind every optimised portfolio."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import FitError
from premia.core.lowrank import LowRank

Solver = Literal["newton", "cvxpy"]


@dataclass(frozen=True, kw_only=True)
class Program:
    """Maximise mean'w - w' covariance w / 2 - holding'|w| - trading |w - held|_1.

    Subject to lower <= w <= upper, sum(w) = net and |w|_1 <= leverage, where these are given.
    The bounds must admit zero.
    """

    mean: Floats
    covariance: LowRank
    holding: Floats | float = 0.0
    trading: float = 0.0
    held: Floats | float = 0.0
    lower: float = -np.inf
    upper: float = np.inf
    net: float | None = None
    leverage: float | None = None

    def solve(self, solver: Solver = "newton") -> Floats:
        numbers = (self.mean, self.covariance.loadings, self.covariance.diagonal, self.held)
        if not all(np.isfinite(values).all() for values in numbers):
            raise FitError(
                "A portfolio cannot be optimised: a forecast or covariance is not finite."
            )
        if not (self.covariance.diagonal > 0).all():
            raise FitError(
                "A portfolio cannot be optimised while an asset has no idiosyncratic variance. "
                "Use risk=factor."
            )
        if solver == "cvxpy":
            from premia.strategies.program.statement import solve
        else:
            from premia.strategies.program.newton import solve
        weights = solve(self)
        # No position at all comes back as numerical dust, which rescaling would turn into one.
        dust = 1e-8 * np.abs(self.mean / self.covariance.diagonal).max()
        return weights if np.abs(weights).max() > dust else np.zeros(len(weights))
