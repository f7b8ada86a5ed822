"""What trading and shorting cost in one month."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from premia.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Rates:
    """What trading and shorting cost, with an entry for each asset, as shares of capital.

    Trading `d = |weight - held|` costs `spread` d + `impact` d^2, and a short position s costs
    `borrow` s a month.
    """

    spread: Floats
    """The cost of each dollar bought or sold: 0.001 is 10 bp, half of a 20 bp bid-ask spread."""
    impact: Floats
    """The cost of a squared trade. It grows with the fund's size."""
    borrow: Floats
    """The monthly fee on each dollar held short."""
    volume: Floats | None = None
    """A day's trading as a share of the fund; None where it is unknown."""

    @classmethod
    def flat(cls, assets: int, cost: float) -> Self:
        """The same `cost` per unit of turnover for all. A unit is a dollar bought and one sold."""
        return cls(np.full(assets, cost / 2), np.zeros(assets), np.zeros(assets))

    def take(self, rows: Ints | slice) -> "Rates":
        """Those of some of the assets."""
        volume = None if self.volume is None else self.volume[rows]
        return Rates(self.spread[rows], self.impact[rows], self.borrow[rows], volume)
