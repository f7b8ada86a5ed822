"""The slides' loss as a quadratic in theta = [svec U_sy, u, svec U_id], from monthly sums.

With U_sy = [[1, b'], [b, V]], an asset's idiosyncratic variance is u + psi' U_id psi, which is
linear in its `variance_terms` q. The isotropic specification has no psi.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from premia.core.arrays import Floats
from premia.models.coco.symmetric import outer_sums, sandwich_form, smat, svec, svec_outer


def variance_terms(psi: Floats) -> Floats:
    """q = [1, svec(psi psi')] for each row."""
    return np.column_stack([np.ones(len(psi)), svec_outer(psi)])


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
class Sample:
    """All that the loss needs from each month (the first axis)."""

    products: Floats  # [Phi, x]'[Phi, x]
    variance_products: Floats  # sum_i q_i q_i'
    variance_targets: Floats  # sum_i q_i x_i^2
    overlap: Floats  # sum_i q_i svec(phi_i phi_i')'

    @classmethod
    def isotropic(cls, products: Floats, counts: Floats) -> Self:
        """With one variance for all assets, from each month's [Phi, x]'[Phi, x] and N."""
        overlap = svec(products[:, None, :-1, :-1])
        return cls(products, counts[:, None, None], products[:, -1:, -1], overlap)

    @classmethod
    def from_rows(cls, months: Iterable[tuple[Floats, Floats, Floats]]) -> Self:
        """From each month's Phi, Psi and returns."""
        sums = []
        for phi, psi, returns in months:
            both, terms = np.column_stack([phi, returns]), variance_terms(psi)
            products = both.T @ both
            overlap = outer_sums(terms, phi) if psi.shape[1] else svec(products[None, :-1, :-1])
            sums.append((products, terms.T @ terms, returns**2 @ terms, overlap))
        return cls(*(np.stack(column) for column in zip(*sums, strict=True)))

    @property
    def counts(self) -> Floats:
        """Each month's number of rows, N."""
        return self.variance_products[:, 0, 0]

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
        rank, terms = crosses.shape[1], self.variance_targets.shape[1]
        width = (rank + 1) * (rank + 2) // 2 + terms
        mean, second, own = slice(1, rank + 1), slice(rank + 1, -terms), slice(-terms, None)

        def total(monthly: Floats) -> Floats:
            return np.tensordot(2 * weights, monthly, 1)

        hessian, gradient = np.zeros((width, width)), np.zeros(width)
        hessian[mean, mean] = total(grams)  # svec holds sqrt(2) b
        hessian[second, second] = sandwich_form(grams, 2 * weights)
        hessian[own, own] = total(self.variance_products)
        hessian[own, second] = total(self.overlap)
        hessian[second, own] = hessian[own, second].T
        gradient[mean] = -np.sqrt(2) * total(crosses)
        gradient[second] = -total(svec_outer(crosses))
        gradient[own] = -total(self.variance_targets)
        constant = float(weights @ (2 * squares + squares**2))
        return Loss(hessian, gradient, constant, (rank + 1, 1, isqrt(2 * (terms - 1))))
