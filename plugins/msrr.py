"""Maximum-Sharpe regression (Kelly and Malamud): a model fitted to its portfolio's return.

With signals S_t and their portfolios' returns F_t = S_t' r_(t+1) / N_t, it minimises
mean (1 - b'F_t)^2 + z |b|^2. So b = F'(FF' + TzI)^-1 1, and the weights are S_t b.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from premia.api import (
    Capability,
    Fit,
    FitError,
    Floats,
    Grid,
    Model,
    Panel,
    Summary,
    Window,
    exposures,
    from_weights,
    portfolio_loss,
    register,
)

BANDWIDTHS = (0.5, 1.0, 2.0)  # of the random features, which take them in turn


@dataclass(frozen=True)
class Signals:
    """[1, characteristics, industries], and random cosines of the characteristics."""

    characteristics: int
    features: int
    draw: int

    @cached_property
    def _waves(self) -> tuple[Floats, Floats]:
        rng = np.random.default_rng(self.draw)
        directions = rng.standard_normal((self.characteristics, self.features))
        # A scaled rank has variance 1/3, so a wave's phase varies by its bandwidth.
        lengths = np.resize(BANDWIDTHS, self.features) * np.sqrt(3 / max(self.characteristics, 1))
        return directions * lengths, rng.uniform(0, 2 * np.pi, self.features)

    def of(self, month: Panel) -> Floats:
        """Rows x signals. The cosines are long and short, and as large in all as the ranks."""
        if not self.features:
            return exposures(month)
        directions, phases = self._waves
        waves = np.cos((month.x @ directions + phases).astype(np.float32)).astype(np.float64)
        waves -= waves.mean(0)
        return np.hstack([exposures(month), waves * np.sqrt(self.characteristics / self.features)])

    def __call__(self, month: Panel) -> Floats:
        """A monthly statistic: each signal's return, or NaN for a month without returns."""
        known = ~np.isnan(month.target)
        if not known.any():
            return np.full(exposures(month).shape[1] + self.features, np.nan)
        returns: Floats = np.where(known, month.target, 0) @ self.of(month) / known.sum()
        return returns


@dataclass(frozen=True)
class Weights(Fit):
    """The rule S_t b."""

    signals: Signals
    slopes: Floats
    ridge: float

    def predict(self, month: Panel) -> Floats:
        """The month's weights, times its number of stocks."""
        return self.signals.of(month) @ self.slopes

    def summary(self) -> Summary:
        """The chosen penalty."""
        return {"ridge": self.ridge, "features": self.signals.features}


@register("msrr")
class MSRR(Model):
    """Maximum-Sharpe regression, on the characteristics or on random features of them."""

    tuned: ClassVar = True
    offers: ClassVar = frozenset({Capability.RISK})
    extra_strategies: ClassVar = ("cmve",)

    features: Grid[NonNegativeInt] = (0,)
    """The number of random features beside the characteristics; 0 is the linear model."""
    ridge: Grid[PositiveFloat] = (0.001, 0.01, 0.1, 1.0, 10.0)
    """The penalty z, as a share of the linear signals' mean squared return."""
    draw: NonNegativeInt = 0
    """The seed of the random features. Every refit has the same ones."""

    def fit(self, window: Window) -> Fit:
        """The rule whose portfolio has the best Sharpe ratio in the validation months."""
        rules = []
        for features in self.features:
            signals = Signals(len(window.train.names), features, self.draw)
            train, held_out = _returns(window.train, signals), _returns(window.validation, signals)
            months, linear = len(train), train.shape[1] - features
            unit = float(np.mean(train[:, :linear] ** 2)) or 1.0
            values, vectors = np.linalg.eigh(train @ train.T)
            for ridge in self.ridge:
                dual = vectors @ (vectors.sum(0) / (values.clip(0) + months * ridge * unit))
                rule = Weights(signals, dual @ train, ridge)
                rules.append((portfolio_loss(held_out @ rule.slopes), rule))
        return from_weights(min(rules, key=lambda scored: scored[0])[1], window)


def _returns(panel: Panel, signals: Signals) -> Floats:
    """Months x signals, for the months that have returns."""
    if np.isnan(panel.target).all():
        raise FitError("msrr needs returns in its validation months. Lengthen split.validation.")
    returns = panel.monthly(signals)
    return returns[~np.isnan(returns[:, 0])]
