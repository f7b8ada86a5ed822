"""The sums that a kernel variance adds to the loss: fourth moments of the features.

Each kind gives, for any weights on the months, the sum over rows of svec(psi psi') times
[1, svec(psi psi'), x^2, svec(phi phi')].
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.panel import Panel
from premia.models.coco.covariates import Covariates
from premia.models.coco.symmetric import outer_sums, positions, smat, svec, svec_outer, triangle

MOST_COVARIATES = 40
"""For `CovariateSums`, which keeps width^4 / 24 numbers a month: here about a megabyte."""


@dataclass(frozen=True)
class RowSums:
    """For any features. Those change with the window, so every fit reads all its rows."""

    monthly: Floats

    @staticmethod
    def of_month(phi: Floats, psi: Floats, returns: Floats) -> Floats:
        """One entry of `monthly`."""
        own = svec_outer(psi)
        return np.column_stack([own.sum(0), own.T @ own, returns**2 @ own, outer_sums(own, phi)])

    def total(self, weights: Floats) -> Floats:
        """The weighted sum over the months."""
        return np.tensordot(weights, self.monthly, 1)


@dataclass(frozen=True)
class CovariateSums:
    """For cosine features, from the covariates' own fourth moments, which all windows share."""

    train: Panel
    covariates: Covariates
    phi_mixing: Floats
    psi_mixing: Floats

    def total(self, weights: Floats) -> Floats:
        """The weighted sum over the months."""
        distinct = weights @ self.train.monthly(_FourthMoments(self.covariates))
        moments = distinct[_places(len(self.phi_mixing) + 1)]  # pairs x width x width
        psi, phi = self.psi_mixing, self.phi_mixing
        scale = triangle(moments.shape[-1])[2]
        sums = smat(svec(psi.T @ moments[:, :-1, :-1] @ psi).T * scale)
        own = sums[:, :-1, :-1]
        ones = np.trace(own, axis1=1, axis2=2)  # the covariates have unit length
        blocks = [ones, svec(psi.T @ own @ psi), sums[:, -1, -1], svec(phi.T @ own @ phi)]
        return np.column_stack(blocks)


@dataclass(frozen=True)
class _FourthMoments:
    """The sums of y_i y_j y_k y_l for i <= j <= k <= l, with y = [z / |z|, x]; by j, i, k, l."""

    covariates: Covariates

    def __call__(self, month: Panel) -> Floats:
        known = np.flatnonzero(~np.isnan(month.target))
        z = self.covariates.rows(month, known)
        y = np.vstack([z.T / np.linalg.norm(z, axis=1), month.target[known]]).copy("C")
        pairs, starts = np.vstack([y[k] * y[k:] for k in range(len(y))]), positions(len(y))
        sums = [(y[: j + 1] * y[j]) @ pairs[starts[j, j] :].T for j in range(len(y))]
        return np.concatenate(sums, axis=None)


@cache
def _places(width: int) -> Ints:
    """Where `_FourthMoments` has the product of each pair of the triangle and any two columns."""
    rows, columns, _ = triangle(width)
    four = np.broadcast_arrays(rows[:, None], columns[:, None], rows, columns)
    first, second, third, fourth = np.sort(four, axis=0)
    pair = positions(width)
    lengths = len(rows) - pair.diagonal()
    starts = np.r_[0, np.cumsum(np.arange(1, width + 1) * lengths)]
    places = starts[second] + first * lengths[second] + pair[third, fourth] - pair[second, second]
    return np.ascontiguousarray(places[:, pair])
