"""Adds to a risk model what its own out-of-sample record shows it to miss along the forecast.

A forecast may be any function of the characteristics, so no fixed set of factors spans it, and an
optimiser takes the part that lies outside them for risk that diversifies away. Two bets are
therefore followed on paper: the forecast's decile spread, and its best hedged version. Where one
has been clearly riskier than predicted, the risk model gains a factor for it: Saxena and Stubbs's
alignment factor, with a measured variance.
"""

import numpy as np

from premia.core.arrays import Floats
from premia.core.bets import covariances_with, neutral_bet
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank

_MEMORY = 0.5 ** (1 / 36)  # a half-life of three years
_PRIOR_MONTHS = 2.0  # the record starts as if the risk model had been right for so long
_WILDEST = 5.0  # standard deviations; one bad print must not settle the record
_DECILE = 0.1


class RiskFeedback:
    """Call `corrected` with each month's forecast, then `learn` with the returns that followed."""

    def __init__(self) -> None:
        self._sorted, self._hedged = _Bet(), _Bet()

    def corrected(self, forecast: Forecast) -> LowRank:
        """The forecast's risk, with a factor for each bet that earlier months call for."""
        assert forecast.risk is not None
        ranks = forecast.percentile
        extremes = 1.0 * (ranks > 1 - _DECILE) - (ranks < _DECILE)
        risk = self._hedged.place(neutral_bet(forecast.mean, forecast.risk), forecast.risk)
        return self._sorted.place(extremes, risk)

    def learn(self, returns: Floats) -> None:
        """`returns` are those of the month last corrected; NaN where unknown."""
        for bet in (self._sorted, self._hedged):
            bet.settle(np.nan_to_num(returns))


class _Bet:
    """The running mean and variance of a portfolio's returns over their predicted volatility."""

    def __init__(self) -> None:
        self._months, self._mean, self._variance = _PRIOR_MONTHS, 0.0, 1.0
        self._weights: Floats = np.zeros(0)

    def place(self, weights: Floats, risk: LowRank) -> LowRank:
        """Remember this month's weights, and give `risk` with the variance that they lack."""
        self._weights = unit = weights / (np.sqrt(risk.quad(weights)) or 1)
        # Less one standard error, or chance alone would raise the risk of a model that is right.
        missed = self._variance - 1 - np.sqrt(2 / self._months)
        if missed <= 0:
            return risk
        factor = (np.sqrt(missed) * covariances_with(unit, risk)).astype(risk.loadings.dtype)
        return risk + LowRank.from_loadings(factor[:, None])

    def settle(self, returns: Floats) -> None:
        if not self._weights.any():
            return
        most = _WILDEST * np.sqrt(max(self._variance, 1))
        surprise = float(np.clip(self._weights @ returns - self._mean, -most, most))
        self._months = _MEMORY * self._months + 1
        self._mean += surprise / self._months
        self._variance += (surprise**2 - self._variance) / self._months
