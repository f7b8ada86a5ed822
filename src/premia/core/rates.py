"""What trading and shorting cost in one month."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Ints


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

    def take(self, rows: Ints | slice) -> "Rates":
        """Those of some of the assets."""
        volume = None if self.volume is None else self.volume[rows]
        return Rates(self.spread[rows], self.impact[rows], self.borrow[rows], volume)
