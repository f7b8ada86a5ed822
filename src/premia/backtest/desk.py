"""All that happens to a month's forecast: the strategies' trades, and their tables."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from premia.backtest.accounting import Session, Trading, open_portfolios
from premia.backtest.attribution import attribution
from premia.backtest.book import Trade
from premia.backtest.capacity import Capacity
from premia.backtest.costs import Costs
from premia.backtest.decay import Decay
from premia.backtest.holdings import Holdings, as_in_panel, by_name, trade_list
from premia.backtest.outlook import PARTS, OutlookRecord
from premia.backtest.sessions import Calendar
from premia.core.arrays import MONTH, Floats, month_end
from premia.core.errors import ConfigError
from premia.core.estimation import Risk
from premia.core.forecast import Forecast
from premia.core.ledger import Ledger
from premia.core.outlook import Outlook
from premia.core.panel import Panel
from premia.core.strategy import Strategy, locked
from premia.risk.factor import FactorRisk
from premia.risk.feedback import RiskFeedback
from premia.strategies.sorting import Sorts

_RUINOUS = (
    "its costs exceeded its capital, so its net figures mean nothing. Lower costs.aum, or trade "
    "liquid assets alone (universe.most_liquid)."
)


class Desk:
    """Trades every portfolio of a run. Each month, call `reviewed` and then `trade`."""

    def __init__(
        self,
        panel: Panel,
        months: range,
        strategies: dict[str, Strategy],
        sorts: Sorts,
        trading: Trading,
        costs: Costs,
        risk: Risk | None = None,
    ) -> None:
        assets = np.diff(panel.offsets)
        self._panel, self._last = panel, int(np.flatnonzero(assets)[-1])
        if trading.lag and months.start + trading.lag > self._last:
            raise ConfigError(
                f"trading.lag={trading.lag} leaves no month to trade in, of the {len(months)} "
                "that are forecast."
            )
        portfolios = partial(open_portfolios, strategies, sorts, panel)
        self._portfolios = portfolios()
        self._capacity = Capacity(costs, trading.cost, portfolios)
        self._calendar = Calendar(panel, months, trading, costs)
        self._decay = Decay(len(panel.asset_names))
        self._feedback = RiskFeedback() if isinstance(risk, FactorRisk) and risk.feedback else None
        adaptive = any(strategy.needs_outlook for strategy in strategies.values())
        self._outlooks = OutlookRecord(panel) if adaptive else None
        path = trading.holdings
        self._holdings = Holdings.read(path, panel.month(self._last)) if path else None

        self._ledger = Ledger(returns=["date", "portfolio", "ret", "turnover", "net"])
        self._trade_lists: dict[str, pd.DataFrame] = {}
        self._warnings, self._traded = Counter[tuple[str, str]](), 0
        self._notes = sorts.notes(assets[months.start :], strategies.values())
        self._notes += [note for s in strategies.values() for note in s.check(panel.asset_names)]
        self._notes += self._holdings.notes() if self._holdings else []

    def reviewed(self, now: int, forecast: Forecast) -> Forecast:
        """The forecast, with the risk that earlier months' returns show its risk model to miss."""
        if self._feedback is None or forecast.risk is None:
            return forecast
        corrected = replace(forecast, risk=locked(self._feedback.corrected(forecast)))
        if (realized := self._realized(now)) is not None:
            self._feedback.learn(realized)
        return corrected

    def returns(self, now: int) -> Floats | None:
        """What a portfolio formed in the month `now` earns on each asset; None if still to come."""
        return self._calendar.returns(now)

    def trade(self, now: int, forecast: Forecast) -> dict[str, Trade]:
        """Each portfolio's trade at the end of the panel's month `now`; none while a lag lasts."""
        month, holdings = self._panel.month(now), self._holdings if now == self._last else None
        date, earned = month_end(month.months[0] + MONTH * np.arange(2))
        outlook, trades = self._outlook(now, forecast), {}
        if session := self._calendar.session(now, forecast, outlook, holdings is not None):
            if holdings is not None:
                session = replace(session, holdings=partial(holdings.put, session.rates))
            trades = {name: self._trade(name, session, now) for name in self._portfolios}
            self._record(session, forecast, trades, date, earned)
        weights = {name: trade.weights for name, trade in trades.items()}
        for table, rows in self._decay.rows(month, forecast.mean, weights, self.returns(now)):
            self._ledger.add(table, date=date, **rows)
        return trades

    def tables(self) -> dict[str, pd.DataFrame]:
        """`weights`, `returns`, and the diagnostics that docs/portfolios.md describes."""
        tables = self._ledger.frames()
        codes = tables["weights"]["asset"].to_numpy(int)
        tables["weights"]["asset"] = pd.Index(self._panel.asset_names).take(codes)
        for name, aum in self._capacity.impossible if "capacity" in tables else ():
            curve = tables["capacity"]
            kept = (curve["portfolio"] != name) | (curve["aum"] != aum)
            tables["capacity"] = curve[kept].reset_index(drop=True)
        if self._trade_lists:
            trades = pd.concat(self._trade_lists, names=["portfolio", None])
            trades["asset"] = as_in_panel(trades["asset"], self._panel.asset_names)
            tables["trades"] = trades.reset_index("portfolio").reset_index(drop=True)
        return tables

    def notes(self) -> list[str]:
        """What a reader of the portfolios' results should know."""
        warnings = [
            f"In {count} of {self._traded} months, {name}: {warning}"
            for (name, warning), count in self._warnings.items()
        ]
        gaps = [
            f"The capacity curve of {name} has no point at ${aum:,.0f}. {reason}"
            for (name, aum), reason in self._capacity.impossible.items()
        ]
        return [*self._notes, *warnings, *gaps]

    def _realized(self, now: int) -> Floats | None:
        realized = self._panel.month(now).realized
        return None if realized is None or np.isnan(realized).all() else realized

    def _outlook(self, now: int, forecast: Forecast) -> Outlook | None:
        month = self._panel.month(now)
        if self._outlooks is None or not month.n_rows:
            return None
        confirmed = dict(zip(PARTS, self._outlooks.confirmed, strict=True))
        self._ledger.add("confirmed", date=month_end(month.months)[0], **confirmed)
        outlook = self._outlooks.outlook(month, forecast)
        if (realized := self._realized(now)) is not None:
            self._outlooks.learn(forecast, realized)
        return outlook

    def _trade(self, name: str, session: Session, now: int) -> Trade:
        portfolio, names = self._portfolios[name], self._panel.asset_names
        assets, held = portfolio.book.assets, portfolio.book.held
        trade = portfolio.trade(session)
        if now == self._last:
            before = self._holdings.weights if self._holdings else by_name(held, names[assets])
            after = by_name(trade.weights, names[session.month.asset])
            self._trade_lists[name] = trade_list(before, after)
        return trade

    def _record(
        self,
        session: Session,
        forecast: Forecast,
        trades: dict[str, Trade],
        date: np.datetime64,
        earned: np.datetime64,
    ) -> None:
        month, add = session.month, self._ledger.add
        self._traded += 1
        for name, trade in trades.items():
            held = np.flatnonzero(trade.weights != 0)
            position = {"asset": month.asset[held], "weight": trade.weights[held]}
            add("weights", date=date, portfolio=name, **position)
            add("portfolios", date=date, portfolio=name, **_describe(session, forecast, trade))
            self._warnings.update((name, warning) for warning in trade.warnings)
            if session.returns is not None:
                add("returns", date=earned, portfolio=name, **trade.outcome)
                if trade.outcome["ret"] - trade.outcome["net"] >= 1:
                    self._warnings[name, _RUINOUS] += 1
        for row in self._capacity.rows(session, trades):
            add("capacity", date=date, **row)
        if forecast.risk is not None:
            weights = {name: trade.weights for name, trade in trades.items()}
            add(
                "attribution",
                date=date,
                **attribution(month, forecast.risk, weights, session.returns),
            )


def _describe(session: Session, forecast: Forecast, trade: Trade) -> dict[str, Any]:
    """A row of the table `portfolios`."""
    weights, benchmark, returns, risk = (
        trade.weights,
        trade.benchmark,
        session.returns,
        forecast.risk,
    )
    assert session.month.realized is not None
    vanished = np.abs(weights[np.isnan(session.month.realized)]).sum()
    active = np.nan if risk is None or benchmark is None else risk.quad(weights - benchmark)
    return {
        "long": np.count_nonzero(weights > 0),
        "short": np.count_nonzero(weights < 0),
        "gross": np.abs(weights).sum(),
        "net_position": weights.sum(),
        "forecast": weights @ forecast.mean,
        "se": np.nan if forecast.error is None else forecast.error.quad(weights) ** 0.5,
        "volatility": np.nan if risk is None else risk.quad(weights) ** 0.5,
        "vanished": np.nan if returns is None else vanished,
        "spread_cost": trade.charges.spread,
        "impact_cost": trade.charges.impact,
        "borrow_cost": trade.charges.borrow,
        "benchmark_ret": np.nan if benchmark is None or returns is None else benchmark @ returns,
        "tracking_error": active**0.5,
        "setting": trade.setting,
        "warning": " ".join(trade.warnings),
    }
