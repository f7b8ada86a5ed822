"""The one shape of program that the Newton solver takes. The built-in terms add up to it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from premia.core.arrays import Floats
from premia.core.bets import covariances_with
from premia.core.errors import FitError
from premia.core.lowrank import LowRank

EXCESS_TRADING_CHARGE = 1.0
"""The loss on each unit traded beyond a turnover limit: all of it, which no premium repays."""


@dataclass(kw_only=True)
class Form:
    """Maximise mean'w - w'(loadings loadings' + diagonal)w / 2 - holding'|w| - trading'|w - held|.

    Subject to lower <= w <= upper, exposures'w = required, |w|_1 <= leverage,
    |w - held|_1 <= traded (or else `EXCESS_TRADING_CHARGE`), and
    (w - benchmark)' risk (w - benchmark) <= volatility^2.
    """

    mean: Floats
    loadings: Floats
    diagonal: Floats
    holding: Floats
    trading: Floats
    held: Floats
    lower: Floats
    upper: Floats
    exposures: Floats
    required: Floats
    leverage: float = np.inf
    traded: float = np.inf
    risk_limit: tuple[LowRank, Floats, float] | None = None  # risk, benchmark, volatility

    @classmethod
    def empty(cls, assets: int) -> Self:
        """With no gain and no limit."""
        zeros, no_columns = np.zeros(assets), np.zeros((assets, 0))
        return cls(
            mean=zeros,
            loadings=no_columns,
            diagonal=zeros,
            holding=zeros,
            trading=zeros,
            held=zeros,
            lower=zeros - np.inf,
            upper=zeros + np.inf,
            exposures=no_columns,
            required=np.zeros(0),
        )

    def add_variance(self, covariance: LowRank, centre: Floats | None) -> None:
        """Subtract (w - centre)' covariance (w - centre) / 2 from the gain."""
        self.loadings = np.hstack([self.loadings, covariance.loadings], dtype=np.float64)
        self.diagonal = self.diagonal + covariance.diagonal
        if centre is not None:
            self.mean = self.mean + covariances_with(centre, covariance)

    def with_risk_priced(self, aversion: float) -> Self:
        """A copy in which that much more aversion to risk stands in for the limit on it."""
        assert self.risk_limit is not None
        risk, benchmark, _ = self.risk_limit
        priced = replace(self, risk_limit=None)
        priced.add_variance(
            LowRank(risk.loadings * np.sqrt(aversion), risk.diagonal * np.float64(aversion)),
            benchmark,
        )
        return priced

    def check(self) -> None:
        """Refuse a program that has no single best portfolio."""
        numbers = (self.mean, self.loadings, self.diagonal, self.trading, self.held, self.exposures)
        if not all(np.isfinite(values).all() for values in numbers):
            raise FitError(
                "A portfolio cannot be optimised: a forecast or covariance is not finite."
            )
        if not (self.diagonal > 0).all():
            raise FitError(
                "A portfolio cannot be optimised while an asset has no idiosyncratic variance. "
                "Use risk=factor."
            )
