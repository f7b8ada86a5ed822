"""What each month offers a portfolio: its costs, its returns, and the forecast to trade on."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from premia.backtest.accounting import Session, Trading
from premia.backtest.costs import Costs
from premia.core.arrays import Floats, Ints, Mask, month_end
from premia.core.forecast import Forecast
from premia.core.outlook import Outlook
from premia.core.panel import Panel
from premia.core.scores import among
from premia.core.strategy import Opportunity


@dataclass(frozen=True)
class _Signal:
    """What was known and forecast at the end of one month."""

    month: Panel
    forecast: Forecast
    outlook: Outlook | None

    def keep(self, rows: Mask) -> "_Signal":
        forecast, outlook = self.forecast, self.outlook
        error, risk = (c and among(c, rows) for c in (forecast.error, forecast.risk))
        exposures = None if forecast.exposures is None else forecast.exposures[rows]
        return _Signal(
            self.month.keep(rows),
            Forecast(forecast.mean[rows], error, risk, exposures, forecast.bias_factors),
            outlook and replace(outlook, signals=outlook.signals[rows]),
        )


class Calendar:
    """Applies `trading.lag` and `trading.rebalance_every`. Call `session` with every month."""

    def __init__(self, panel: Panel, months: range, trading: Trading, costs: Costs) -> None:
        self._panel, self._trading, self._costs = panel, trading, costs
        self._first = months.start + trading.lag
        self._signals: deque[_Signal] = deque(maxlen=trading.lag + 1)

    def session(
        self, now: int, forecast: Forecast, outlook: Outlook | None, must_trade: bool
    ) -> Session | None:
        """None until the first forecast is old enough to trade on."""
        month, trading = self._panel.month(now), self._trading
        self._signals.append(_Signal(month, forecast, outlook and outlook.later(trading.lag)))
        if now < self._first:
            return None
        rates = self._costs.rates(month, trading.cost)
        due = must_trade or (now - self._first) % trading.rebalance_every == 0
        session = Session(month, rates, self.returns(now), _suspended(month), due)
        signal, rows = self._lagged(month) if trading.lag else (self._signals[0], session.rows)
        if not signal.month.n_rows:
            return session
        opportunity = Opportunity.of(
            signal.month,
            signal.forecast,
            trading.cost,
            suspended=None if session.suspended is None else session.suspended[rows],
            months_to_hold=trading.rebalance_every,
            outlook=signal.outlook,
        )
        opportunity = replace(opportunity, date=month_end(month.months)[0])
        return replace(session, opportunity=opportunity, rows=rows).priced(rates)

    def returns(self, now: int) -> Floats | None:
        """What each asset earns next month. A suspended one that has no return has not vanished."""
        month = self._panel.month(now)
        returns = self._trading.returns(month)
        if returns is None or (suspended := _suspended(month)) is None:
            return returns
        assert month.realized is not None
        following = self._panel.window(now + 1, now + 2)
        waiting = np.isin(month.asset, following.asset[_suspended(following)])
        waiting |= suspended & np.isin(month.asset, following.asset)
        return np.where(waiting & np.isnan(month.realized), 0, returns)

    def _lagged(self, month: Panel) -> tuple[_Signal, Ints]:
        """The old signal for the assets that are still there, and their rows in `month`."""
        signal, rows = self._signals[0], np.full(len(month.asset_names), -1)
        rows[month.asset] = np.arange(month.n_rows)
        rows = rows[signal.month.asset]
        return signal.keep(rows >= 0), rows[rows >= 0]


def _suspended(month: Panel) -> Mask | None:
    return month.columns["suspended"] > 0 if "suspended" in month.columns else None
