"""Positions, turnover and returns, and the choice among a strategy's candidate settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from pydantic import Field, NonNegativeFloat

from premia.backtest.checks import checked_values
from premia.core.arrays import Floats, Ints
from premia.core.component import Settings, section
from premia.core.panel import Panel
from premia.core.strategy import Opportunity, Strategy
from premia.strategies.sorting import Sort, Sorts

Rule = Callable[[Opportunity], Floats]
MONTHS_BEFORE_TUNING = 36


@section("trading")
class Trading(Settings):
    """How portfolios are accounted for."""

    cost: NonNegativeFloat = 0.005
    """Per unit of turnover, half the sum of |weight - drifted weight|: 0.005 is 25 bp a dollar."""
    vanished_return: float = Field(default=0.0, ge=-1)
    """The excess return of a held asset that has none next month, such as -0.3."""

    def returns(self, month: Panel) -> Floats | None:
        """What each asset earns next month; None if no return of that month is known."""
        assert month.realized is not None
        missing = np.isnan(month.realized)
        return None if missing.all() else np.where(missing, self.vanished_return, month.realized)


@dataclass(frozen=True)
class Trade:
    """A month's position and what it earned; `ret` is NaN while the month is still to come."""

    weights: Floats
    ret: float
    turnover: float
    net: float
    setting: str = ""  # the candidate followed, if the strategy is tuned


class Book:
    """One portfolio's positions as they drift between trades."""

    def __init__(self, assets: int, cost: float) -> None:
        self._drifted = np.zeros(assets)
        self._assets: Ints = np.zeros(0, int)
        self._cost = cost
        self._unpaid = 0.0  # the turnover of months without returns, charged in the next with some
        self.net_returns: list[float] = []

    def held(self, assets: Ints) -> Floats:
        return self._drifted.take(assets)

    def trade(self, assets: Ints, weights: Floats, returns: Floats | None) -> Trade:
        """Turnover is half the sum of |weight - drifted weight|, assets that left included."""
        rows = np.flatnonzero(weights != 0)
        assets, held = assets[rows].astype(np.intp), weights[rows]
        traded = np.abs(held - self._drifted[assets]).sum()
        self._drifted[assets] = 0
        turnover = float(traded + np.abs(self._drifted[self._assets]).sum()) / 2
        self._drifted[self._assets] = 0
        turnover += self._unpaid
        self._assets, self._unpaid = assets, turnover * (returns is None)
        if returns is None:
            self._drifted[assets] = held
            return Trade(weights, np.nan, turnover, np.nan)
        ret = float(held @ returns[rows])
        if ret > -1:  # a portfolio that lost everything starts afresh
            self._drifted[assets] = held * (1 + returns[rows]) / (1 + ret)
        self.net_returns.append(ret - self._cost * turnover)
        return Trade(weights, ret, turnover, self.net_returns[-1])

    def net_sharpe(self) -> float:
        """Rounded, so that candidates which differ by arithmetic alone tie."""
        spread = np.std(self.net_returns)
        return round(float(np.mean(self.net_returns) / spread), 7) if spread > 0 else 0.0


class Portfolio:
    """Runs every candidate of a strategy on paper, and follows the best net Sharpe ratio so far."""

    def __init__(
        self, strategy: Strategy, rule: Callable[[Strategy], Rule], book: Callable[[], Book]
    ):
        self._strategy = strategy
        candidates = strategy.candidates()
        searched = [key for key, values in strategy.grid().items() if len(values) > 1]
        self._labels = [" ".join(f"{k}={c.grid()[k][0]}" for k in searched) for c in candidates]
        self._rules = [rule(candidate) for candidate in candidates]
        self._book = book()
        self._trials = [book() for _ in self._rules] if len(self._rules) > 1 else []

    def trade(self, month: Panel, opportunity: Opportunity, returns: Floats | None) -> Trade:
        def decide(rule: Rule, book: Book) -> Floats:
            if not month.n_rows:
                return np.zeros(0)
            weights = rule(replace(opportunity, held=book.held(month.asset)))
            return checked_values(weights, month, self._strategy)

        best = self._best()  # before any trial learns this month's returns
        weights = decide(self._rules[best], self._book)
        for index, trial in enumerate(self._trials):
            same = index == best and (trial.held(month.asset) == self._book.held(month.asset)).all()
            on_paper = weights if same else decide(self._rules[index], trial)
            trial.trade(month.asset, on_paper, returns)
        return replace(self._book.trade(month.asset, weights, returns), setting=self._labels[best])

    def _best(self) -> int:
        if not self._trials or len(self._book.net_returns) < MONTHS_BEFORE_TUNING:
            return 0
        return int(np.argmax([trial.net_sharpe() for trial in self._trials]))


def open_portfolios(
    strategies: dict[str, Strategy], sorts: Sorts, trading: Trading, panel: Panel
) -> dict[str, Portfolio]:
    """A sort gives `<name>_ew` and, with market caps, `<name>_vw`; any other, `<name>`."""

    def rule(strategy: Strategy, by_value: bool) -> Rule:
        if isinstance(strategy, Sort):
            return partial(strategy.weights, sorts=sorts, by_value=by_value)
        return strategy.weights

    book = partial(Book, len(panel.asset_names), trading.cost)
    weightings = ["_ew"] if panel.market_cap is None else ["_ew", "_vw"]
    return {
        name + suffix: Portfolio(strategy, partial(rule, by_value=suffix == "_vw"), book)
        for name, strategy in strategies.items()
        for suffix in (weightings if isinstance(strategy, Sort) else [""])
    }
