"""A fit seen as a penalised least-squares problem, which errors and posteriors work from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from premia.core.arrays import Floats, Mask
from premia.core.lowrank import LowRank, square_root
from premia.core.model import Covariance
from premia.core.moments import Moments
from premia.core.panel import Panel


@dataclass(frozen=True)
class Regression:
    """The minimum of `|r - Z beta|^2 / n + l1 |beta|_1 + l2 |beta|^2` (Allena, eq. 3)."""

    moments: Moments
    """Of the n rows that were fitted."""
    coefficients: Floats
    """beta, with an entry for each column of Z."""
    penalised: Mask
    """The entries of beta that the penalties fall on."""
    l1: float
    """The weight of the absolute penalty; 0 without a lasso."""
    l2: float
    """The weight of the squared penalty; 0 without a ridge."""
    project: Callable[[Panel, Floats], Floats]
    """One month's Z times a vector or a matrix, with any factor shocks at zero."""

    def prior(self, variance: float) -> tuple[float, float]:
        """Eq. 4's lambda1 and lambda2, whose posterior mode is this estimate."""
        rows = float(self.moments.counts.sum())
        return rows * self.l1 / (2 * variance**0.5), rows * self.l2

    def forecast_error(self, covariance: Floats) -> Covariance:
        """Z V Z' for the coefficients' covariance V."""
        return LinearError(self.project, square_root(covariance))


@dataclass(frozen=True)
class LinearError:
    """A `Covariance` that comes from that of a regression's coefficients, `root @ root.T`."""

    project: Callable[[Panel, Floats], Floats]
    root: Floats

    def __call__(self, month: Panel) -> LowRank:
        return LowRank.from_loadings(self.project(month, self.root))


@runtime_checkable
class HasRegression(Protocol):
    """A fit that is a least-squares problem, which analytic errors and posteriors can use."""

    @property
    def regression(self) -> Regression:
        """The problem that it solved, and the solution."""
