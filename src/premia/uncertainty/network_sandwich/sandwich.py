"""The month-clustered sandwich for a model that is linear in given features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.partialled import inverse_root
from premia.core.spectrum import eigenpairs

_NEGLIGIBLE = 1e-6  # of the largest eigenvalue of the features' second moments


@dataclass(frozen=True)
class Sandwich:
    """V = H^-1 (S + sigma^2 D) H^-1, with H = J'J + D and S the sum of squared monthly scores.

    The first feature is the constant, which is not penalised. The others have mean zero and
    share one prior variance, so that D = sigma^2 / prior.
    """

    gram: Floats  # J'J
    products: Floats  # J'r
    own: Floats  # the part of S that is the stocks' own noise
    common: Floats  # the part of S that is factors
    noise: float  # sigma^2

    @classmethod
    def of(
        cls, features: Floats, targets: Floats, residuals: Floats, months: Ints, scale: float = 1.0
    ) -> Self:
        """From rows sorted by month, which are a random one in `scale` of the training rows.

        The stocks' own noise grows with `scale`, and factors grow with its square.
        """
        terms = features * residuals[:, None].astype(features.dtype)
        by_month = np.split(terms, np.flatnonzero(np.diff(months)) + 1)
        scores = np.array([month.sum(0, np.float64) for month in by_month])
        common = _factor_part(scores, (terms.T @ terms).astype(np.float64))
        return cls(
            gram=scale * (features.T @ features).astype(np.float64),
            products=scale * (targets.astype(features.dtype) @ features).astype(np.float64),
            own=scale * (scores.T @ scores - common),
            common=scale**2 * common,
            noise=float(np.mean(residuals**2)),
        )

    def prior(self) -> float:
        """The prior variance that the least-squares slopes suggest (empirical Bayes).

        It is the posterior median under a flat prior on its root. The likeliest value is often
        zero when the signal is weak, and that would claim to know every slope exactly.
        """
        values, vectors = eigenpairs(self.gram[1:, 1:], share=_NEGLIGIBLE)
        if not (len(values) and self.noise):
            return 1.0  # there is nothing that it could act on
        slopes = self.products[1:] @ vectors / values
        priors = np.geomspace(1e-2, 1e6, 400) * self.noise / values.max()
        variances = priors[:, None] + self.noise / values
        log_mass = (np.log(priors) - (np.log(variances) + slopes**2 / variances).sum(1)) / 2
        mass = np.exp(log_mass - log_mass.max()).cumsum()
        return float(priors[mass.searchsorted(mass[-1] / 2)])

    def covariance(self, prior: float) -> Floats:
        """V, for a given prior variance."""
        precision = np.diag(np.r_[0, np.full(len(self.gram) - 1, self.noise / prior)])
        root = inverse_root(self.gram + precision)
        bread, meat = root @ root.T, self.own + self.common
        covariance: Floats = bread @ (meat + self.noise * precision) @ bread
        return covariance


def _factor_part(scores: Floats, unclustered: Floats) -> Floats:
    """What clustering adds to the meat, in the directions where that is more than chance.

    Without factors, the ratios of the two meats would end at the Marchenko-Pastur edge.
    """
    whiten = inverse_root(unclustered)
    _, sizes, vectors = np.linalg.svd(scores @ whiten, full_matrices=False)
    factor = sizes > 1 + np.sqrt(whiten.shape[1] / len(scores))
    directions = unclustered @ whiten @ vectors[factor].T
    common: Floats = directions * (sizes[factor] ** 2 - 1) @ directions.T
    return common
