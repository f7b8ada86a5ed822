"""Errors that allow for drift and decay, where earlier forecasts have shown them.

A fit's errors take the premium to be the same function in all months. If it is not, portfolios
that bet on the forecast keep earning less (or more) than was forecast, by more than those errors
and the returns' noise explain. That excess, as a share of the forecast, joins the errors.
"""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.estimation import Uncertainty
from premia.core.forecast import Forecast
from premia.core.lowrank import LowRank
from premia.core.panel import Panel
from premia.uncertainty.sieve import SieveErrors

_MEMORIES = 0.5 ** (1 / np.array([[24], [120]]))  # half-lives in months: a break, or a slow decay
_FEWEST_MONTHS = 12
_BEYOND_CHANCE = 2.0  # standard errors of a gap that are put down to chance
_MOST_DRIFT = 2.0  # of the forecast's spread; at 2 the premium may have turned round


@dataclass(frozen=True)
class _Bets:
    """Two dollar-neutral portfolios of one forecast, each with a standard error of one."""

    assets: Ints
    weights: Floats
    """Portfolios x assets."""
    premiums: Floats
    """Each portfolio's forecast."""


class TrackRecord:
    """Call `reviewed` with each month's forecast, in order. It widens `sieve` errors only."""

    def __init__(self, method: Uncertainty | None, horizon: int = 1) -> None:
        self._active = isinstance(method, SieveErrors) and method.drift
        self._drifts: list[float] = []
        self._standing: deque[_Bets] = deque(maxlen=horizon)
        self._months = 0
        # Discounted sums for each memory and portfolio; the squares are discounted twice.
        self._count, self._gaps, self._premiums = np.zeros((3, len(_MEMORIES), 2))
        self._squares = np.zeros((len(_MEMORIES), 2))

    @property
    def drift(self) -> float:
        """How far the slope of premiums on forecasts may be from 1, beyond the fits' own errors."""
        if self._months < _FEWEST_MONTHS:
            return 0.0
        # Refits share most of their data, so their errors do not average out as the noise does.
        explained = self._count**2 + self._squares
        excess = (self._gaps**2 - _BEYOND_CHANCE**2 * explained).clip(0)
        return float(np.minimum(excess**0.5 / self._premiums, _MOST_DRIFT).max())

    def reviewed(self, month: Panel, forecast: Forecast) -> Forecast:
        """The forecast with the drift that earlier months show. Then it learns from `month`."""
        if not self._active or forecast.error is None or not np.ptp(forecast.mean):
            return forecast
        drift, spread = self.drift, forecast.mean - forecast.mean.mean()
        self._drifts.append(drift)
        self._standing.append(_bets(month, spread, forecast.error))
        self._learn(month)
        if not drift:
            return forecast
        wider = LowRank.from_loadings((drift * spread[:, None]).astype(np.float32))
        return replace(forecast, error=forecast.error + wider)

    def notes(self) -> list[str]:
        """Says how often, and how far, the errors were widened."""
        if not (widened := [drift for drift in self._drifts if drift]):
            return []
        return [
            f"In {len(widened)} of {len(self._drifts)} months the standard errors allow for drift, "
            "as earlier forecasts had missed the returns by more than their errors explain. In "
            f"those months it adds, on average, {np.mean(widened):.0%} of each forecast's distance "
            "from the month's mean."
        ]

    def _learn(self, month: Panel) -> None:
        """Each forecast is judged on all the months of its horizon, a month at a time."""
        known = ~np.isnan(month.target)
        if not known.any():
            return
        returns = np.zeros(len(month.asset_names))
        returns[month.asset[known]] = month.target[known] - month.target[known].mean()
        earned = np.mean([bets.weights @ returns[bets.assets] for bets in self._standing], axis=0)
        premiums = np.mean([bets.premiums for bets in self._standing], axis=0)
        gaps, usual = earned - premiums, self._gaps / self._count.clip(1)
        self._squares = _MEMORIES**2 * self._squares + (gaps - usual) ** 2
        self._gaps = _MEMORIES * self._gaps + gaps
        self._premiums = _MEMORIES * self._premiums + premiums
        self._count = _MEMORIES * self._count + 1
        self._months += 1


def _bets(month: Panel, spread: Floats, error: LowRank) -> _Bets:
    """One weighs assets by their forecasts, as a sort does. The other hedges, as optimisers do."""
    loadings = error.loadings - error.loadings.mean(axis=0)
    alone = float(error.diagonal.mean()) or float(spread.var())
    capacitance = (loadings.T @ loadings).astype(float) + alone * np.eye(loadings.shape[1])
    exposures = np.linalg.solve(capacitance, spread.astype(np.float32) @ loadings)
    weights = np.array([spread, spread - loadings @ exposures.astype(np.float32)])
    variances = np.square(weights.astype(np.float32) @ loadings).sum(axis=1)
    weights /= np.sqrt(variances + alone * np.square(weights).sum(axis=1))[:, None]
    return _Bets(month.asset, weights, weights @ spread)
