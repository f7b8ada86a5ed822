"""Instrumented principal components (Kelly, Pruitt and Su, 2019): r = Z Gamma f + e."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from premia.api import (
    Fit,
    FitError,
    Floats,
    Grid,
    Ints,
    Model,
    Panel,
    Summary,
    Window,
    inverse_root,
    register,
)


def instrument_products(month: Panel) -> Floats:
    """[1, x, r]'[1, x, r]. Macro series would only rescale the factors, so they are left out."""
    known = ~np.isnan(month.target)
    rows: Floats = np.column_stack([np.ones(known.sum()), month.x[known], month.target[known]])
    return rows.T @ rows


@dataclass(frozen=True)
class IPCAFit(Fit):
    """The map from characteristics to betas, and the factors' premiums."""

    gamma: Floats
    """[1, characteristics] x factors."""
    premiums: Floats
    """The factors' mean monthly returns."""

    def predict(self, month: Panel) -> Floats:
        slopes = self.gamma @ self.premiums
        forecast: Floats = slopes[0] + month.x @ slopes[1:]
        return forecast

    def summary(self) -> Summary:
        return {"factors": len(self.premiums)}


@register("ipca")
class IPCA(Model):
    """The restricted model (no alpha). The forecast is Z Gamma times the factors' mean."""

    tuned: ClassVar = True

    factors: Grid[PositiveInt] = (1, 3, 5)
    """How many latent factors there are."""
    tolerance: PositiveFloat = 1e-9
    """On the gain in fit of one sweep, relative to r'r."""
    max_sweeps: PositiveInt = 5_000
    """The most sweeps of alternating least squares."""

    def fit(self, window: Window) -> IPCAFit:
        products = window.train.monthly(instrument_products)
        fits = [self._alternate(products, count) for count in self.factors]
        return min(fits, key=lambda fit: self.validation_loss(fit, window.validation))

    def refit(self, fit: Fit, window: Window, months: Ints) -> IPCAFit:
        assert isinstance(fit, IPCAFit)
        products = window.train.monthly(instrument_products)[months]
        return self._alternate(products, len(fit.premiums))

    def _alternate(self, products: Floats, count: int) -> IPCAFit:
        """Alternating least squares on the paper's two first-order conditions."""
        products = products[products[:, 0, 0] > 0]
        # Whitening drops collinear instruments. The start is the PCA of managed portfolios.
        root = inverse_root(products[:, :-1, :-1].sum(axis=0))
        grams, managed = root.T @ products[:, :-1, :-1] @ root, products[:, :-1, -1] @ root
        gamma = np.linalg.svd(managed, full_matrices=False)[2][:count].T
        (size, count), explained = gamma.shape, 0.0
        for _ in range(self.max_sweeps):
            exposures = managed @ gamma
            inverses = np.linalg.pinv(gamma.T @ grams @ gamma, rcond=1e-10, hermitian=True)
            factors = np.einsum("tij,tj->ti", inverses, exposures)
            gain = (factors * exposures).sum() - explained
            if gain <= self.tolerance * products[:, -1, -1].sum():
                return IPCAFit(root @ gamma, factors.mean(axis=0))
            explained += gain
            outer = factors[:, :, None] * factors[:, None, :]
            normal = np.tensordot(grams, outer, (0, 0)).transpose(0, 2, 1, 3)
            solution = np.linalg.solve(
                normal.reshape(size * count, -1), (managed.T @ factors).ravel()
            )
            gamma = np.linalg.qr(solution.reshape(size, count))[0]
        raise FitError(
            f"IPCA with {count} factors did not converge in {self.max_sweeps} sweeps. "
            "Raise model.max_sweeps, or lower model.factors."
        )
