"""The same strategies run by funds of other sizes, each planning with its own costs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from premia.backtest.accounting import Portfolio, Session
from premia.backtest.book import Trade
from premia.backtest.costs import Costs
from premia.core.errors import ConfigError


class Capacity:
    """Call `rows` with every session, in order."""

    def __init__(
        self, costs: Costs, flat_cost: float, portfolios: Callable[[], dict[str, Portfolio]]
    ) -> None:
        self._sizes, self._flat_cost = costs.other_sizes(), flat_cost
        self._funds = {aum: portfolios() for aum, sized in self._sizes.items() if sized != costs}
        self.impossible: dict[tuple[str, float], str] = {}
        """Why a portfolio has no point at a size."""

    def rows(self, session: Session, own: dict[str, Trade]) -> Iterator[dict[str, Any]]:
        """This month's rows of the table `capacity`. `own` are the trades at the run's size."""
        for aum, costs in self._sizes.items():
            trades = own
            if aum in self._funds:
                rates = costs.rates(session.month, self._flat_cost)
                trades = self._trade(aum, replace(session.priced(rates), holdings=None))
            if session.returns is not None:
                yield from ({"portfolio": k, "aum": aum, **t.outcome} for k, t in trades.items())

    def _trade(self, aum: float, session: Session) -> dict[str, Trade]:
        """A mandate that cannot be met at another size is a finding, and must not stop the run."""
        trades = {}
        for name, portfolio in self._funds[aum].items():
            try:
                if (name, aum) not in self.impossible:
                    trades[name] = portfolio.trade(session)
            except ConfigError as conflict:
                self.impossible[name, aum] = str(conflict)
        return trades
