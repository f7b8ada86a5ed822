"""Monthly moments: all that a linear estimator, its errors and its posterior need."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from premia.core import design
from premia.core.arrays import Floats, Ints
from premia.core.design import ScaledColumns
from premia.core.panel import Panel


@dataclass(frozen=True)
class Moments:
    """Each month's Z'Z, Z'r, r'r and N, in float64, over the rows whose target r is known."""

    products: Floats
    """For each month, [B, r]'[B, r], with B = [1, characteristics, industry dummies]."""
    counts: Floats
    """Each month's N."""
    terms: tuple[ScaledColumns, ...]
    """How Z is made of B."""

    @classmethod
    def of(cls, panel: Panel) -> Self:
        """Of a panel's predictors and targets. Its windows share each month's products."""
        products = panel.monthly(base_products)
        return cls(products, products[:, 0, 0], design.terms(panel))

    def total(self, weights: Floats | None = None) -> Floats:
        """[Z, r]'[Z, r] summed over the months, each counted `weights` times."""
        months, width, _ = self.products.shape
        terms = (*self.terms, ScaledColumns(np.array([width - 1]), np.ones(months)))
        series = np.stack([term.series for term in terms])
        weighted = series if weights is None else series * weights
        edges = np.cumsum([0, *(len(term.columns) for term in terms)])
        total = np.empty((edges[-1], edges[-1]))
        # The lower blocks alone, so the widest term, the first, takes one pass with one weight.
        for k, term in enumerate(terms):
            rows = self.products[:, _as_slice(term.columns)].reshape(months, -1)
            sums = ((weighted[: k + 1] * term.series) @ rows).reshape(k + 1, -1, width)
            own = slice(edges[k], edges[k + 1])
            blocks = np.hstack([sums[j][:, terms[j].columns] for j in range(k + 1)])
            total[: own.stop, own], total[own, : own.stop] = blocks.T, blocks
        return total

    def gram_times(self, vectors: Floats) -> Floats:
        """G_t v_t for each month's row v_t of `vectors`."""
        columns, scale, collapse = self._layout
        base = (vectors * scale) @ collapse
        product: Floats = (self.products @ base[:, :, None])[:, columns, 0] * scale
        return product

    def scores(self, coefficients: Floats) -> Floats:
        """s_t = Z_t'(r_t - Z_t beta), a row for each month."""
        columns, scale, _ = self._layout
        scores: Floats = self.products[:, columns, -1] * scale - self.gram_times(coefficients)
        return scores

    @cached_property
    def _layout(self) -> tuple[Ints, Floats, Floats]:
        """For each column of Z: its base column, its monthly scale, and the map back to B."""
        columns = np.concatenate([term.columns for term in self.terms])
        scale = np.hstack([np.outer(term.series, term.columns >= 0) for term in self.terms])
        return columns, scale, np.eye(self.products.shape[1])[columns]


def squared_error(total: Floats, coefficients: Floats) -> float:
    """|r - Z beta|^2 from `Moments.total`."""
    residual = np.append(coefficients, -1.0)
    return max(float(residual @ total @ residual), 0.0)  # a perfect fit may round below zero


def base_products(month: Panel, scales: Floats | None = None) -> Floats:
    """[1, x, industry dummies, r]'[...] over one month's rows with a known target.

    `scales` multiply each row, but for its r.
    """
    known = ~np.isnan(month.target)
    width, scales = len(month.names) + 1, known * (1.0 if scales is None else scales)
    dense: Floats = np.empty((month.n_rows, width + 1))
    dense[:, 0], dense[:, -1] = scales, np.where(known, month.target, 0)
    np.multiply(month.x, scales[:, None], out=dense[:, 1:-1])
    if month.industry is None:
        return dense.T @ dense
    from scipy.sparse import csc_array

    # The unknown industry, -1, becomes a first row, which is dropped.
    entries = scales, month.industry + 1, np.arange(len(dense) + 1)
    sums = (csc_array(entries, (len(month.industry_names) + 1, len(dense))) @ dense)[1:]
    products: Floats = np.block([[dense.T @ dense, sums.T], [sums, np.diag(sums[:, 0])]])
    target_last = np.r_[:width, width + 1 : len(products), width]
    ordered: Floats = products[target_last][:, target_last]
    return ordered


def _as_slice(columns: Ints) -> Ints | slice:
    """Consecutive columns as a slice, which spares a copy of every month's matrix."""
    consecutive = (np.diff(columns) == 1).all()
    return slice(columns[0], columns[-1] + 1) if consecutive else columns
