"""The walk-forward loop. At month t no component is handed anything earned after t."""

import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from premia.backtest.book import Trade
from premia.backtest.desk import Desk
from premia.backtest.executor import Executor
from premia.backtest.refit import Forecaster, Refit, RefitTask, RiskForecaster
from premia.backtest.scheduler import Scheduler
from premia.backtest.shelf import Fits
from premia.backtest.step import Step
from premia.backtest.timeline import Timelines
from premia.backtest.track_record import TrackRecord
from premia.core.arrays import iso_date
from premia.core.events import emit
from premia.core.forecast import Forecast
from premia.core.panel import Panel
from premia.core.services import Cache


class Stopwatch:
    """Seconds spent, by stage."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Put the block's time down to `name`."""
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start


@dataclass
class Walk:
    """One pass over a panel's test months: refits -> forecasts -> trades."""

    panel: Panel
    forecaster: Forecaster
    risk: RiskForecaster | None
    cache: Cache | None
    threads: int
    clock: Stopwatch
    refits: dict[np.datetime64, Refit] = field(default_factory=dict)
    """The model's refits so far, by month, without their forecasts."""

    def __post_init__(self) -> None:
        self.months = self.forecaster.split.forecast_months(self.panel, self.forecaster.horizon)
        self.track_record = TrackRecord(self.forecaster.uncertainty, self.forecaster.horizon)
        self._timelines = Timelines(self.panel)
        self.fits = Fits(self._timelines, self.cache, self.threads)

    def steps(
        self, desk: Desk, executor: Executor, workers: int | None
    ) -> Generator[Step, None, None]:
        """Each month, once it has been forecast and traded. Close it to end the workers."""
        refitters = filter(None, (self.forecaster, self.risk))
        tasks = [RefitTask(one, now) for one in refitters for now in self.months[:: one.every]]
        tasks.sort(key=lambda task: task.now)
        scheduler = Scheduler(self._timelines, tasks, self.cache, self.threads)
        with scheduler.helped_by(executor, workers):
            forecasts = self._forecasts(scheduler)
            for now in self.months:
                with self.clock.stage("forecasts"):
                    fit_month, forecast = next(forecasts)
                    forecast = self.track_record.reviewed(self.panel.month(now), forecast)
                with self.clock.stage("portfolios"):
                    forecast = desk.reviewed(now, forecast)
                    trades = desk.trade(now, forecast)
                self._announce(now, forecast, trades)
                weights = {name: trade.weights for name, trade in trades.items()}
                month, history = self.panel.month(now), self.panel.window(0, now)
                yield Step(month, history, forecast, fit_month, weights, desk.returns(now))

    def _forecasts(self, scheduler: Scheduler) -> Iterator[tuple[np.datetime64, Forecast]]:
        """Each month's forecast, with the month of its fit."""
        refits, means, risks = scheduler.refits(), list[Forecast](), list[Forecast]()
        for now in self.months:
            if not means:
                task, refit, made = next(refits)
                means, fit_month = list(refit.forecasts), self.panel.months[now]
                self.fits.add(task, scheduler.keys(task).get("fit"), made.get("fit"))
                self.refits[fit_month] = refit.without_forecasts()
                count = {
                    "done": len(self.refits),
                    "total": len(self.months[:: task.refitter.every]),
                }
                told = {"summary": refit.summary, "curves": refit.curves}
                emit("refit", fit_date=iso_date(fit_month), **told, **count)
            forecast = means.pop(0)
            if self.risk is not None:
                risks = risks or list(next(refits)[1].forecasts)
                forecast = forecast.with_risk(risks.pop(0).risk)
            yield fit_month, forecast

    def _announce(self, now: int, forecast: Forecast, trades: dict[str, Trade]) -> None:
        portfolios = {
            name: {
                "ret": trade.ret,
                "net": trade.net,
                "turnover": trade.turnover,
                "forecast": float(trade.weights @ forecast.mean),
            }
            for name, trade in trades.items()
        }
        rows = {"mean_forecast": forecast.mean, "mean_se": forecast.se}
        means = {name: float(v.mean()) if len(v) else np.nan for name, v in rows.items()}
        count = {"done": now + 1 - self.months.start, "total": len(self.months)}
        emit(
            "month", date=iso_date(self.panel.months[now]), portfolios=portfolios, **means, **count
        )
