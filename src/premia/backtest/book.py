"""One portfolio's positions, and what they earn and cost."""

from dataclasses import dataclass

import numpy as np

from premia.core.arrays import Floats, Ints
from premia.core.rates import Rates
from premia.core.sharpe import sharpe


@dataclass(frozen=True)
class Charges:
    """Turnover, which is half the sum of |weight - drifted weight|, and costs as returns."""

    turnover: float = 0.0
    spread: float = 0.0
    impact: float = 0.0
    borrow: float = 0.0

    def after(self, trades: Floats, spread: Floats, impact: Floats, borrow: float = 0) -> "Charges":
        """These and the charges on more trades, at those rates."""
        sizes = np.abs(trades)
        return Charges(
            self.turnover + float(sizes.sum()) / 2,
            self.spread + float(spread @ sizes),
            self.impact + float(impact @ sizes**2),
            self.borrow + borrow,
        )


@dataclass(frozen=True)
class Trade:
    """A month's position and what it earned; `ret` is NaN while the month is still to come."""

    weights: Floats
    ret: float
    charges: Charges
    setting: str = ""
    """The candidate followed, if the strategy is tuned."""
    warnings: tuple[str, ...] = ()
    benchmark: Floats | None = None
    """The weights that the strategy is measured against, if any."""

    @property
    def turnover(self) -> float:
        """Half the sum of |weight - drifted weight|, assets that left included."""
        return self.charges.turnover

    @property
    def net(self) -> float:
        """The return after all costs."""
        return self.ret - self.charges.spread - self.charges.impact - self.charges.borrow

    @property
    def outcome(self) -> dict[str, float]:
        """The columns of returns.csv."""
        return {"ret": self.ret, "turnover": self.turnover, "net": self.net}


class Book:
    """Positions as they drift between trades. Each month, call `open` and then `trade`.

    An asset that leaves the panel is sold, at its last rates. The charges of a month without
    returns are carried to the next that has some.
    """

    def __init__(self, assets: int) -> None:
        self._dense = np.zeros(assets)  # scratch space, by asset; all zero between calls
        self._rates = Rates.flat(0, 0)
        self.assets: Ints = np.zeros(0, int)
        self.held: Floats = np.zeros(0)
        self.owed = Charges()
        self.net_returns: list[float] = []

    def open(self, assets: Ints) -> None:
        """Line `held` up with this month's assets, and sell the rest."""
        self._dense[self.assets] = self.held
        held = self._dense.take(assets)
        self._dense[assets] = 0
        left = self._dense.take(self.assets)
        self._dense[self.assets] = 0
        self.owed = self.owed.after(left, self._rates.spread, self._rates.impact)
        self.assets, self.held = assets, held

    def trade(self, weights: Floats, returns: Floats | None, rates: Rates) -> Trade:
        """Move to `weights`, and hold them through the month that earns `returns`."""
        borrow = -float(rates.borrow @ np.minimum(weights, 0))
        charges = self.owed.after(weights - self.held, rates.spread, rates.impact, borrow)
        self._rates = rates
        if returns is None:
            self.held, self.owed = weights, charges
            return Trade(weights, np.nan, charges)
        trade = Trade(weights, float(weights @ returns), charges)
        # A portfolio that lost everything starts afresh.
        self.held = weights * (1 + returns) / (1 + trade.ret) if trade.ret > -1 else 0 * weights
        self.owed = Charges()
        self.net_returns.append(trade.net)
        return trade

    def stands_as(self, other: "Book") -> bool:
        """Whether both hold and owe the same, so that a strategy would treat them alike."""
        return self.owed == other.owed and bool((self.held == other.held).all())

    def net_sharpe(self) -> float:
        """So far. Rounded, so that candidates which differ by arithmetic alone tie."""
        return round(float(np.nan_to_num(sharpe(np.array(self.net_returns)))), 6)
