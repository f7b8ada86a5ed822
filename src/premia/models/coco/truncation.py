"""The error of leaving features out: the premium that lies in the covariates beyond the rank.

Sampling error alone gives intervals for the premium's projection on the features, which miss the
premium itself wherever many characteristics matter.
"""

from dataclasses import dataclass

import numpy as np

from premia.core.arrays import Floats
from premia.core.lowrank import LowRank
from premia.core.model import Covariance, Regression
from premia.core.moments import Moments
from premia.core.panel import Panel
from premia.models.coco.features import NEGLIGIBLE, CosineFeatures, Features
from premia.models.coco.loss import Sample


@dataclass(frozen=True)
class TruncatedRegression(Regression):
    """A regression on the features, whose errors include the premium that they leave out."""

    truncation: Covariance

    def forecast_error(self, covariance: Floats) -> Covariance:
        sampling = super().forecast_error(covariance)
        return lambda month: sampling(month) + self.truncation(month)


def truncation_error(train: Panel, phi: Features, sample: Sample) -> Covariance:
    """The second moment of the omitted premium, given its noisy least-squares estimate."""
    moments, weights = phi.covariates.normalised_moments(train), sample.weights()
    scores = _residual_scores(train, phi, sample, moments) * weights[:, None]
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


def _residual_scores(train: Panel, phi: Features, sample: Sample, moments: Moments) -> Floats:
    """Each month's normalised covariates times its residuals from its own OLS factors."""
    factors = _solve(sample.products[:, :-1, :-1], sample.products[:, :-1, -1:])[..., 0]
    if isinstance(phi, CosineFeatures):
        return moments.scores(factors @ phi.mixing.T)
    scores = []
    for month, returns in zip(train.each_month(), factors, strict=True):
        residuals = np.nan_to_num(month.target - phi(month) @ returns)
        z = phi.covariates.rows(month, np.arange(month.n_rows))
        scores.append(residuals / np.sqrt(np.vecdot(z, z)) @ z)
    return np.array(scores)


def _solve(gram: Floats, right: Floats) -> Floats:
    """With a ridge that only collinear columns feel."""
    ridge = NEGLIGIBLE * np.abs(gram).max() * np.eye(gram.shape[-1])
    return np.linalg.solve(gram + ridge, right)
