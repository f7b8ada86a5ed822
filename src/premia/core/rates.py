"""What trading and shorting cost in one month."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core.arrays import Floats


@dataclass(frozen=True)
class Rates:
    """One entry per asset. Costs are returns: shares of the fund's capital.

    Trading d = |weight - held| costs `spread` d + `impact` d^2, and a short position s costs
    `borrow` s a month. `volume` is a day's trading as a share of the fund, where it is known.
    """

    spread: Floats
    impact: Floats
    borrow: Floats
    volume: Floats | None = None

    @classmethod
    def flat(cls, assets: int, cost: float) -> Self:
        """The same `cost` per unit of turnover for all. A unit is a dollar bought and one sold."""
        return cls(np.full(assets, cost / 2), np.zeros(assets), np.zeros(assets))

    def of_trading(self, trades: Floats) -> float:
        """The spread and the impact that these changes of weight pay."""
        return float(self.spread @ np.abs(trades) + self.impact @ trades**2)
