"""The premiums that a portfolio's weights, or a ranking's scores, imply.

A mean-variance portfolio is w = Sigma^-1 mu, so its premiums are Sigma w, up to a scale. Scores
are the case of one variance for all and no bet on the market. The scale is that at which the
portfolio's forecast equals what it earned in the validation months.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from premia.core.arrays import Arrays, Floats
from premia.core.design import predictors
from premia.core.errors import FitError
from premia.core.lowrank import LowRank, square_root
from premia.core.model import Fit, Summary, Window
from premia.core.panel import Panel
from premia.core.spectrum import root_less_noise

LEAST_VARIANCE = 0.25  # of the mean residual variance: a line through variances can go below zero


def exposures(month: Panel) -> Floats:
    """[1, characteristics, industries] of one month: rows x columns, in float64."""
    z = predictors(replace(month, macro=month.macro[:, :0]))
    return np.column_stack([np.ones(month.n_rows), z])


def portfolio_loss(returns: Floats) -> float:
    """The least mean (1 - c F)^2 over scales c, which is 1 / (1 + Sharpe^2); above 1 if F loses."""
    mean, square = float(returns.mean()), float(np.mean(returns**2))
    return 1 - mean * abs(mean) / (square or 1.0)


@dataclass(frozen=True)
class CharacteristicRisk:
    """Sigma = X Omega X' + D, where X is `exposures` and the variances in D are linear in X."""

    root: Floats  # of Omega
    variance_slopes: Floats
    least_variance: float

    @classmethod
    def of(cls, panel: Panel) -> Self:
        """From the returns of the portfolios X'r / N, less the noise of their own stocks."""
        months = _labelled(panel)
        products = np.array([month.monthly(_products)[0] for month in months])
        inverse = np.linalg.pinv(products[:, :, :-1].mean(0), rcond=1e-8, hermitian=True)
        factors = products[:, :, -1] @ inverse
        on_squares, noise = np.zeros(len(inverse)), 0.0
        for month, factor in zip(months, factors, strict=True):
            known = ~np.isnan(month.target)
            x = exposures(month)[known]
            squares = (month.target[known] - x @ factor) ** 2
            on_squares += squares @ x / len(x) / len(months)
            noise += squares.mean() / len(x) / len(months)
        if not on_squares[0] > 0:
            raise FitError("The training months' returns do not vary, so they imply no risk.")

        # In units in which the stocks' own noise is the same in every direction.
        whiten = square_root(inverse)
        white = (factors - factors.mean(0)) @ np.linalg.pinv(whiten).T
        root = whiten @ root_less_noise(white.T @ white / len(white), noise)
        return cls(root, inverse @ on_squares, LEAST_VARIANCE * float(on_squares[0]))

    def __call__(self, month: Panel) -> LowRank:
        """The covariance of one month's returns."""
        x = exposures(month)
        return LowRank(x @ self.root, np.maximum(x @ self.variance_slopes, self.least_variance))


@dataclass(frozen=True)
class ImpliedFit(Fit):
    """Premiums of `level` plus `scale` times each stock's score less the month's mean."""

    rule: Fit  # its `predict` gives the scores or weights
    scale: float
    level: float

    def weights(self, month: Panel) -> Floats:
        """The rule's portfolio for one month, at an arbitrary scale."""
        scores = self.rule.predict(month)
        return np.asarray((scores - scores.mean()) / len(scores))

    def direction(self, month: Panel, weights: Floats) -> Floats:
        """The premiums that the weights imply, less their level and at an arbitrary scale."""
        return weights * len(weights)

    def predict(self, month: Panel) -> Floats:
        """The implied premiums of one whole month."""
        if not month.n_rows:
            return np.zeros(0)
        return self.level + self.scale * self.direction(month, self.weights(month))

    def summary(self) -> Summary:
        """The rule's."""
        return self.rule.summary()

    def curves(self) -> Mapping[str, Sequence[float]]:
        """The rule's."""
        return self.rule.curves()

    def state(self) -> Arrays:
        """The rule's."""
        return self.rule.state()

    def calibrated(self, validation: Panel) -> Self:
        """With the scale at which its portfolio's forecast is what that portfolio earns.

        The mean return is taken under a flat prior on positive values, so that a few bad months
        shrink the premiums and never reverse them.
        """
        from scipy.stats import truncnorm

        earned, forecast = [], []
        for month in _labelled(validation):
            blind = month.without_outcomes()
            weights, known = self.weights(blind), ~np.isnan(month.target)
            earned.append(weights[known] @ (month.target[known] - self.level))
            forecast.append(weights[known] @ self.direction(blind, weights)[known])
        if not earned:
            raise FitError("The validation months have no returns. Lengthen split.validation.")
        if not np.mean(forecast) > 0:
            return replace(self, scale=0.0)  # the rule holds nothing
        mean = float(np.mean(earned))
        se = float(np.std(earned) * (validation.horizon / len(earned)) ** 0.5) or abs(mean)
        expected = truncnorm.mean(-mean / se, np.inf, mean, se) if se else 0.0
        return replace(self, scale=float(expected / np.mean(forecast)))


@dataclass(frozen=True)
class PortfolioFit(ImpliedFit):
    """Premiums of `scale` Sigma w. With this fit's own risk, `cmve` holds the rule's weights."""

    covariance: CharacteristicRisk

    def weights(self, month: Panel) -> Floats:
        """The rule's portfolio for one month, at an arbitrary scale."""
        return self.rule.predict(month) / month.n_rows

    def direction(self, month: Panel, weights: Floats) -> Floats:
        """Sigma w."""
        risk = self.risk(month)
        return np.asarray(risk.loadings @ (weights @ risk.loadings) + risk.diagonal * weights)

    def risk(self, month: Panel) -> LowRank:
        """The covariance of next month's returns."""
        return self.covariance(month)

    def exposures(self, month: Panel) -> Floats:
        """Rows x factors."""
        return self.risk(month).loadings


def from_scores(rule: Fit, window: Window) -> ImpliedFit:
    """Premiums that rank stocks as `rule.predict` does, about the training months' mean return."""
    level = float(np.nanmean(np.sort(window.train.target)))
    return ImpliedFit(rule, 1.0, level).calibrated(window.validation)


def from_weights(rule: Fit, window: Window) -> PortfolioFit:
    """The premiums at which the weights `rule.predict` / N are mean-variance efficient.

    The model should offer `Capability.RISK`, so that the optimisers get the same covariance.
    """
    risk = CharacteristicRisk.of(window.train)
    return PortfolioFit(rule, 1.0, 0.0, risk).calibrated(window.validation)


def _labelled(panel: Panel) -> list[Panel]:
    return [month for month in panel.each_month() if not np.isnan(month.target).all()]


def _products(month: Panel) -> Floats:
    """A monthly statistic: X'[X, r] / N, over the rows with a known return."""
    known = ~np.isnan(month.target)
    x = exposures(month)[known]
    return np.asarray(x.T @ np.column_stack([x, month.target[known]]) / len(x))
