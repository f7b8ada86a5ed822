"""Normal equations with the unpenalised columns projected out (Frisch, Waugh and Lovell)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Mask
from premia.core.spectrum import eigenpairs

# Below this share of its own sum of squares, what is left of a column is rounding error.
COLLINEAR = 1e-11


def inverse_root(gram: Floats) -> Floats:
    """W with W W' a generalised inverse of `gram`: collinear columns are ordinary input."""
    squares = np.diag(gram)
    unit = np.sqrt(np.where(squares > 0, squares, np.inf))
    values, vectors = eigenpairs(gram / np.outer(unit, unit), share=COLLINEAR)
    root: Floats = vectors / np.sqrt(values) / unit[:, None]
    return root


@dataclass(frozen=True)
class Partialled:
    """The least-squares problem in the penalised coefficients alone."""

    gram: Floats
    cross: Floats
    squares: float
    penalised: Mask
    free_root: Floats  # `inverse_root` of the free columns' Gram matrix
    free_slopes: Floats  # of [penalised columns, r] on the free columns

    @classmethod
    def of(cls, total: Floats, penalised: Mask) -> Self:
        """From `Moments.total`."""
        free, rest = np.r_[~penalised, False], np.r_[penalised, True]
        root = inverse_root(total[np.ix_(free, free)])
        whitened = root.T @ total[np.ix_(free, rest)]
        left = total[np.ix_(rest, rest)] - whitened.T @ whitened
        varies = np.diag(left) > COLLINEAR * np.diag(total)[rest]
        left *= np.outer(varies, varies)
        gram, cross = np.ascontiguousarray(left[:-1, :-1]), left[:-1, -1].copy()
        return cls(gram, cross, float(left[-1, -1]), penalised, root, root @ whitened)

    def complete(self, slopes: Floats) -> Floats:
        """All coefficients, the free ones at their best given `slopes` (in the last axis)."""
        coefficients = np.empty((*slopes.shape[:-1], len(self.penalised)))
        coefficients[..., self.penalised] = slopes
        free = self.free_slopes[:, -1] - slopes @ self.free_slopes[:, :-1].T
        coefficients[..., ~self.penalised] = free
        return coefficients
