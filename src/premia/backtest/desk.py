"""All that happens to a month's forecast: the strategies' trades, and their tables."""

from typing import Any

import numpy as np
import pandas as pd

from premia.backtest.accounting import Trade, Trading, open_portfolios
from premia.core.arrays import MONTH, month_end
from premia.core.forecast import Forecast
from premia.core.ledger import Ledger
from premia.core.panel import Panel
from premia.core.strategy import Opportunity, Strategy
from premia.strategies.sorting import Sorts


class Desk:
    """Trades every portfolio of a run, month after month."""

    def __init__(
        self,
        panel: Panel,
        months: range,
        strategies: dict[str, Strategy],
        sorts: Sorts,
        trading: Trading,
    ) -> None:
        self._panel, self._trading = panel, trading
        self._portfolios = open_portfolios(strategies, sorts, trading, panel)
        self._notes = sorts.notes(np.diff(panel.offsets)[months.start :], strategies.values())
        self._ledger = Ledger(returns=["date", "portfolio", "ret", "turnover", "net"])

    def trade(self, now: int, forecast: Forecast) -> dict[str, Trade]:
        """Each portfolio's trade at the end of the panel's month `now`."""
        month, add = self._panel.month(now), self._ledger.add
        opportunity = Opportunity.of(month, forecast, self._trading.cost)
        returns = self._trading.returns(month)
        trades = {k: p.trade(month, opportunity, returns) for k, p in self._portfolios.items()}
        date, earned = month_end(month.months[0] + MONTH * np.arange(2))
        for name, trade in trades.items():
            held = np.flatnonzero(trade.weights != 0)
            position = {"asset": month.asset[held], "weight": trade.weights[held]}
            add("weights", date=date, portfolio=name, **position)
            add("portfolios", date=date, portfolio=name, **_describe(month, forecast, trade))
            if not np.isnan(trade.ret):
                outcome = {"ret": trade.ret, "turnover": trade.turnover, "net": trade.net}
                add("returns", date=earned, portfolio=name, **outcome)
        return trades

    def tables(self) -> dict[str, pd.DataFrame]:
        """`weights`, `returns`, and the diagnostics that `Record` describes."""
        tables = self._ledger.frames()
        codes = tables["weights"]["asset"].to_numpy(int)
        tables["weights"]["asset"] = pd.Index(self._panel.asset_names).take(codes)
        return tables

    def notes(self) -> list[str]:
        """What a reader of the portfolios' results should know."""
        return list(self._notes)


def _describe(month: Panel, forecast: Forecast, trade: Trade) -> dict[str, Any]:
    weights = trade.weights
    assert month.realized is not None
    vanished = np.abs(weights[np.isnan(month.realized)]).sum()
    return {
        "long": np.count_nonzero(weights > 0),
        "short": np.count_nonzero(weights < 0),
        "forecast": weights @ forecast.mean,
        "se": np.nan if forecast.error is None else forecast.error.quad(weights) ** 0.5,
        "volatility": np.nan if forecast.risk is None else forecast.risk.quad(weights) ** 0.5,
        "vanished": np.nan if np.isnan(trade.ret) else vanished,
        "setting": trade.setting,
    }
