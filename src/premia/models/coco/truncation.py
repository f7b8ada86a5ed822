"""The error of leaving features out: the premium that lies in the covariates beyond the rank.

Sampling error alone gives intervals for the premium's projection on the features, which miss the
premium itself wherever many characteristics matter.
"""

from dataclasses import dataclass

import numpy as np

from premia.core.arrays import Floats
from premia.core.lowrank import LowRank
from premia.core.model import Covariance
from premia.core.panel import Panel
from premia.core.regression import Regression
from premia.models.coco.features import NEGLIGIBLE, CosineFeatures, FeatureMap
from premia.models.coco.loss import MonthlySums


@dataclass(frozen=True)
class TruncatedRegression(Regression):
    """A regression on the features, whose errors include the premium that they leave out."""

    truncation: Covariance

    def forecast_error(self, covariance: Floats) -> Covariance:
        sampling = super().forecast_error(covariance)
        return lambda month: sampling(month) + self.truncation(month)


def truncation_error(
    train: Panel, phi: FeatureMap, sample: MonthlySums, scores: Floats | None
) -> Covariance:
    """The second moment of the omitted premium, given its noisy least-squares estimate.

    `scores` are the months' `residual_scores`; those of cosine features follow from the moments.
    """
    moments, weights = phi.covariates.normalised_moments(train), sample.weights()
    if scores is None:
        scores = moments.scores(_factors(sample.products) @ phi.mixing.T)
    scores = scores * weights[:, None]
    monthly = _solve(moments.total(weights)[:-1, :-1], scores.T).T
    slopes, months = monthly.sum(0), np.count_nonzero(weights)
    # Noise is independent between months, so products of different months hold the signal alone.
    estimated = slopes @ scores.sum(0)
    signal = (estimated - np.sum(monthly * scores)) * months / max(months - 1, 1)
    if signal <= NEGLIGIBLE * sample.benchmark_variance(weights):
        return lambda month: LowRank.from_variances(np.zeros(month.n_rows))
    share = min(signal / estimated, 1)
    omitted = CosineFeatures(phi.covariates, share * slopes[:, None], np.ones(1), 0.0)
    return lambda month: LowRank(omitted(month), np.full(month.n_rows, (1 - share) * signal))


def residual_scores(month: Panel, phi: FeatureMap, products: Floats) -> Floats:
    """A month's normalised covariates times its residuals from its own OLS factors."""
    residuals = month.target - phi(month) @ _factors(products)
    residuals[np.isnan(residuals)] = 0
    return phi.covariates.sums(month, residuals / np.sqrt(phi.covariates.squared_norms(month)))


def _factors(products: Floats) -> Floats:
    return _solve(products[..., :-1, :-1], products[..., :-1, -1:])[..., 0]


def _solve(gram: Floats, right: Floats) -> Floats:
    """With a ridge that only collinear columns feel."""
    size = np.trace(gram, axis1=-2, axis2=-1)[..., None, None] / gram.shape[-1]
    ridge = NEGLIGIBLE * np.where(size > 0, size, 1) * np.eye(gram.shape[-1])
    return np.linalg.solve(gram + ridge, right)
