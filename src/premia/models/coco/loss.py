"""The slides' loss as a quadratic in theta = [svec U_sy, u, svec U_id], from monthly sums.

With U_sy = [[1, b'], [b, V]], an asset's idiosyncratic variance is u + psi' U_id psi, which is
linear in q = [1, svec(psi psi')]. The isotropic specification has no psi.
"""

from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from premia.core.arrays import Floats
from premia.models.coco.symmetric import sandwich_form, smat, svec, svec_outer
from premia.models.coco.variances import CovariateSums, RowSums


@dataclass(frozen=True)
class Loss:
    """theta' A theta / 2 + b' theta + c."""

    hessian: Floats
    gradient: Floats
    constant: float
    sizes: tuple[int, int, int]  # of the matrices U_sy, u and U_id

    def __call__(self, theta: Floats) -> float:
        return float(theta @ (self.hessian @ theta / 2 + self.gradient) + self.constant)

    @property
    def blocks(self) -> list[slice]:
        """Where each matrix lies in theta."""
        ends = np.cumsum([0, *(size * (size + 1) // 2 for size in self.sizes)])
        return [slice(ends[i], ends[i + 1]) for i in range(len(self.sizes))]

    def matrices(self, theta: Floats) -> list[Floats]:
        """U_sy, u and U_id, from theta."""
        return [smat(theta[block]) for block in self.blocks]


@dataclass(frozen=True)
class MonthlySums:
    """All that the loss needs from each month (the first axis)."""

    products: Floats  # [Phi, x]'[Phi, x]
    counts: Floats
    variances: RowSums | CovariateSums | None

    @classmethod
    def isotropic(cls, products: Floats, counts: Floats) -> Self:
        """With one variance for all assets, from each month's [Phi, x]'[Phi, x] and N."""
        return cls(products, counts, None)

    def weights(self, repeats: Floats | None = None) -> Floats:
        """w(N) / T, with each month taken `repeats` times. Empty months do not count."""
        taken = (self.counts > 0) * (1.0 if repeats is None else repeats)
        weights: Floats = taken / np.maximum(self.counts, 1) / max(taken.sum(), 1)
        return weights

    def effective_months(self) -> Floats:
        """Over how many months each feature's variance is spread: an inverse Herfindahl index."""
        variances = self.products.diagonal(axis1=1, axis2=2)[:, :-1] * self.weights()[:, None]
        months: Floats = variances.sum(0) ** 2 / np.sum(variances**2, 0)
        return months

    def benchmark_variance(self, weights: Floats) -> float:
        """sigma_bm^2, of the purely idiosyncratic model."""
        return float(weights @ self.products[:, -1, -1])

    def loss(self, weights: Floats) -> Loss:
        """The weighted sum of 2 |x - Phi b|^2 + |x x' - Phi V Phi' - Diag(Q u)|_F^2."""
        grams, crosses = self.products[:, :-1, :-1], self.products[:, :-1, -1]
        squares = self.products[:, -1, -1]
        own_products, own_targets, overlap = self._variance_sums(2 * weights)
        rank, terms = crosses.shape[1], len(own_targets)
        width = (rank + 1) * (rank + 2) // 2 + terms
        mean, second, own = slice(1, rank + 1), slice(rank + 1, -terms), slice(-terms, None)

        def total(monthly: Floats) -> Floats:
            return np.tensordot(2 * weights, monthly, 1)

        hessian, gradient = np.zeros((width, width)), np.zeros(width)
        hessian[mean, mean] = total(grams)  # svec holds sqrt(2) b
        hessian[second, second] = sandwich_form(grams, 2 * weights)
        hessian[own, own] = own_products
        hessian[own, second] = overlap
        hessian[second, own] = hessian[own, second].T
        gradient[mean] = -np.sqrt(2) * total(crosses)
        gradient[second] = -total(svec_outer(crosses))
        gradient[own] = -own_targets
        constant = float(weights @ (2 * squares + squares**2))
        return Loss(hessian, gradient, constant, (rank + 1, 1, isqrt(2 * (terms - 1))))

    def _variance_sums(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The weighted sums over all rows of q q', q x^2 and q svec(phi phi')'."""
        total = np.tensordot(weights, self.products, 1)
        rest = np.r_[total[-1, -1], svec(total[:-1, :-1])]
        kernel = self.variances.total(weights) if self.variances else np.zeros((0, 1 + len(rest)))
        sums = np.vstack([np.r_[weights @ self.counts, kernel[:, 0], rest], kernel])
        return sums[:, : len(sums)], sums[:, len(sums)], sums[:, len(sums) + 1 :]
