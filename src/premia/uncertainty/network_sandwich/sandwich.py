"""The month-clustered sandwich for a model that is linear in given features."""

from dataclasses import dataclass

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.lowrank import square_root


@dataclass(frozen=True)
class Sandwich:
    """V = H^-1 (S + sigma^2 D) H^-1, with H = J'J + D and S the sum of squared monthly scores.

    The first feature is the constant, which is not penalised; the others have mean zero and
    share one prior variance, so that D = sigma^2 / prior.
    """

    gram: Floats
    meat: Floats
    noise: float  # sigma^2
    products: Floats  # J'r

    @classmethod
    def of(
        cls, features: Floats, targets: Floats, residuals: Floats, months: Ints, scale: float = 1.0
    ) -> "Sandwich":
        """From rows sorted by month, which are a random one in `scale` of the training rows."""
        terms = features * residuals[:, None].astype(features.dtype)
        starts = np.flatnonzero(np.diff(months, prepend=-1))
        scores = np.array([month.sum(0, np.float64) for month in np.split(terms, starts[1:])])
        meat = scores.T @ scores
        if scale > 1:
            meat = _extrapolate(meat, (terms.T @ terms).astype(np.float64), len(scores), scale)
        gram = (features.T @ features).astype(np.float64)
        products = targets.astype(features.dtype) @ features
        return cls(scale * gram, meat, float(np.mean(residuals**2)), scale * products.astype(float))

    def likeliest_prior(self) -> float:
        """The prior variance under which the least-squares slopes are likeliest (MacKay)."""
        values, vectors = np.linalg.eigh(self.gram[1:, 1:])
        kept = values > 1e-6 * values.max(initial=0)
        values, vectors = values[kept], vectors[:, kept]
        slopes = self.products[1:] @ vectors / values
        clustered = np.einsum("ik,ik->k", vectors, self.meat[1:, 1:] @ vectors)
        sampling = np.maximum(clustered, self.noise * values) / values**2
        priors = np.geomspace(1e-2, 1e6, 200) * self.noise / values.max(initial=1.0)
        variances = priors[:, None] + sampling
        return float(priors[(np.log(variances) + slopes**2 / variances).sum(1).argmin()])

    def covariance(self, prior: float) -> Floats:
        precision = np.diag(np.r_[0, np.full(len(self.gram) - 1, self.noise / prior)])
        bread = np.linalg.inv(self.gram + precision)
        covariance: Floats = bread @ (self.meat + self.noise * precision) @ bread
        return covariance


def _extrapolate(meat: Floats, independent: Floats, months: int, scale: float) -> Floats:
    """The meat of all rows, from a sample's and from what that would be without clustering.

    Stocks' own noise grows with `scale`, and their common factors with its square. A direction
    counts as a factor if its ratio of the two meats passes the Marchenko-Pastur edge.
    """
    root = square_root(independent)
    whiten = np.linalg.pinv(root)
    ratios, vectors = np.linalg.eigh(whiten @ meat @ whiten.T)
    common = (ratios - 1) * (ratios > (1 + np.sqrt(len(ratios) / months)) ** 2)
    directions = root @ vectors
    full: Floats = directions * (scale * ratios + scale * (scale - 1) * common) @ directions.T
    return full
