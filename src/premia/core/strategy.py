"""The interface of trading strategies."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from premia.core.arrays import Floats, Ints, Mask
from premia.core.component import Component
from premia.core.forecast import Forecast
from premia.core.panel import Panel


@dataclass(frozen=True)
class Opportunity:
    """All that a strategy knows when it trades. Each array has one entry per asset present."""

    forecast: Forecast
    held: Floats  # its own previous weights, drifted by last month's returns
    cost: float = 0.0  # per unit of turnover, which is half the sum of |weight - held|
    market_cap: Floats | None = None
    ivol: Floats | None = None
    nyse: Mask | None = None
    industry: Ints | None = None

    @classmethod
    def of(cls, month: Panel, forecast: Forecast, cost: float) -> Self:
        """With nothing held."""
        known = (month.market_cap, month.ivol, month.nyse, month.industry)
        return cls(forecast, np.zeros(month.n_rows), cost, *known)


class Strategy(Component):
    """Turns a forecast into weights.

    To be tuned, declare `Grid` fields. The engine runs every candidate, each with one value
    per field, and follows the best net Sharpe ratio so far; at first, the first candidate.
    """

    group: ClassVar[str] = "strategy"

    @property
    def needs_error(self) -> bool:
        return False

    @property
    def needs_risk(self) -> bool:
        return False

    @abstractmethod
    def weights(self, month: Opportunity) -> Floats: ...
