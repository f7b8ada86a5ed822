"""The one covariance type. Its algebra builds no N x N matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from premia.core.arrays import Floats
from premia.core.errors import FitError
from premia.core.spectrum import eigenpairs

_ROUNDING = 1e-12  # of the largest eigenvalue of a float64 correlation matrix


@dataclass(frozen=True)
class LowRank:
    """The covariance `loadings @ loadings.T + diag(diagonal)`, with loadings N x k.

    Examples
    --------
    Two assets with a volatility of 3% from one factor, and of 4% of their own:

    >>> risk = LowRank(np.full((2, 1), 0.03), np.full(2, 0.04**2))
    >>> np.sqrt(risk.variance()).round(4)
    array([0.05, 0.05])
    >>> round(risk.quad(np.array([1.0, -1.0])), 6)  # long one, short the other: no factor
    0.0032
    >>> risk.solve(np.array([0.0025, 0.0009])).round(6) + 0  # of its own first column
    array([1., 0.])
    """

    loadings: Floats
    """N x k: each asset's exposure to k uncorrelated factors with unit variance. k may be 0."""
    diagonal: Floats
    """N: each asset's own variance. `solve` and `logdet` need them all to be positive."""

    @classmethod
    def from_loadings(cls, loadings: Floats) -> Self:
        """With no variance of the assets' own."""
        return cls(loadings, np.zeros(len(loadings)))

    @classmethod
    def from_variances(cls, variances: Floats) -> Self:
        """Of N uncorrelated assets."""
        return cls(np.zeros((len(variances), 0)), variances)

    @classmethod
    def from_draws(cls, draws: Floats, centre: Floats) -> Self:
        """The second moment of N x D draws about `centre`."""
        return cls.from_loadings((draws - centre[:, None]) / np.sqrt(draws.shape[1]))

    def __add__(self, other: "LowRank") -> "LowRank":
        return LowRank(np.hstack([self.loadings, other.loadings]), self.diagonal + other.diagonal)

    def scaled(self, factor: float) -> "LowRank":
        """This covariance times `factor`."""
        if factor == 1:
            return self
        return LowRank(self.loadings * factor**0.5, self.diagonal * factor)

    def dense(self) -> Floats:
        """The whole N x N matrix in float64, for showing or for a few assets."""
        loadings = self.loadings.astype(np.float64, copy=False)
        return loadings @ loadings.T + np.diag(self.diagonal)

    def variances_of(self, portfolios: Floats) -> Floats:
        """`quad` of each row of weights."""
        common = ((portfolios @ self.loadings) ** 2).sum(axis=1)
        variances: Floats = common + portfolios**2 @ self.diagonal
        return variances

    def variance(self) -> Floats:
        """Each asset's variance: the diagonal of the whole covariance."""
        variance: Floats = np.einsum("ik,ik->i", self.loadings, self.loadings) + self.diagonal
        return variance

    def centred_variance(self) -> Floats:
        """The variance of each element less the cross-sectional mean."""
        n = len(self.diagonal)
        diagonal = self.diagonal * (1 - 2 / n) + self.diagonal.sum() / n**2
        return LowRank(self.loadings - self.loadings.mean(0, np.float64), diagonal).variance()

    def quad(self, weights: Floats) -> float:
        """w' Sigma w: the variance of a portfolio (Allena, eq. 21)."""
        held = np.flatnonzero(weights != 0)
        exposure = weights[held] @ self.loadings[held]
        return float(exposure @ exposure + self.diagonal @ weights**2)

    def solve(self, vector: Floats) -> Floats:
        """Sigma^-1 v, by Woodbury's identity."""
        weighted, capacitance = self._woodbury
        correction = weighted @ np.linalg.solve(capacitance, vector @ weighted)
        solution: Floats = vector / self.diagonal - correction
        return solution

    def logdet(self) -> float:
        """log det Sigma, by the matrix determinant lemma."""
        _, capacitance = self._woodbury
        return float(np.linalg.slogdet(capacitance)[1] + np.log(self.diagonal, dtype=float).sum())

    @cached_property
    def _woodbury(self) -> tuple[Floats, Floats]:
        if not (self.diagonal > 0).all():
            raise FitError("A covariance with no idiosyncratic variance cannot be inverted.")
        loadings = self.loadings.astype(np.float64, copy=False)
        weighted = loadings / self.diagonal[:, None]
        return weighted, np.eye(loadings.shape[1]) + loadings.T @ weighted


def square_root(covariance: Floats) -> Floats:
    """R with R R' = covariance, and as many columns as its numerical rank."""
    scale = np.sqrt(np.clip(np.diag(covariance), 0, None))
    unit = np.where(scale > 0, scale, 1)  # the rank must not depend on the columns' units
    values, vectors = eigenpairs(covariance / np.outer(unit, unit), share=_ROUNDING)
    root: Floats = scale[:, None] * vectors * np.sqrt(values)
    return root
