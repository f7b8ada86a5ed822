"""The Bayesian reading of a penalised regression (Allena, eq. 4), shared by its samplers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core.arrays import Floats
from premia.core.estimation import Errors
from premia.core.model import Summary
from premia.core.moments import squared_error
from premia.core.partialled import Partialled
from premia.core.regression import Regression


@dataclass(frozen=True)
class Posterior:
    """p(beta, sigma^2 | r) with the intercept and the loadings integrated out.

    The prior is exp(-lambda1 |beta|_1 / sigma - lambda2 |beta|^2 / (2 sigma^2)) / sigma^p, and
    1 / sigma^2 for the variance.
    """

    regression: Regression
    problem: Partialled
    rows: float  # less the columns integrated out
    variance: float  # of the point estimate's residuals
    lambda1: float
    lambda2: float
    horizon: int = 1
    """Overlapping targets count each return this often, so the covariance is scaled up by it."""

    @classmethod
    def of(cls, regression: Regression, loading_weight: float = 1.0, horizon: int = 1) -> Self:
        """`loading_weight` is Algorithm 1's h; below 1, eq. 30's prior shrinks the loadings."""
        total, rows = regression.moments.total(), regression.moments.counts.sum()
        variance = squared_error(total, regression.coefficients) / rows
        loadings = np.flatnonzero(~regression.penalised)[1:]
        total[np.ix_(loadings, loadings)] /= loading_weight
        problem = Partialled.of(total, regression.penalised)
        rows -= problem.free_root.shape[1]
        return cls(regression, problem, rows, variance, *regression.prior(variance), horizon)

    @property
    def ridged_gram(self) -> Floats:
        """The penalised columns' Gram matrix plus the L2 prior's precision."""
        return self.problem.gram + self.lambda2 * np.eye(len(self.problem.gram))

    def errors(self, slopes: Floats, variance: float, summary: Summary) -> Errors:
        """The second moment about the point forecast, from draws x p `slopes` and E[sigma^2]."""
        deviations = self.problem.complete(slopes) - self.regression.coefficients
        moment = deviations.T @ deviations / len(slopes)
        free = np.ix_(~self.problem.penalised, ~self.problem.penalised)
        moment[free] += variance * self.problem.free_root @ self.problem.free_root.T
        return Errors(self.regression.forecast_error(self.horizon * moment), summary=summary)
